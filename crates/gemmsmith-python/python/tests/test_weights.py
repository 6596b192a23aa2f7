"""Weights in GGUF's blocks, against the gguf package."""

import subprocess
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest

from gemmsmith import Quantized, matmul, tune
from helpers import assert_same, to_device, to_host, values

FORMATS = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "MXFP4"]


def quantized(name, shape):
    """Blocks of random bytes, and the weights that gguf says they stand for. None of those is huge, tiny or NaN."""
    kind = gguf.GGMLQuantizationType[name]
    length, size = gguf.GGML_QUANT_SIZES[kind]
    count = np.prod(shape) // length
    blocks = np.random.default_rng(1).integers(0, 256, (40 * count + 40, size), "uint8")
    with np.errstate(all="ignore"):
        largest = np.abs(gguf.dequantize(blocks, kind)).max(axis=1)
    data = blocks[(largest > 2**-10) & (largest < 2**6)][:count].reshape(*shape[:-1], -1)
    return data, gguf.dequantize(data, kind)


@pytest.mark.parametrize("name", FORMATS)
def test_every_weight_is_the_one_that_gguf_gives(name):
    data, expected = quantized(name, (45, 512))
    weights = Quantized(data, gguf.GGMLQuantizationType[name])
    identity = np.eye(512, dtype="float32")
    assert weights.shape == (45, 512)
    assert_same(weights @ identity, expected)
    assert_same(np.stack([row @ weights.T for row in identity], axis=1), expected)


@pytest.mark.parametrize(
    "name, dtype, tokens",
    [("Q4_0", "float32", 1), ("Q4_K", "float16", 40), ("Q6_K", "float32", 2), ("Q8_0", "bfloat16", 3)],
)
def test_a_layer_has_the_error_of_its_activations_type(name, dtype, tokens):
    data, weights = quantized(name, (130, 512))
    x = np.random.default_rng(2).standard_normal((tokens, 512)).astype(dtype)
    bias = values((130,), dtype)
    found = matmul(x, Quantized(data, name).T, bias=bias, activation="relu")
    expected = np.maximum(x.astype("float64") @ weights.T + bias.astype("float64"), 0)
    assert found.dtype == dtype
    error = np.linalg.norm(found.astype("float64") - expected) / np.linalg.norm(expected)
    assert error < 4 * float(ml_dtypes.finfo(dtype).eps)


def test_the_example_runs_every_matrix_of_a_file(tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    writer.add_tensor("norm.weight", values((256,)))
    writer.add_tensor("router.weight", values((4, 256)))
    for name, shape in [("Q4_K", (8, 256)), ("Q6_K", (3, 512)), ("MXFP4", (2, 5, 64))]:
        writer.add_tensor(f"{name}.weight", quantized(name, shape)[0], raw_dtype=gguf.GGMLQuantizationType[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    example = Path(__file__).parents[1] / "examples/gguf_file.py"
    printed = subprocess.check_output([sys.executable, example, tmp_path / "model.gguf"], text=True)
    assert printed.startswith("1 of F32, 1 of Q4_K, 1 of Q6_K, 1 of MXFP4\n")


@pytest.mark.parametrize("is_resident", [False, True])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[1:, 2:5], np.s_[:, ::2], np.s_[0, :1], np.s_[..., 3:, :], np.s_[2]])
def test_slices_of_weights_are_multiplied_by_numpy_s_arrays(part, is_resident):
    data, expected = quantized("Q5_0", (3, 6, 64))
    weights = Quantized(data, "q5_0")
    weights = weights.to_device() if is_resident else weights
    assert weights[part].shape == expected[part].shape
    assert_same(weights[part] @ np.eye(64, dtype="float32"), expected[part])
    assert_same(matmul(np.eye(64, dtype="float32"), weights[part].T, alpha=2), 2 * expected[part].mT)


def test_resident_weights_are_a_copy():
    data, expected = quantized("Q4_0", (6, 64))
    weights = Quantized(data, "q4_0").to_device().T
    data[:] = 0
    assert_same(np.eye(64, dtype="float32") @ weights[:, 1:4], expected[1:4].T)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[1:, 2:5], np.s_[:, ::2], np.s_[0, :1], np.s_[:, :0]])
def test_stacks_and_slices_of_weights_on_a_device(queue, part):
    data, weights = quantized("Q8_0", (3, 6, 64))
    on_device = Quantized(to_device(queue, data[part]), "q8_0")
    identity = np.eye(64, dtype="float32")
    assert_same(to_host(matmul(on_device, to_device(queue, identity))), weights[part])
    assert_same(on_device @ identity, weights[part])


def test_numpy_s_weights_may_start_anywhere_and_run_backwards():
    data, weights = quantized("Q4_0", (6, 64))
    at_an_odd_address = np.concatenate([np.zeros(1, "uint8"), data.ravel()])[1:].reshape(data.shape)
    for same in (at_an_odd_address, data[::-1].copy()[::-1]):
        assert_same(Quantized(same, "q4_0") @ np.eye(64, dtype="float32"), weights)


def test_no_blocks_give_zeros():
    assert_same(matmul(values((2, 0)), Quantized(np.empty((3, 0), "uint8"), "q4_0").T), np.zeros((2, 3), "float32"))


def test_weights_are_tuned():
    data, _ = quantized("Q4_0", (16, 64))
    assert "f32-q4_0-f32" in tune(values((1, 64)), Quantized(data, "q4_0").T, seconds=1, progress=False).problem


WEIGHTS = Quantized(quantized("Q4_0", (32, 32))[0], "q4_0")
X = values((32, 32))


@pytest.mark.parametrize(
    "error, cause, call",
    [
        (ValueError, "one of q4_0, .*not 'IQ4_NL'", lambda: Quantized(WEIGHTS.data, gguf.GGMLQuantizationType.IQ4_NL)),
        (ValueError, "whole blocks of 18 bytes", lambda: Quantized(WEIGHTS.data[:, :17], "q4_0") @ X),
        (ValueError, "whole blocks of 144 bytes", lambda: Quantized(WEIGHTS.data, "q4_k") @ X),
        (ValueError, r"\(32, 32\).*\(31, 32\)", lambda: WEIGHTS @ X[:31]),
        (ValueError, r"matmul\(x, weights.T\)", lambda: X @ WEIGHTS),
        (ValueError, "meet activations of f16", lambda: WEIGHTS @ WEIGHTS.T),
        (ValueError, "contiguous copy", lambda: Quantized(np.asfortranarray(WEIGHTS.data), "q4_0") @ X),
        (IndexError, "a slice of whole rows", lambda: WEIGHTS[:, :16]),
        (IndexError, "a slice of whole rows", lambda: WEIGHTS[3]),
        (TypeError, "on a device already", lambda: WEIGHTS.to_device().to_device()),
        (TypeError, "must be uint8", lambda: Quantized(X, "q4_0") @ X),
        (TypeError, "cannot be multiplied in float64", lambda: WEIGHTS @ X.astype("float64")),
        (TypeError, "uint8 cannot be multiplied", lambda: matmul(X, WEIGHTS.data)),
    ],
)
def test_a_refusal_names_its_cause(error, cause, call):
    with pytest.raises(error, match=cause):
        call()
