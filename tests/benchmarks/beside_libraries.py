"""Times each Python function beside NumPy's or PyTorch's: `python tests/benchmarks/beside_libraries.py numpy`."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gemmsmith

Call = Callable[[], object]
Case = tuple[str, Call, Call]
ROUNDS = 5
ROUND_SECONDS = 0.04
# The matrices of one of the 30 layers of a language model with 135 million weights, and its output.
LAYER = [(576, 576), (192, 576), (192, 576), (576, 576), (1536, 576), (1536, 576), (576, 1536)]
MODEL = 30 * LAYER + [(49152, 576)]


class Library:
    """NumPy, on the device that gemmsmith prefers."""

    large = 1024
    # OpenBLAS's threads spin for this long after a call, on the cores that ours need.
    lingers = 0.15

    def array(self, values: Any) -> Any:
        return values

    def finish(self) -> None:
        pass

    def solve(self, a: Any, b: Any) -> Any:
        return np.linalg.solve(a, b)

    def random(self, *shape: int, dtype: str = "float32") -> Any:
        return self.array(np.random.default_rng(shape).standard_normal(shape, "float32").astype(dtype))

    def triangles(self, *shape: int, dtype: str = "float32") -> Any:
        values = np.tril(np.random.default_rng(shape).random((*shape, shape[-1]), "float32")) / shape[-1]
        return self.array((values + np.eye(shape[-1], dtype="float32")).astype(dtype))


class Torch(Library):
    large = 4096
    lingers = 0.0

    def __init__(self) -> None:
        import torch

        self.torch = torch

    def array(self, values: Any) -> Any:
        return self.torch.from_numpy(values).cuda()

    def finish(self) -> None:
        self.torch.cuda.synchronize()

    def solve(self, a: Any, b: Any) -> Any:
        return self.torch.linalg.solve_triangular(a, b, upper=False)


def product(name: str, a: Any, b: Any) -> Case:
    return name, lambda: gemmsmith.matmul(a, b), lambda: a @ b


def products(library: Library) -> Iterator[Case]:
    random = library.random
    large = library.large
    for dtype in "float32", "float64", "complex64":
        for size in 32, 256, large:
            yield product(f"{size}³ in {dtype}", random(size, size, dtype=dtype), random(size, size, dtype=dtype))
    yield product("512³ in float16", random(512, 512, dtype="float16"), random(512, 512, dtype="float16"))
    yield product("a token by large weights", random(1, 4096), random(8192, 4096).T)
    yield product("the same, stored the other way", random(4096), random(4096, 8192))
    yield product("a dot product", random(1 << 22), random(1 << 22))
    yield product("an outer product", random(2048, 1), random(1, 2048))
    yield product("every other column", random(large, 2 * large)[:, ::2], random(large, large))
    yield product("a stack of tiny matrices", random(20000, 4, 4), random(20000, 4, 4))
    yield product("a stack of small matrices", random(500, 64, 64), random(500, 64, 64))
    yield product("a stack by one matrix", random(500, 4, 512), random(512, 512))
    yield product("one matrix by a stack of vectors", random(512, 512), random(2000, 512, 1))
    yield product("one matrix by a stack", random(256, 256), random(500, 256, 8))
    yield product("stacks that broadcast", random(60, 1, 16, 16), random(200, 16, 16))


def routines(library: Library) -> Iterator[Case]:
    def update(size: int) -> Case:
        a = library.random(size, size)
        return f"syrk of {size}", lambda: gemmsmith.syrk(a), lambda: a @ a.T

    def solve(name: str, a: Any, b: Any) -> Case:
        return name, lambda: gemmsmith.trsm(a, b), lambda: library.solve(a, b)

    yield from map(update, (32, library.large))
    for order, sides in (32, 8), (library.large, 1), (library.large, library.large):
        yield solve(
            f"one solve of order {order}, {sides} sides", library.triangles(order), library.random(order, sides)
        )
    for count, order, sides in (10000, 32, 8), (50000, 4, 1), (100, 200, 50):
        a = library.triangles(count, order)
        yield solve(f"{count} solves of order {order}, {sides} sides", a, library.random(count, order, sides))
    a = library.triangles(10000, 32, dtype="float64")
    yield solve("10000 of order 32 in float64", a, library.random(10000, 32, 8, dtype="float64"))
    yield solve("10000 that share their triangle", library.triangles(32), library.random(10000, 32, 8))


def model(library: Library) -> Iterator[Case]:
    """The library has the weights in f32. Their values make no difference to the time."""
    random = np.random.default_rng(0)
    layers = []
    for rows, columns in MODEL:
        blocks = random.integers(0, 256, (rows, columns // 32, 18), "uint8")
        blocks[..., :2] = np.array([0.01], "float16").view("uint8")
        weights = gemmsmith.Quantized(library.array(blocks.reshape(rows, -1)), "q4_0")
        layers.append(
            (library.random(1, columns), weights.T, library.array(random.random((rows, columns), "float32")).T)
        )
    yield (
        "a small model in q4_0, by a token",
        lambda: [token @ weights for token, weights, _ in layers],
        lambda: [token @ plain for token, _, plain in layers],
    )


def medians(library: Library, calls: tuple[Call, Call]) -> list[float]:
    """The seconds of one call of each, which take turns."""

    def seconds_of(call: Call, repeats: int) -> float:
        started = time.perf_counter()
        for _ in range(repeats):
            call()
        library.finish()
        return (time.perf_counter() - started) / repeats

    def turn(call: Call) -> float:
        repeats = max(1, int(ROUND_SECONDS / min(seconds_of(call, 1), seconds_of(call, 1))))
        seconds = seconds_of(call, repeats)
        time.sleep(library.lingers)
        return seconds

    rounds = [[turn(call) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=("numpy", "torch"))
    parser.add_argument("only", nargs="*", help="words of which a case's name must have one")
    arguments = parser.parse_args()
    chosen = Torch() if arguments.library == "torch" else Library()
    print("| call | ours, in µs | theirs | ratio |\n|---|--:|--:|--:|")
    for cases in products, routines, model:
        for name, our_call, their_call in cases(chosen):
            if not arguments.only or any(word in name for word in arguments.only):
                ours, theirs = medians(chosen, (our_call, their_call))
                print(f"| {name} | {ours * 1e6:,.0f} | {theirs * 1e6:,.0f} | {theirs / ours:.2f} |", flush=True)
