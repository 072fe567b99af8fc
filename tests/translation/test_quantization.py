import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from hf_nat.translation.quantization import quantize

pytestmark = pytest.mark.parametrize("first_op", ["Identity", "Relu"])


@pytest.fixture
def layer():
    generator = np.random.default_rng(0)
    weight, bias, rows = (generator.normal(size=shape).astype(np.float32) for shape in ((64, 32), 32, (40, 64)))
    weight[:, 0], rows[0] = 1, rows.max()  # the largest possible sums
    return weight, bias, rows


def in_int8(weight, bias, rows, probe, first_op):
    """The errors of each row of a linear layer, as a share of its largest value, and the operators of its graph."""
    nodes = [(first_op, ["x"], ["h"]), ("MatMul", ["h", "w"], ["p"]), ("Add", ["b", "p"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    stored = [numpy_helper.from_array(weight, "w"), numpy_helper.from_array(bias, "b")]
    graph = helper.make_graph([helper.make_node(*node) for node in nodes], "g", [x], [y], stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    quantize(model, [{"x": probe}])
    found = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": rows})[0]
    exact = (rows.clip(min=0) if first_op == "Relu" else rows) @ weight + bias
    return np.abs(found - exact).max(1) / np.abs(exact).max(1), [node.op_type for node in model.graph.node]


def test_rows_of_like_size_share_a_fixed_scale_and_nothing_overflows(layer, first_op):
    weight, bias, rows = layer
    errors, operators = in_int8(weight, bias, rows, rows[1:], first_op)
    assert errors.max() < 0.04
    assert operators == [first_op, "QuantizeLinear", "MatMulIntegerToFloat"]


def test_where_their_sizes_differ_each_row_is_accurate_at_its_own_scale(layer, first_op):
    weight, bias, rows = layer
    rows[1:4] *= np.float32([[1e4], [1e-4], [0]])
    assert in_int8(weight, bias * 1e-6, rows, rows, first_op)[0].max() < 0.04


def test_a_value_beyond_the_probes_is_clipped_and_does_not_wrap_around(layer, first_op):
    weight, bias, rows = layer
    assert 0.2 < in_int8(weight, bias, 1.5 * rows[:1], rows, first_op)[0][0] < 0.3
