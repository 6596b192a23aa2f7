"""Results, against NumPy's."""

import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import gemmsmith
from helpers import assert_same, memory_of, root_of, strided, to_device, to_host, values

SHAPES = st.sampled_from([0, 1, 2, 2]).flatmap(
    lambda least: mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=3, min_side=least, max_side=4)
)


@settings(max_examples=300)
@given(data=st.data(), shapes=SHAPES)
def test_any_shapes_and_strides(queue, data, shapes):
    a, b = (data.draw(strided(shape, "float32")) for shape in shapes.input_shapes)
    assert_same(gemmsmith.matmul(a, b), a @ b)
    assert_same(to_host(gemmsmith.matmul(to_device(queue, a), to_device(queue, b))), a @ b)


@settings(max_examples=150)
@given(data=st.data(), shapes=SHAPES, beta=st.sampled_from([0, 2]))
def test_any_output_and_bias(queue, data, shapes, beta):
    a, b = (values(shape) for shape in shapes.input_shapes)
    kept = shapes.result_shape[data.draw(st.integers(0, len(shapes.result_shape))) :]
    bias = data.draw(strided([data.draw(st.sampled_from([size, 1])) for size in kept], "float32"))
    out = data.draw(strided(shapes.result_shape, "float32", may_repeat=False))
    expected = 3 * (a @ b) + beta * out + bias
    on_device = [to_device(queue, array) for array in (a, b, out, bias)]

    assert gemmsmith.matmul(a, b, out, alpha=3, beta=beta, bias=bias) is out
    assert_same(out, expected)
    assert gemmsmith.matmul(*on_device[:3], alpha=3, beta=beta, bias=on_device[3]) is on_device[2]
    assert_same(memory_of(on_device[2]), root_of(out).ravel("K"))


@pytest.mark.parametrize(
    "left, right, promoted",
    [
        ("float16", "float16", "float16"),
        ("bfloat16", "bfloat16", "bfloat16"),
        ("float16", "bfloat16", "float32"),
        ("float32", "float16", "float32"),
        ("float16", "float64", "float64"),
        ("float32", "complex64", "complex64"),
        ("complex64", "float64", "complex128"),
        (">f4", "float32", "float32"),
    ],
)
def test_types_are_promoted(left, right, promoted):
    a = values((5, 3), left)
    b = values((3, 4), right, seed=1)
    assert_same(gemmsmith.matmul(a, b), (a.astype(promoted) @ b.astype(promoted)).astype(promoted))


def test_the_result_is_rounded_once():
    a = np.array([[2048, 1]], "float16")
    b = np.ones((2, 1), "float16")
    assert_same(gemmsmith.matmul(a, b, out_dtype=np.float32), np.array([[2049]], "float32"))
    assert_same(gemmsmith.matmul(a, b, out_dtype="float64"), np.array([[2049]], "float64"))
    bias = np.array([-2048.5], "float32")
    assert_same(gemmsmith.matmul(a, b, bias=bias, out_dtype="float16"), np.array([[0.5]], "float16"))
    narrow = gemmsmith.matmul(a.astype("float64"), b, bias=bias, out_dtype=ml_dtypes.bfloat16)
    assert_same(narrow, np.array([[0.5]], "bfloat16"))


def test_complex_factors():
    a, b, out, bias = (values((3, 3), "complex64", seed) for seed in range(4))
    expected = 1j * (a @ b) + (2 - 1j) * out + bias
    assert_same(gemmsmith.matmul(a, b, out, alpha=1j, beta=2 - 1j, bias=bias), expected)


@pytest.mark.parametrize(
    "name, function",
    [
        ("relu", lambda x: max(x, 0)),
        ("gelu", lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2),
        ("gelutanh", lambda x: x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2),
        ("silu", lambda x: x / (1 + math.exp(-x))),
    ],
)
def test_activations(name, function):
    a = values((6, 3))
    b = values((3, 5), seed=1)
    bias = values((5,))
    expected = np.vectorize(function, otypes="d")(a @ b / 4 + bias)
    np.testing.assert_allclose(gemmsmith.matmul(a, b, alpha=0.25, bias=bias, activation=name), expected, atol=1e-6)


@pytest.mark.parametrize("bias_is_out", [False, True])
def test_out_may_overlap_an_input(queue, bias_is_out):
    square = values((40, 40))
    expected = square @ square.T + 2 * square + bias_is_out * square
    for array, read in [(to_device(queue, square), to_host), (square, np.asarray)]:
        gemmsmith.matmul(array, array.T, out=array, beta=2, bias=array if bias_is_out else None)
        assert_same(read(array), expected)


def test_out_is_not_read_without_beta():
    a = values((3, 3))
    out = np.full((3, 3), np.nan, "float32")
    assert_same(gemmsmith.matmul(a, a, out=out, bias=a), a @ a + a)


def test_long_lines_are_copied_whole(queue):
    a = values((3, 10_000))[::-1, ::2]
    b = values((5000,))
    assert_same(to_host(gemmsmith.matmul(to_device(queue, a), to_device(queue, b))), a @ b)


def test_results_of_one_shape_share_nothing(queue):
    a = values((5, 5))
    on_device = to_device(queue, a)
    once, twice = (gemmsmith.matmul(on_device, on_device, alpha=alpha) for alpha in (1, 2))
    assert once.events is not twice.events and once.base_data.size == a.nbytes
    assert_same(to_host(once), a @ a)
    assert_same(to_host(twice), 2 * a @ a)


def test_lists_and_scalars_are_as_in_numpy():
    result = gemmsmith.matmul([1.0, 2.0], [3.0, 4.0])
    assert type(result) is np.float64 and result == 11


def test_a_device_is_named_in_any_way():
    device = gemmsmith.devices()[0]
    a = values((2, 2))
    assert device.id == "0" and device.memory > 0
    for name in (device, device.id, 0, device.name):
        assert_same(gemmsmith.matmul(a, a, device=name), a @ a)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_stacks_that_broadcast_against_each_other(dtype):
    a = values((20, 1, 3, 10))[..., ::2]
    b = values((30, 5, 4), dtype, seed=1)
    bias = values((4,))
    assert_same(gemmsmith.matmul(a, b), a @ b)
    assert_same(gemmsmith.matmul(a, b, bias=bias), a @ b + bias)
    assert_same(gemmsmith.matmul(a[..., :1, :], b[..., :1]), a[..., :1, :] @ b[..., :1])
