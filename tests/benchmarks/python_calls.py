"""Times gemmsmith.matmul: `python tests/benchmarks/python_calls.py pyopencl`, or `torch`."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import gemmsmith

Call = Callable[[], object]


def medians(calls: list[Call], finish: Call, repeats: int, includes_wait: bool) -> list[float]:
    """The seconds of one call of each. They take turns, and the first round is not counted."""
    timings: list[list[float]] = [[] for _ in calls]
    for _ in range(22):
        for call, seconds in zip(calls, timings, strict=True):
            started = time.perf_counter()
            for _ in range(repeats):
                call()
            enqueued = time.perf_counter()
            finish()
            seconds.append(((time.perf_counter() if includes_wait else enqueued) - started) / repeats)
    return [statistics.median(seconds[1:]) for seconds in timings]


def host_time(send: Callable[[Any], Any], finish: Call) -> None:
    a, b, out = (send(np.ones((64, 64), "float32")) for _ in range(3))
    calls: list[Call] = [lambda: gemmsmith.matmul(a, b, out=out), lambda: gemmsmith.matmul(a, b)]
    given, made = medians(calls, finish, repeats=100, includes_wait=False)
    print(f"host time of a call: {given * 1e6:.1f} µs with out=, {made * 1e6:.1f} µs without")


def square(size: int) -> Any:
    return np.random.default_rng(size).standard_normal((size, size), "float32")


def with_pyopencl() -> None:
    import pyopencl
    import pyopencl.array

    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
    host_time(lambda array: pyopencl.array.to_device(queue, array), queue.finish)
    a = square(2048)
    b = square(2048)
    left, right, out = (pyopencl.array.to_device(queue, array) for array in (a, b, b))
    calls: list[Call] = [
        lambda: gemmsmith.matmul(left, right, out=out),
        lambda: gemmsmith.matmul(a, b, device=queue.device.name),
    ]
    on_buffers, from_host = medians(calls, queue.finish, repeats=1, includes_wait=True)
    print(f"2048³ on NumPy arrays: {from_host * 1e3:.1f} ms, {on_buffers / from_host:.2f} of the rate on buffers")


def with_torch() -> None:
    import torch

    host_time(lambda array: torch.from_numpy(array).cuda(), torch.cuda.synchronize)
    a, b = (torch.from_numpy(square(4096)).cuda() for _ in range(2))
    calls: list[Call] = [lambda: gemmsmith.matmul(a, b), lambda: torch.matmul(a, b)]
    ours, theirs = medians(calls, torch.cuda.synchronize, repeats=20, includes_wait=True)
    print(f"4096³: {ours * 1e3:.2f} ms, {theirs / ours:.2f} times the speed of torch.matmul")


if __name__ == "__main__":
    libraries = {"pyopencl": with_pyopencl, "torch": with_torch}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=libraries)
    libraries[parser.parse_args().library]()
