"""fp8, against ml_dtypes; and int8."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gemmsmith import matmul, syrk, trsm
from helpers import assert_same, strided, to_device, to_host, values

E4M3 = np.dtype(ml_dtypes.float8_e4m3fn)
E5M2 = np.dtype(ml_dtypes.float8_e5m2)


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


X = values((32, 32))
TINY = values((32, 32), E4M3)
WHOLE = values((32, 32), "int8")


@pytest.mark.parametrize(
    "error, cause, call",
    [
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
