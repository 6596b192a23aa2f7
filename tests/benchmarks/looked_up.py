"""Programs whose libraries find cuBLAS by `dlsym`: JAX, and cuDNN's recurrent layers."""

import os
from collections.abc import Callable
from typing import Any

import numpy
import torch
from program import Program, training
from torch import Tensor, nn

# PyTorch's programs run in the same process, and need some of the memory.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def jax_program(step: Callable[[], Any]) -> Program:
    import jax

    def results() -> dict[str, Tensor]:
        arrays = [torch.tensor(numpy.asarray(array)).flatten() for array in jax.tree.leaves(step())]
        return {"outputs": torch.cat(arrays)}

    return Program(lambda: jax.block_until_ready(step()), results)


def jax_product(calls: int = 10) -> Program:
    import jax

    a, b = jax.random.normal(jax.random.key(0), (2, 4096, 4096))
    multiply = jax.jit(lambda a, b: jax.numpy.matmul(a, b, precision="highest"))
    return jax_program(lambda: [multiply(a, b) for _ in range(calls)][-1])


def jax_perceptron(width: int = 8192, layers: int = 4, rows: int = 8192) -> Program:
    """The gradients of a training step, at JAX's default precision, which allows TF32."""
    import jax

    inputs = jax.random.normal(jax.random.key(0), (rows, width))
    weights = [jax.random.normal(jax.random.key(1 + layer), (width, width)) / width**0.5 for layer in range(layers)]

    def loss(weights: list[Any], values: Any) -> Any:
        for matrix in weights:
            values = jax.nn.gelu(values @ matrix)
        return (values**2).mean()

    gradients = jax.jit(jax.grad(loss))
    return jax_program(lambda: gradients(weights, inputs))


def lstm() -> Program:
    model = nn.LSTM(2048, 2048, num_layers=2)
    inputs = torch.randn(64, 256, 2048)

    def loss_and_outputs() -> tuple[Tensor, Tensor]:
        outputs, _ = model(inputs)
        return outputs.square().mean(), outputs

    return training(model, loss_and_outputs)
