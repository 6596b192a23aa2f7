"""An unchanged PyTorch layer under `gemmsmith run --invariant`."""

import subprocess
import sys

import pytest

LAYER = """
import sys, torch
torch.manual_seed(0)
dtype = getattr(torch, sys.argv[1])
sizes = [(4096, 11008, True), (11008, 4096, False), (4096, 1000, True)]
layer = torch.nn.Sequential(*(torch.nn.Linear(*size) for size in sizes)).to("cuda", dtype)
rows = torch.randn(3000, 4096, device="cuda", dtype=dtype)
with torch.no_grad():
    whole = layer(rows)
    parts = [slice(5, 5 + count) for count in (1, 2, 3, 8, 17, 64, 129, 1000)] + [7]
    print(sum(not torch.equal(layer(rows[part]), whole[part]) for part in parts))
"""


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_row_has_the_same_bits_alone_and_in_batches_of_any_size(dtype):
    program = [sys.executable, "-c", LAYER, dtype]
    assert int(subprocess.check_output(program)) > 0
    assert int(subprocess.check_output(["gemmsmith", "run", "--invariant", "--", *program])) == 0
