"""Arrays with any strides, on the host and on a device."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyopencl.array
from hypothesis import strategies as st

ROOT = Path(__file__).parents[4]


def values(shape, dtype="float32", seed=0):
    """Small whole numbers, whose products are exact in every type."""
    random = np.random.default_rng(seed)
    real, imaginary = random.integers(-3, 4, (2, *shape))
    return np.array(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)


@st.composite
def strided(draw, shape, dtype, may_repeat=True):
    """A view with its axes in any order, each with a step that may be negative or 0."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 1, 2, -1] + [0] * may_repeat)) for _ in shape]
    padding = draw(st.integers(0, 1))
    whole = [max(shape[axis] * abs(steps[axis]), 1) + padding for axis in order]
    view = values(whole, dtype, draw(st.integers(0, 99))).transpose(np.argsort(order))
    view = view[(*(slice(padding, None) for _ in shape), ...)]
    view = view[(*(slice(None, None, step or 1) for step in steps), ...)]
    view = view[(*(slice(size) for size in shape), ...)]
    return np.broadcast_to(view, shape) if 0 in steps else view


def root_of(array):
    return array if array.base is None else root_of(array.base)


def to_device(queue, array):
    """An array with the same strides, over a copy of all the memory that it is a view of."""
    root = root_of(array)
    memory = pyopencl.array.to_device(queue, root.ravel("K")).base_data
    offset = array.ctypes.data - root.ctypes.data if array.size else 0
    return pyopencl.array.Array(queue, array.shape, array.dtype, data=memory, offset=offset, strides=array.strides)


def memory_of(array):
    """All of a device array's buffer."""
    memory = np.empty(array.base_data.size // array.dtype.itemsize, array.dtype)
    pyopencl.enqueue_copy(array.queue, memory, array.base_data, wait_for=array.events)
    return memory


def to_host(array):
    if array.size == 0:
        return np.empty(array.shape, array.dtype)
    return np.ndarray(array.shape, array.dtype, memory_of(array), array.offset, array.strides)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def run_python(code, directory, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"
    return done
