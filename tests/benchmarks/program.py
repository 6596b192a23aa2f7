"""What a benchmarked program is."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass
class Program:
    """One step of work, and the named results of a step, which two runs must agree on."""

    step: Callable[[], object]
    results: Callable[[], dict[str, Tensor]]
    # If each step has new shapes, the number of steps to time. Every run then times the same shapes.
    changing_steps: int | None = None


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
