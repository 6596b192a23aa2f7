"""Ordinary PyTorch and CuPy programs, which know nothing of gemmsmith. `compare.py` runs them with and without it.

Models are built from their configurations, with random weights, so nothing is downloaded.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

WARM_UP_SECONDS = 0.3
TIMED_SECONDS = 1.0


@dataclass
class Program:
    """One step of work, and the named results of a step, which two runs must agree on."""

    step: Callable[[], object]
    results: Callable[[], dict[str, Tensor]]


def inference(function: Callable[[], Tensor]) -> Program:
    step = torch.no_grad()(function)
    return Program(step, lambda: {"outputs": step()})


def training(model: nn.Module, loss_and_outputs: Callable[[], tuple[Tensor, Tensor]]) -> Program:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)

    def backward() -> Tensor:
        optimizer.zero_grad()
        loss, outputs = loss_and_outputs()
        loss.backward()
        return outputs.detach()

    def step() -> None:
        backward()
        optimizer.step()

    def results() -> dict[str, Tensor]:
        outputs = backward()
        gradients = [weight.grad.flatten() for weight in model.parameters() if weight.grad is not None]
        return {"outputs": outputs, "gradients": torch.cat(gradients)}

    return Program(step, results)


def language_model(model: nn.Module, vocabulary: int, shape: tuple[int, int]) -> Program:
    tokens = torch.randint(vocabulary, shape)

    def loss_and_outputs() -> tuple[Tensor, Tensor]:
        result = model(tokens, labels=tokens)
        return result.loss, result.logits

    return training(model, loss_and_outputs)


def gpt2(element: torch.dtype = torch.float32) -> Program:
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config()
    return language_model(GPT2LMHeadModel(config).to(element), config.vocab_size, (8, 1024))


def llama() -> Program:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(hidden_size=2048, intermediate_size=5632, num_hidden_layers=4)
    return language_model(LlamaForCausalLM(config), config.vocab_size, (4, 512))


def bert() -> Program:
    from transformers import BertConfig, BertModel

    config = BertConfig()
    model = BertModel(config).eval()
    tokens = torch.randint(config.vocab_size, (32, 256))
    return inference(lambda: model(tokens).last_hidden_state)


def vit() -> Program:
    import timm

    model = timm.create_model("vit_base_patch16_224")
    images = torch.randn(64, 3, 224, 224)
    labels = torch.randint(1000, (64,))

    def loss_and_outputs() -> tuple[Tensor, Tensor]:
        logits = model(images)
        return nn.functional.cross_entropy(logits, labels), logits

    return training(model, loss_and_outputs)


def perceptron(width: int, layers: int, rows: int) -> Callable[[], Tensor]:
    model = nn.Sequential(*(nn.Sequential(nn.Linear(width, width), nn.GELU()) for _ in range(layers)))
    inputs = torch.randn(rows, width)
    return lambda: model(inputs)


def in_a_graph(function: Callable[[], Tensor]) -> Program:
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        function()
        with torch.cuda.graph(graph):
            outputs = function()

    def replay() -> Tensor:
        graph.replay()
        return outputs

    # The graph does not keep the weights alive, but the function does.
    return Program(replay, lambda: {"outputs": torch.stack([replay(), function().detach()])})


def lu_factor() -> Program:
    matrix = torch.randn(16384, 16384)
    vector = torch.randn(16384, 1)

    # Rounding may change the pivots, and so the factors, but not their product.
    def results() -> dict[str, Tensor]:
        permutation, lower, upper = torch.lu_unpack(*torch.linalg.lu_factor(matrix))
        return {"outputs": permutation @ (lower @ (upper @ vector))}

    return Program(lambda: torch.linalg.lu_factor(matrix), results)


def complex_product() -> Program:
    a, b = torch.randn(2, 4096, 4096, dtype=torch.complex64)
    return inference(lambda: a @ b)


def cupy_product() -> Program:
    import cupy

    a, b = cupy.from_dlpack(torch.randn(2, 4096, 4096))
    return Program(lambda: a @ b, lambda: {"outputs": torch.from_dlpack(a @ b)})


PROGRAMS: dict[str, Callable[[], Program]] = {
    "gpt2": gpt2,
    "bert": bert,
    "vit": vit,
    "llama": llama,
    "graph": lambda: in_a_graph(perceptron(width=1536, layers=6, rows=1000)),
    "lu": lu_factor,
    "complex": complex_product,
    "cupy": cupy_product,
    "bf16": lambda: gpt2(torch.bfloat16),
    "tiny": lambda: inference(perceptron(width=64, layers=50, rows=32)),
}


def step_times(step: Callable[[], object], seconds: float) -> list[float]:
    """Wall-clock times of whole steps, each from an idle GPU to an idle GPU."""
    times: list[float] = []
    torch.cuda.synchronize()
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return times


def even_sample(values: Tensor) -> Tensor:
    return values.flatten()[:: values.numel() // 10**6 + 1].cpu()


def measure(name: str, directory: Path) -> None:
    """Saves the times of a program's first step and its median one, and an even sample of each of its results."""
    torch.manual_seed(0)
    with torch.device("cuda"):
        program = PROGRAMS[name]()
    start = time.perf_counter()
    samples = {what: even_sample(values) for what, values in program.results().items()}
    first = time.perf_counter() - start
    torch.save(samples, directory / f"{name}.pt")
    step_times(program.step, WARM_UP_SECONDS)
    median = statistics.median(step_times(program.step, TIMED_SECONDS))
    (directory / f"{name}.json").write_text(json.dumps({"first": first, "median": median}))


if __name__ == "__main__":
    for chosen in sys.argv[2:]:
        measure(chosen, Path(sys.argv[1]))
        torch.cuda.empty_cache()
