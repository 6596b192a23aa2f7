"""A transformer block on PyOpenCL arrays. Biases, residuals and the GELU are all part of their products."""

from typing import Any

import numpy as np
import pyopencl
import pyopencl.array
import pyopencl.clmath

import gemmsmith

SEQUENCES = 2
TOKENS = 48
HEADS = 4
HEAD_WIDTH = 16
WIDTH = HEADS * HEAD_WIDTH
SHAPES = {
    "query": (WIDTH, WIDTH),
    "key": (WIDTH, WIDTH),
    "value": (WIDTH, WIDTH),
    "mix": (WIDTH, WIDTH),
    "up": (WIDTH, 4 * WIDTH),
    "up_bias": (4 * WIDTH,),
    "down": (4 * WIDTH, WIDTH),
}


def heads(array: Any) -> Any:
    """A view with a matrix for each sequence and head. Nothing is copied."""
    return array.reshape(SEQUENCES, TOKENS, HEADS, HEAD_WIDTH).transpose((0, 2, 1, 3))


def block_on_device(x: Any, weights: dict[str, Any]) -> Any:
    def ones(size: int) -> Any:
        return pyopencl.array.zeros(x.queue, (size, size), "float32") + 1

    def normalised(array: Any) -> Any:
        """RMSNorm. PyOpenCL has no sums along an axis and no broadcasting, and a product with ones does both."""
        return array / pyopencl.clmath.sqrt(gemmsmith.matmul(array * array, ones(WIDTH), alpha=1 / WIDTH))

    inputs = normalised(x)
    query, key, value = (heads(gemmsmith.matmul(inputs, weights[name])) for name in ("query", "key", "value"))
    scores = pyopencl.clmath.exp(gemmsmith.matmul(query, key.transpose((0, 1, 3, 2)), alpha=HEAD_WIDTH**-0.5))
    attended = pyopencl.array.empty_like(x)
    gemmsmith.matmul(scores / gemmsmith.matmul(scores, ones(TOKENS)), value, out=heads(attended))
    gemmsmith.matmul(attended, weights["mix"], out=x, beta=1)
    hidden = gemmsmith.matmul(normalised(x), weights["up"], bias=weights["up_bias"], activation="gelutanh")
    return gemmsmith.matmul(hidden, weights["down"], out=x, beta=1)


def block_on_host(x: Any, weights: dict[str, Any]) -> Any:
    def normalised(array: Any) -> Any:
        return array / np.sqrt(np.mean(array * array, axis=-1, keepdims=True))

    query, key, value = (heads(normalised(x) @ weights[name]) for name in ("query", "key", "value"))
    scores = np.exp(query @ key.swapaxes(-1, -2) * HEAD_WIDTH**-0.5)
    attended = scores / scores.sum(axis=-1, keepdims=True) @ value
    x = x + attended.transpose(0, 2, 1, 3).reshape(x.shape) @ weights["mix"]
    hidden = normalised(x) @ weights["up"] + weights["up_bias"]
    return x + hidden * (1 + np.tanh(np.sqrt(2 / np.pi) * (hidden + 0.044715 * hidden**3))) / 2 @ weights["down"]


def relative_error() -> float:
    random = np.random.default_rng(0)
    x = random.standard_normal((SEQUENCES, TOKENS, WIDTH))
    weights = {name: random.standard_normal(shape) / np.sqrt(shape[0]) for name, shape in SHAPES.items()}
    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))

    def send(array: Any) -> Any:
        return pyopencl.array.to_device(queue, array.astype("float32"))

    result = block_on_device(send(x), {name: send(array) for name, array in weights.items()}).get()
    expected = block_on_host(x, weights)
    return float(np.linalg.norm(result - expected) / np.linalg.norm(expected))


if __name__ == "__main__":
    print(f"The block differs from NumPy's, in float64, by {relative_error():.1e}.")
