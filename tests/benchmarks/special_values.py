"""Times PyTorch's f32 product on operands with Inf, NaN and huge values. Run it with and without `gemmsmith run`."""

import math
import time

import torch
from torch import Tensor

M = 4096
N = 4096
K = 2048
WARM_UP_CALLS = 3
TIMED_CALLS = 20


def microseconds(a: Tensor, b: Tensor) -> float:
    for _ in range(WARM_UP_CALLS):
        torch.matmul(a, b)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(TIMED_CALLS):
        torch.matmul(a, b)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / TIMED_CALLS * 1e6


def in_every_97th_row(matrix: Tensor, value: float) -> Tensor:
    """A copy with one such value in each of those rows, at scattered places."""
    rows = torch.arange(0, matrix.shape[0], 97)
    copy = matrix.clone()
    copy[rows, rows * 37 % matrix.shape[1]] = value
    return copy


def main() -> None:
    a = torch.randn(M, K, device="cuda")
    b = torch.randn(K, N, device="cuda")
    cases = {
        "all finite": (a, b),
        "-Inf in rows of A": (in_every_97th_row(a, -math.inf), b),
        "-Inf in columns of B": (a, in_every_97th_row(b.T, -math.inf).T),
        "-Inf in rows of a transposed A": (in_every_97th_row(a, -math.inf).T.contiguous().T, b),
        "all NaN": (a * math.nan, b),
        "all Inf, of both signs": (a * math.inf, b),
        "all +Inf, by positive values": (a.abs() * math.inf, b.abs()),
        "1e35 in rows of A": (in_every_97th_row(a, 1e35), b),
    }
    for name, operands in cases.items():
        print(f"{name}: {microseconds(*operands):.0f} µs")


if __name__ == "__main__":
    main()
