"""Times f32 products beside JAX's own way to put them on tensor cores: six products of bf16 parts.

It needs an NVIDIA GPU, and jax with its CUDA plugin.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import jax
import numpy as np

import gemmsmith

Product = Callable[[jax.Array, jax.Array], jax.Array]

CONTENDERS: dict[str, Product] = {
    "gemmsmith": gemmsmith.matmul,
    "gemmsmith, fast": partial(gemmsmith.matmul, accuracy="fast"),
    "JAX, six bf16 products": jax.jit(partial(jax.numpy.matmul, precision="BF16_BF16_F32_X6")),
    "JAX, f32": jax.jit(partial(jax.numpy.matmul, precision="F32_F32_F32")),
}
ROUNDS = 7
CALLS = 20
CHECKED_ROWS = 64


def seconds_of_call(product: Product, a: jax.Array, b: jax.Array) -> float:
    started = time.perf_counter()
    jax.block_until_ready([product(a, b) for _ in range(CALLS)])
    return (time.perf_counter() - started) / CALLS


def error(product: Product, a: jax.Array, b: jax.Array) -> float:
    """Norm-wise and relative, over the first rows."""
    expected = np.asarray(a[:CHECKED_ROWS], "float64") @ np.asarray(b, "float64")
    found = np.asarray(product(a, b)[:CHECKED_ROWS], "float64")
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def report(size: int) -> None:
    a, b = map(jax.device_put, np.random.default_rng(size).uniform(-1, 1, (2, size, size)).astype("float32"))
    errors = {name: error(product, a, b) for name, product in CONTENDERS.items()}
    rounds = [{name: seconds_of_call(product, a, b) for name, product in CONTENDERS.items()} for _ in range(ROUNDS)]
    for name in CONTENDERS:
        seconds = statistics.median(times[name] for times in rounds)
        print(f"| {size} | {name} | {2 * size**3 / seconds / 1e12:.0f} | {errors[name]:.1e} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[4096], metavar="SIZE", help="of square products")
    sizes = parser.parse_args().sizes
    print("| size | contender | TFLOP/s | error |\n|--:|---|--:|--:|")
    for size in sizes:
        report(size)
