"""Ordinary PyTorch, CuPy and JAX programs, which know nothing of gemmsmith. `compare.py` runs them with and without it.

Models are built from their configurations, with random weights, so nothing is downloaded.
"""

import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import changing
import looked_up
import scientific
import steady
import torch
from program import Program, inference
from torch import Tensor, linalg

WARM_UP_SECONDS = 0.2
TIMED_SECONDS = 0.7
WARM_UP_STEPS = 2

GROUPS: dict[str, dict[str, Callable[[], Program]]] = {
    "changing": {
        "experts": lambda: changing.experts(count=8, width=1024, tokens=8192, trains=True),
        "small_experts": lambda: changing.experts(count=32, width=512, tokens=4096, trains=False),
        "lengths": lambda: changing.encoder(batch=32, trains=True),
        "requests": lambda: changing.encoder(batch=4, trains=False),
        "graph_network": changing.graph_network,
        "small_model": changing.small_model,
        "prompt": lambda: changing.generation(batch=2, has_cache=False),
        "decode": lambda: changing.generation(batch=8, has_cache=True),
        "cholesky": lambda: changing.factorisation(linalg.cholesky, order=10_000, steps=8),
        "solve": lambda: changing.factorisation(lambda matrix: linalg.solve(matrix, matrix.sin()), order=6000, steps=5),
        "qr": lambda: changing.factorisation(lambda matrix: linalg.qr(matrix).R.abs(), order=5000, steps=4),
        "eigh": lambda: changing.factorisation(lambda matrix: linalg.eigh(matrix).eigenvalues, order=3000, steps=4),
        "svd": lambda: changing.factorisation(lambda matrix: linalg.svd(matrix, driver="gesvd").S, order=1500, steps=3),
    },
    "steady": {
        "gpt2": steady.gpt2,
        "bert": steady.bert,
        "vit": steady.vit,
        "llama": steady.llama,
        "graph": lambda: steady.in_a_graph(steady.perceptron(width=1536, layers=6, rows=1000)),
        "lu": steady.lu_factor,
        "complex": steady.complex_product,
        "cupy": steady.cupy_product,
        "gram": steady.gram_matrix,
    },
    "tf32": {
        "llama_7b_tf32": lambda: steady.llama(width=4096, inner_width=11008, shape=(8, 1024)),
        "gpt2_tf32": steady.gpt2,
        "lstm_tf32": looked_up.lstm,
    },
    "looked_up": {
        "jax_product": looked_up.jax_product,
        "jax_perceptron": looked_up.jax_perceptron,
        "lstm": looked_up.lstm,
    },
    "scientific": {
        "matrix_exponential": scientific.matrix_exponential,
        "tensor_network": scientific.tensor_network,
        "ridge_regression": scientific.ridge_regression,
        "purification": scientific.purification,
    },
    "unhelped": {
        "bf16": lambda: steady.gpt2(torch.bfloat16),
        "double": steady.double_product,
        "convolutions": steady.convolutions,
        "tiny": lambda: inference(steady.perceptron(width=64, layers=50, rows=32)),
    },
}
PROGRAMS = {name: build for group in GROUPS.values() for name, build in group.items()}


def time_of(step: Callable[[], object]) -> float:
    """The wall-clock time of a whole step, from an idle GPU to an idle GPU."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def times_for(step: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        times.append(time_of(step))
    return times


def step_seconds(program: Program) -> float:
    """The median step. Where shapes change it is the mean, so that every stall counts."""
    if program.changing_steps is None:
        times_for(program.step, WARM_UP_SECONDS)
        return statistics.median(times_for(program.step, TIMED_SECONDS))
    times = [time_of(program.step) for _ in range(WARM_UP_STEPS + program.changing_steps)]
    return statistics.mean(times[WARM_UP_STEPS:])


def even_sample(values: Tensor) -> Tensor:
    return values.flatten()[:: values.numel() // 10**6 + 1].cpu()


def measure(name: str, directory: Path) -> None:
    """Saves the times of a program's first step and of a later one, and an even sample of each of its results."""
    torch.manual_seed(0)
    random.seed(0)
    torch.backends.cuda.matmul.allow_tf32 = name in GROUPS["tf32"]
    torch.backends.cudnn.allow_tf32 = name != "lstm"
    with torch.device("cuda"):
        program = PROGRAMS[name]()
    start = time.perf_counter()
    samples = {what: even_sample(values) for what, values in program.results().items()}
    first = time.perf_counter() - start
    torch.save(samples, directory / f"{name}.pt")
    (directory / f"{name}.json").write_text(json.dumps({"first": first, "step": step_seconds(program)}))


if __name__ == "__main__":
    for chosen in sys.argv[2:]:
        measure(chosen, Path(sys.argv[1]))
        torch.cuda.empty_cache()
