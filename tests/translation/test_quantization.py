import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from hf_nat.translation.quantization import quantize


def int8_product(rows, weight, first_op):
    nodes = [helper.make_node(first_op, ["x"], ["h"]), helper.make_node("MatMul", ["h", "w"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph(nodes, "g", [x], [y], [numpy_helper.from_array(weight, "w")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    quantize(model)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": rows})[0]


@pytest.mark.parametrize("first_op", ["Identity", "Relu"])
def test_each_row_is_accurate_at_its_own_scale_and_nothing_overflows(first_op):
    generator = np.random.default_rng(0)
    weight, rows = (generator.normal(size=shape).astype(np.float32) for shape in ((64, 32), (4, 64)))
    weight[:, 0], rows[0] = 1, 1  # the largest possible sums
    rows *= np.float32([[1], [1e4], [1e-4], [0]])
    exact = (rows.clip(min=0) if first_op == "Relu" else rows) @ weight
    error = np.abs(int8_product(rows, weight, first_op) - exact)
    assert (error.max(axis=1) <= 0.03 * np.abs(exact).max(axis=1)).all()
