"""Bad arguments get an error that names the cause."""

import ml_dtypes
import numpy as np
import pyopencl
import pyopencl.array
import pytest

from gemmsmith import matmul, syrk, trsm, tune
from helpers import assert_same, to_device, values

SQUARE = values((3, 3))
OBLONG = values((3, 4))
COMPLEX = values((3, 3), "complex64")
MASKED = np.ma.masked_less(SQUARE, 0)
FP8 = SQUARE.astype(ml_dtypes.float8_e4m3fn)
SCALES = (np.float32(2), None)


@pytest.mark.parametrize(
    "error, cause, call",
    [
        (ValueError, "4 columns cannot meet 3 rows", lambda out: matmul(OBLONG, SQUARE, out)),
        (ValueError, "at least one dimension", lambda out: matmul(np.float32(1), SQUARE, out)),
        (ValueError, "do not broadcast", lambda out: matmul(values((2, 3, 3)), values((4, 3, 3)), out)),
        (ValueError, r"out has shape \(3, 3\)", lambda out: matmul(SQUARE, OBLONG, out)),
        (ValueError, "bias has shape", lambda out: matmul(SQUARE, SQUARE, out, bias=OBLONG)),
        (ValueError, "read-only", lambda out: matmul(SQUARE, SQUARE, np.broadcast_to(out, (3, 3)))),
        (ValueError, "beta multiplies out", lambda out: matmul(SQUARE, SQUARE, beta=1)),
        (ValueError, "beta multiplies out", lambda out: syrk(SQUARE, beta=1)),
        (ValueError, "tanh.*relu", lambda out: matmul(SQUARE, SQUARE, out, activation="tanh")),
        (ValueError, "tanh.*relu", lambda out: matmul(SQUARE[:0], SQUARE, activation="tanh")),
        (ValueError, "not defined on complex", lambda out: matmul(COMPLEX, SQUARE, activation="relu")),
        (ValueError, "not defined on complex", lambda out: matmul(SQUARE, SQUARE, bias=COMPLEX, activation="relu")),
        (TypeError, "masked", lambda out: matmul(MASKED, SQUARE, out)),
        (TypeError, "masked", lambda out: matmul(SQUARE, list(MASKED), out)),
        (TypeError, "masked", lambda out: matmul(SQUARE, SQUARE, out, bias=MASKED)),
        (TypeError, "masked", lambda out: trsm(SQUARE, SQUARE, np.ma.asarray(out))),
        (TypeError, "scales cannot be multiplied in float64", lambda out: matmul(FP8, np.eye(3), out, scales=SCALES)),
        (ValueError, "best.*ieee", lambda out: matmul(SQUARE, SQUARE, out, accuracy="best")),
        (ValueError, "does not name one device", lambda out: matmul(SQUARE, SQUARE, out, device="abacus")),
        (ValueError, "both.*lower", lambda out: syrk(SQUARE, out, triangle="both")),
        (ValueError, "two dimensions", lambda out: syrk(SQUARE[0], out)),
        (ValueError, "must be square", lambda out: trsm(OBLONG, SQUARE, out)),
        (ValueError, "on the right", lambda out: trsm(SQUARE, OBLONG, out, side="right")),
        (ValueError, "side must be", lambda out: trsm(SQUARE, SQUARE, out, side="top")),
        (ValueError, "seconds cannot be -1", lambda out: tune(SQUARE, SQUARE, out, seconds=-1)),
        (ValueError, "nothing to tune", lambda out: tune(SQUARE[:0], SQUARE)),
        (TypeError, "int64 cannot be multiplied", lambda out: matmul(SQUARE.astype("int64"), SQUARE, out)),
        (TypeError, "object cannot be multiplied", lambda out: matmul(SQUARE.astype(object), SQUARE, out)),
        (TypeError, "not NoneType", lambda out: matmul(SQUARE, None, out)),
        (TypeError, "not str", lambda out: matmul("a", SQUARE, out)),
        (TypeError, "cannot be stored as float32", lambda out: matmul(COMPLEX, SQUARE, out)),
        (TypeError, "must be real", lambda out: matmul(SQUARE, SQUARE, out, alpha=1j)),
        (TypeError, "alpha must be a number", lambda out: matmul(SQUARE, SQUARE, out, alpha="2")),
        (TypeError, "out_dtype is float16", lambda out: matmul(SQUARE, SQUARE, out, out_dtype="float16")),
        (MemoryError, "Unable to allocate|device memory", lambda out: matmul(values((10**6, 1)), values((1, 10**6)))),
    ],
)
def test_out_is_untouched(error, cause, call):
    out = SQUARE.copy()
    with pytest.raises(error, match=cause):
        call(out)
    assert_same(out, SQUARE)


def test_arrays_from_different_places(queue):
    here = to_device(queue, SQUARE)
    elsewhere = to_device(pyopencl.CommandQueue(pyopencl.Context([queue.device])), SQUARE)
    with pytest.raises(TypeError, match="one library"):
        matmul(here, SQUARE)
    with pytest.raises(ValueError, match="where they lie"):
        matmul(here, here, device=0)
    with pytest.raises(ValueError, match="has a queue"):
        matmul(here.with_queue(None), here.with_queue(None))
    for other in (elsewhere, elsewhere[::-1]):
        with pytest.raises(ValueError, match="another context"):
            matmul(here, other)


@pytest.mark.parametrize(
    "cause, offset, strides",
    [
        ("needs a buffer of 12", 12, (12, 4)),
        ("is read needs a buffer of 17", 0, (24, 8)),
        ("would start before its buffer", 0, (-12, 4)),
        ("cannot start at byte 2", 2, (12, 4)),
        ("cannot have strides", 0, (6, 2)),
    ],
)
def test_arrays_that_do_not_fit_their_memory(queue, cause, offset, strides):
    good = to_device(queue, SQUARE)
    bad = pyopencl.array.Array(queue, (3, 3), "float32", data=good.base_data, offset=offset, strides=strides)
    with pytest.raises(ValueError, match=cause):
        matmul(bad, good)
