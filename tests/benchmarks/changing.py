"""Programs that have new shapes in every step. The sizes come from `random`, which each run seeds alike."""

import itertools
import random
from collections.abc import Callable
from dataclasses import replace

import torch
from program import Program, inference, training
from torch import Tensor, nn


def changing(program: Program, steps: int) -> Program:
    return replace(program, changing_steps=steps)


def feed_forward(width: int, hidden: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))


def shares(total: int, parts: int) -> list[int]:
    cuts = [0, *sorted(random.sample(range(1, total), parts - 1)), total]
    return [end - start for start, end in itertools.pairwise(cuts)]


def experts(count: int, width: int, tokens: int, trains: bool) -> Program:
    model = nn.ModuleList(feed_forward(width, 4 * width) for _ in range(count))
    inputs = torch.randn(tokens, width)

    def forward() -> Tensor:
        routed = inputs.split(shares(tokens, count))
        return torch.cat([expert(part) for expert, part in zip(model, routed, strict=True)])

    return changing(trained_on(model, forward) if trains else inference(forward), steps=40)


def trained_on(model: nn.Module, forward: Callable[[], Tensor]) -> Program:
    def loss_and_outputs() -> tuple[Tensor, Tensor]:
        outputs = forward()
        return outputs.sin().mean(), outputs

    return training(model, loss_and_outputs)


def encoder(batch: int, trains: bool) -> Program:
    layer = nn.TransformerEncoderLayer(512, 8, 2048, dropout=0, activation="gelu", batch_first=True)
    model = nn.TransformerEncoder(layer, 6)
    inputs = torch.randn(batch, 512, 512)

    def forward() -> Tensor:
        return model(inputs[:, : random.randint(16, 512)].contiguous())

    return changing(trained_on(model, forward) if trains else inference(forward), steps=30)


def graph_network() -> Program:
    model = nn.ModuleList(nn.Linear(512, 256) for _ in range(4))
    features = torch.randn(60_000, 256)
    neighbours = torch.randint(10_000, (60_000,))

    def forward() -> Tensor:
        nodes = features[: random.randint(10_000, 60_000)]
        for layer in model:
            nodes = layer(torch.cat([nodes, nodes[neighbours[: len(nodes)]]], dim=1)).tanh()
        return nodes

    return changing(trained_on(model, forward), steps=40)


def small_model() -> Program:
    """Its kernels are so short that it is bound by the host."""
    model = nn.Sequential(*(feed_forward(128, 256) for _ in range(4)))
    inputs = torch.randn(600, 128)
    return changing(trained_on(model, lambda: model(inputs[: random.randint(16, 600)])), steps=200)


def generation(batch: int, has_cache: bool) -> Program:
    """Each step adds a token. They are not the model's own, which rounding could change."""
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(attn_implementation="eager")
    model = GPT2LMHeadModel(config).eval()
    tokens = torch.randint(config.vocab_size, (batch, config.n_positions))
    lengths = itertools.count(200)
    cache = None

    def next_logits() -> Tensor:
        nonlocal cache
        length = next(lengths)
        first = 0 if cache is None else length - 1
        result = model(tokens[:, first:length], past_key_values=cache, use_cache=has_cache)
        cache = result.past_key_values
        return result.logits[:, -1]

    return changing(inference(next_logits), steps=60)


def factorisation(solve: Callable[[Tensor], Tensor], order: int, steps: int) -> Program:
    """`solve` gets a positive definite matrix of about this order, and returns what no choice of signs changes."""
    noise = torch.randn(order, order)
    matrix = noise + noise.T + 4 * order**0.5 * torch.eye(order)

    def step() -> Tensor:
        side = random.randint(order * 3 // 4, order)
        return solve(matrix[:side, :side])

    return changing(inference(step), steps)
