"""Turning the weight multiplications of an ONNX graph into int8 ones.

ONNX Runtime's own dynamic quantisation takes one scale for a whole batch, so that a sentence's translation depends on
its neighbours. Here an input whose tokens are all of like size, as layer normalisation makes most, gets a fixed scale.
In any other, each token gets a scale of its own, which takes six more operators.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

_NARROWEST = 16  # outputs; the length predictor stays in fp32
_HEADROOM = 1.1  # of a fixed scale, over the largest value in the probes. Larger ones are clipped
_LEAST_STEPS = 32  # that a fixed scale must leave for the median token's largest value
_CONSTANTS = {
    "int8.last_axis": np.array([-1]),
    "int8.tiny": np.float32(1e-12),
    "int8.signed.zero": np.uint8(128),
    "int8.unsigned.zero": np.uint8(0),
}

Probes = Sequence[Mapping[str, np.ndarray]]


def quantize(model: onnx.ModelProto, probes: Probes) -> None:
    """Rewrite, in place, every `MatMul` by a stored matrix. `probes` are inputs on which to measure the tokens."""
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    aliases = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Identity"}
    rectified = {node.output[0] for node in graph.node if node.op_type == "Relu"}
    products = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "MatMul" and node.input[1] in stored and stored[node.input[1]].dims[1] >= _NARROWEST
    }
    peaks = _measure(model, dict.fromkeys(products.values()), probes)
    added: dict[str, Any] = dict(_CONSTANTS)
    nodes: list[onnx.NodeProto] = []
    unbiased: dict[str, onnx.NodeProto] = {}
    for node in graph.node:
        if node.op_type == "Add" and node.input[1] in unbiased and aliases.get(node.input[0], node.input[0]) in stored:
            product = unbiased.pop(node.input[1])  # a linear layer's, which nothing else reads
            product.input.extend(["", node.input[0]])
            product.output[0] = node.output[0]
        elif node.output[0] not in products:
            nodes.append(node)
        else:
            (rows, matrix), (result,) = node.input, node.output
            zero, top = ("int8.unsigned.zero", 255) if rows in rectified else ("int8.signed.zero", 127)
            limit = _HEADROOM * peaks[rows].max()
            fixed = top * np.median(peaks[rows]) > _LEAST_STEPS * limit
            if f"{rows}.step" not in added:  # queries, keys and values share theirs
                added[f"{rows}.step"] = np.float32((limit if fixed else 1) / top)
                nodes += [] if fixed else _scale_each(rows)
                operands = [rows if fixed else f"{rows}.scaled", f"{rows}.step", zero]
                nodes.append(helper.make_node("QuantizeLinear", operands, [f"{rows}.uint8"]))
            weight = numpy_helper.to_array(stored[matrix])
            steps = _column_steps(weight)
            added |= {f"{matrix}.int8": np.rint(weight / steps).astype(np.int8), f"{matrix}.steps": steps}
            operands = [f"{rows}.uint8", f"{matrix}.int8", f"{rows}.step", f"{matrix}.steps", zero]
            output = result if fixed else f"{result}.unit"
            nodes.append(helper.make_node("MatMulIntegerToFloat", operands, [output], domain="com.microsoft"))
            if fixed:
                unbiased[result] = nodes[-1]
            else:
                nodes.append(helper.make_node("Mul", [output, f"{rows}.scale"], [result]))

    used = {name for node in nodes for name in node.input}
    tensors = [*stored.values(), *(numpy_helper.from_array(np.asarray(value), name) for name, value in added.items())]
    graph.CopyFrom(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, [t for t in tensors if t.name in used])
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def _measure(model: onnx.ModelProto, names: Collection[str], probes: Probes) -> dict[str, np.ndarray]:
    """The size of each token in each of the tensors `names`."""
    extension = helper.make_graph(
        [node for rows in names for node in _scale_each(rows)],
        model.graph.name,
        [],
        [helper.make_empty_tensor_value_info(f"{rows}.scale") for rows in names],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in _CONSTANTS.items()],
    )
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    extended = model.SerializeToString() + onnx.ModelProto(graph=extension).SerializeToString()  # protobuf merges them
    session = onnxruntime.InferenceSession(extended, options, ["CPUExecutionProvider"])
    found = [session.run([f"{rows}.scale" for rows in names], probe) for probe in probes]
    return {rows: np.concatenate(parts, axis=None) for rows, *parts in zip(names, *found, strict=True)}


def _column_steps(weight: np.ndarray) -> np.ndarray:
    """The finest int8 step for each column of `weight` [inputs, outputs] that cannot overflow.

    Without VNNI, x86 adds the products of inputs 2k and 2k + 1 in 16 bits, so those two weights must also fit together.
    """
    pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
    return np.maximum(np.abs(weight).max(axis=0), np.abs(pairs).max(axis=0)).clip(min=1e-12) / 127


def _scale_each(rows: str) -> list[onnx.NodeProto]:
    """Nodes that write each row of `rows` as `rows.scale` times `rows.scaled`, whose largest value is of size one."""
    return [
        helper.make_node("Abs", [rows], [f"{rows}.size"]),
        helper.make_node("ReduceMax", [f"{rows}.size", "int8.last_axis"], [f"{rows}.peak"]),
        helper.make_node("Add", [f"{rows}.peak", "int8.tiny"], [f"{rows}.scale"]),
        helper.make_node("Div", [rows, f"{rows}.scale"], [f"{rows}.scaled"]),
    ]
