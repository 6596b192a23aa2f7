"""Weights in GGUF's blocks, against the gguf package; fp8, against ml_dtypes; and int8."""

import gguf
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gemmsmith import Quantized, matmul, syrk, trsm, tune
from helpers import assert_same, strided, to_device, to_host, values

E4M3 = np.dtype(ml_dtypes.float8_e4m3fn)
E5M2 = np.dtype(ml_dtypes.float8_e5m2)


def quantized(name, shape):
    """The bytes that gguf makes of random weights, and the weights that it says they stand for."""
    kind = gguf.GGMLQuantizationType[name]
    data = gguf.quantize(np.random.default_rng(1).standard_normal(shape, "float32"), kind)
    return data, gguf.dequantize(data, kind)


@pytest.mark.parametrize("name", ["Q4_0", "Q8_0"])
def test_every_weight_is_the_one_that_gguf_gives(name):
    data, weights = quantized(name, (45, 96))
    identity = np.eye(96, dtype="float32")
    assert_same(matmul(Quantized(data, name), identity), weights)
    assert_same(matmul(identity[70], Quantized(data, name).T), weights[:, 70])


@pytest.mark.parametrize(
    "name, dtype, tokens", [("Q4_0", "float32", 1), ("Q4_0", "float16", 40), ("Q8_0", "bfloat16", 3)]
)
def test_a_layer_has_the_error_of_its_activations_type(name, dtype, tokens):
    data, weights = quantized(name, (130, 512))
    x = np.random.default_rng(2).standard_normal((tokens, 512)).astype(dtype)
    bias = values((130,), dtype)
    found = matmul(x, Quantized(data, name).T, bias=bias, activation="relu")
    expected = np.maximum(x.astype("float64") @ weights.T + bias.astype("float64"), 0)
    assert found.dtype == dtype
    error = np.linalg.norm(found.astype("float64") - expected) / np.linalg.norm(expected)
    assert error < 2 * float(ml_dtypes.finfo(dtype).eps)


def test_a_file_is_used_as_it_is_read(tmp_path):
    data, weights = quantized("Q4_0", (8, 64))
    writer = gguf.GGUFWriter(tmp_path / "layer.gguf", "llama")
    writer.add_tensor("output.weight", data, raw_dtype=gguf.GGMLQuantizationType.Q4_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    [tensor] = gguf.GGUFReader(tmp_path / "layer.gguf").tensors
    assert_same(matmul(np.eye(64, dtype="float32"), Quantized(tensor.data, tensor.tensor_type.name).T), weights.T)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[1:, 2:5], np.s_[:, ::2], np.s_[0, :1], np.s_[:, :0]])
def test_stacks_and_slices_of_weights_on_a_device(queue, part):
    data, weights = quantized("Q8_0", (3, 6, 64))
    found = matmul(Quantized(to_device(queue, data[part]), "q8_0"), to_device(queue, np.eye(64, dtype="float32")))
    assert_same(to_host(found), weights[part])


def test_no_blocks_give_zeros():
    assert_same(matmul(values((2, 0)), Quantized(np.empty((3, 0), "uint8"), "q4_0").T), np.zeros((2, 3), "float32"))


@pytest.mark.parametrize("dtype", [E4M3, E5M2])
def test_every_value_of_fp8_is_the_one_that_ml_dtypes_gives(dtype):
    every = np.arange(256, dtype="uint8").view(dtype)[:, None]
    one = np.ones((1, 1), "float32")
    assert_same(matmul(every, one), every.astype("float32"))


@settings(max_examples=150)
@given(st.data())
def test_scales_broadcast_with_any_strides(queue, data):
    def part_of(shape):
        return tuple(data.draw(st.sampled_from([size, 1])) for size in shape)

    stack = data.draw(st.sampled_from([(), (2,), (2, 3)]))
    m, n = part_of((3, 4))
    a = data.draw(strided((*part_of(stack), m, 5), E4M3))
    b = data.draw(strided((*part_of(stack), 5, n), E4M3))
    a_scale = data.draw(strided(part_of((*a.shape[:-1], 1)), "float32"))
    b_scale = data.draw(strided(part_of((*b.shape[:-2], 1, n)), "float32"))
    expected = (a.astype("float32") * a_scale) @ (b.astype("float32") * b_scale)
    out = to_device(queue, data.draw(strided(expected.shape, "float32", may_repeat=False)))
    a, b, a_scale, b_scale = (to_device(queue, array) for array in (a, b, a_scale, b_scale))
    assert_same(to_host(matmul(a, b, out, scales=(a_scale, b_scale))), expected)


def test_only_the_weights_need_be_fp8():
    x = values((2, 3, 8), "float16")
    weights = values((5, 8), E5M2)
    scale = values((5,), "float16")
    expected = x @ weights.T.astype("float16") * scale
    assert_same(matmul(x, weights.T, scales=(None, scale)), expected)


def test_int8_is_exact_in_int32():
    a, b = np.random.default_rng(3).integers(-128, 128, (2, 2, 70, 2000), "int8")
    bias = values((70, 70), "int32")
    old = values((2, 70, 70), "int32")
    sums = a.astype("int32") @ b.mT.astype("int32")
    assert_same(matmul(a, b.mT), sums)
    assert_same(syrk(a[0, :, ::2]), np.tril(a[0, :, ::2].astype("int32") @ a[0, :, ::2].T))
    found = matmul(a, b.mT, old.copy(), alpha=70001, beta=-2, bias=bias, activation="relu")
    assert_same(found, np.maximum(70001 * sums - 2 * old + bias, 0))


def test_weights_are_tuned():
    data, _ = quantized("Q4_0", (16, 64))
    assert "f32-q40-f32" in tune(values((1, 64)), Quantized(data, "q4_0").T, seconds=1, progress=False).problem


WEIGHTS = Quantized(quantized("Q4_0", (32, 32))[0], "q4_0")
X = values((32, 32))
TINY = values((32, 32), E4M3)
WHOLE = values((32, 32), "int8")


@pytest.mark.parametrize(
    "error, cause, call",
    [
        (ValueError, "one of q4_0, q8_0", lambda: Quantized(WEIGHTS.data, "q4_k")),
        (ValueError, "whole blocks of 18 bytes", lambda: matmul(Quantized(WEIGHTS.data[:, :17], "q4_0"), X)),
        (ValueError, r"matmul\(x, weights.T\)", lambda: matmul(X, WEIGHTS)),
        (ValueError, "contiguous copy", lambda: matmul(Quantized(np.asfortranarray(WEIGHTS.data), "q4_0"), X)),
        (ValueError, "meet activations of f16", lambda: matmul(WEIGHTS, WEIGHTS.T)),
        (TypeError, "must be uint8", lambda: matmul(Quantized(X, "q4_0"), X)),
        (TypeError, "cannot be multiplied in float64", lambda: matmul(WEIGHTS, X.astype("float64"))),
        (TypeError, "uint8 cannot be multiplied", lambda: matmul(X, WEIGHTS.data)),
        (ValueError, "b is fp8, and its scale is missing", lambda: matmul(TINY, TINY, scales=(X[0, 0], None))),
        (ValueError, "the scale of a has shape", lambda: matmul(TINY, X, scales=(X[:31, :1], None))),
        (TypeError, "only fp8 has scales", lambda: matmul(TINY, X, scales=(X[0, 0], X[0, 0]))),
        (TypeError, "must be a pair", lambda: matmul(TINY, X, scales=X[0, 0])),
        (TypeError, "cannot be stored as float8_e4m3fn", lambda: matmul(TINY, TINY, out_dtype=E4M3)),
        (TypeError, "cannot be mixed", lambda: matmul(WHOLE, X)),
        (TypeError, "cannot be stored as int8", lambda: matmul(WHOLE, WHOLE, WHOLE.copy())),
        (TypeError, "cannot be solved", lambda: trsm(WHOLE, WHOLE)),
        (ValueError, "alpha is 0.5", lambda: matmul(WHOLE, WHOLE, alpha=0.5)),
        (ValueError, "not defined on integers", lambda: matmul(WHOLE, WHOLE, activation="gelu")),
    ],
)
def test_a_refusal_names_its_cause(error, cause, call):
    with pytest.raises(error, match=cause):
        call()
