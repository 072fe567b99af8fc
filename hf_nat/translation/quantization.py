"""Turning the weight multiplications of an ONNX graph into int8 ones.

ONNX Runtime's own dynamic quantisation takes one scale for a whole batch, so that a sentence's translation depends on
its neighbours. Here each token gets its own scale. Nothing is calibrated, so no input can fall out of range.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

_NARROWEST = 16  # outputs; the length predictor stays in fp32
_CONSTANTS = {
    "int8.last_axis": np.array([-1]),
    "int8.tiny": np.float32(1e-12),
    "int8.signed.step": np.float32(1 / 127),
    "int8.signed.zero": np.uint8(128),
    "int8.unsigned.step": np.float32(1 / 255),
    "int8.unsigned.zero": np.uint8(0),
}


def quantize(model: onnx.ModelProto) -> None:
    """Rewrite, in place, every `MatMul` by a stored matrix."""
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    rectified = {node.output[0] for node in graph.node if node.op_type == "Relu"}
    added: dict[str, Any] = dict(_CONSTANTS)
    nodes: list[onnx.NodeProto] = []
    quantized = set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in stored or stored[node.input[1]].dims[1] < _NARROWEST:
            nodes.append(node)
            continue
        (rows, matrix), (result,) = node.input, node.output
        grid = "int8.unsigned" if rows in rectified else "int8.signed"
        if rows not in quantized:  # queries, keys and values share theirs
            quantized.add(rows)
            nodes += _quantize_rows(rows, grid)
        weight = numpy_helper.to_array(stored[matrix])
        steps = _column_steps(weight)
        added |= {f"{matrix}.int8": np.rint(weight / steps).astype(np.int8), f"{matrix}.steps": steps}
        operands = [f"{rows}.uint8", f"{matrix}.int8", f"{grid}.step", f"{matrix}.steps", f"{grid}.zero"]
        nodes += [
            helper.make_node("MatMulIntegerToFloat", operands, [f"{result}.unit"], domain="com.microsoft"),
            helper.make_node("Mul", [f"{result}.unit", f"{rows}.scale"], [result]),
        ]

    used = {name for node in nodes for name in node.input}
    tensors = [*stored.values(), *(numpy_helper.from_array(np.asarray(value), name) for name, value in added.items())]
    graph.CopyFrom(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, [t for t in tensors if t.name in used])
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _column_steps(weight: np.ndarray) -> np.ndarray:
    """The finest int8 step for each column of `weight` [inputs, outputs] that cannot overflow.

    Without VNNI, x86 adds the products of inputs 2k and 2k + 1 in 16 bits, so those two weights must also fit together.
    """
    pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
    return np.maximum(np.abs(weight).max(axis=0), np.abs(pairs).max(axis=0)).clip(min=1e-12) / 127


def _quantize_rows(rows: str, grid: str) -> list[onnx.NodeProto]:
    """Nodes that write each row of `rows` as `rows.scale` times the bytes `rows.uint8` on `grid`."""
    signed = grid == "int8.signed"
    return [
        *([helper.make_node("Abs", [rows], [f"{rows}.size"])] if signed else []),
        helper.make_node("ReduceMax", [f"{rows}.size" if signed else rows, "int8.last_axis"], [f"{rows}.peak"]),
        helper.make_node("Add", [f"{rows}.peak", "int8.tiny"], [f"{rows}.scale"]),
        helper.make_node("Div", [rows, f"{rows}.scale"], [f"{rows}.scaled"]),
        helper.make_node("QuantizeLinear", [f"{rows}.scaled", f"{grid}.step", f"{grid}.zero"], [f"{rows}.uint8"]),
    ]
