"""Runs every matrix of a GGUF file, and compares each product with that of the dequantised weights.

pip install gguf
python gguf_file.py model-Q4_K_M.gguf [--tokens 16] [--device cuda:0]
"""

import argparse
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import gguf
import numpy as np

import gemmsmith

PLAIN_TYPES = gguf.GGMLQuantizationType.F32, gguf.GGMLQuantizationType.F16
# Of the sum of the terms' magnitudes. It allows for the roundings of a sum in f32.
TOLERANCE = 1e-5


def weights_of(tensor: gguf.ReaderTensor, device: str | None) -> Any:
    """Quantised weights go to the device once, as they are in the file."""
    if tensor.tensor_type in PLAIN_TYPES:
        return tensor.data
    return gemmsmith.Quantized(tensor.data, tensor.tensor_type).to_device(device)


def product(tokens: Any, weights: Any, device: str | None) -> Any:
    if isinstance(weights, gemmsmith.Quantized):
        return tokens @ weights.T
    return gemmsmith.matmul(tokens, weights.swapaxes(-1, -2), device=device)


def median_seconds(run: Callable[[], object]) -> float:
    seconds = []
    for _ in range(9):
        started = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--tokens", type=int, default=1)
    parser.add_argument("--device")
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    layers = []
    types: Counter[str] = Counter()
    worst = 0.0
    for tensor in gguf.GGUFReader(arguments.file).tensors:
        if len(tensor.shape) < 2:
            continue
        try:
            weights = weights_of(tensor, arguments.device)
        except ValueError as error:
            print(f"{tensor.name} is left out: {error}")
            continue
        dequantized = gguf.dequantize(tensor.data, tensor.tensor_type).swapaxes(-1, -2)
        tokens = random.standard_normal((arguments.tokens, weights.shape[-1]), "float32")
        difference = product(tokens, weights, arguments.device) - tokens @ dequantized
        magnitudes = np.abs(tokens) @ np.abs(dequantized) + np.finfo("float32").tiny
        worst = float(np.max(np.abs(difference) / magnitudes, initial=worst))
        types[tensor.tensor_type.name] += 1
        layers.append((tokens, weights, dequantized))

    print(", ".join(f"{count} of {name}" for name, count in types.most_common()) or "no matrices")
    print(f"largest difference: {worst:.1e} of the sum of the terms' magnitudes")
    theirs = median_seconds(lambda: [tokens @ dequantized for tokens, _, dequantized in layers])
    ours = median_seconds(lambda: [product(tokens, weights, arguments.device) for tokens, weights, _ in layers])
    print(f"all of them: {ours * 1e3:.1f} ms, and {theirs * 1e3:.1f} ms for NumPy on weights of f32")
    return 0 if layers and worst <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
