"""Programs whose steps all have the same shapes."""

from collections.abc import Callable

import torch
from program import Program, inference, training
from torch import Tensor, nn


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


def llama(width: int = 2048, inner_width: int = 5632, shape: tuple[int, int] = (4, 512)) -> Program:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(hidden_size=width, intermediate_size=inner_width, num_hidden_layers=4)
    return language_model(LlamaForCausalLM(config), config.vocab_size, shape)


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


def gram_matrix() -> Program:
    x = torch.randn(8192, 4096)
    return inference(lambda: x @ x.T)


def double_product() -> Program:
    a, b = torch.randn(2, 1024, 1024, dtype=torch.float64)
    return inference(lambda: a @ b)


def convolutions() -> Program:
    import timm

    model = timm.create_model("resnet18").eval()
    images = torch.randn(16, 3, 224, 224)
    return inference(lambda: model(images))
