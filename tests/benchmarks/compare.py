"""Times whole programs with and without `gemmsmith run`, and checks that their outputs and gradients agree.

It needs an NVIDIA GPU with 40 GiB, and torch, transformers, timm and cupy.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import programs
import torch

# Far above the rounding of f32 in a deep model or a large factorisation, and far below any wrong tile or bias.
TOLERANCE = 2e-3
# bf16 calls are all passed on, but PyTorch's attention adds its gradients in no fixed order.
TOLERANCES = {"bf16": 3e-2}


def run(prefix: list[str], names: list[str], directory: Path) -> Path:
    directory.mkdir()
    subprocess.run([*prefix, sys.executable, programs.__file__, directory, *names], check=True)
    return directory


def differences(name: str, plain: Path, served: Path) -> dict[str, float]:
    """The norm-wise relative difference of each result."""
    expected, found = (torch.load(directory / f"{name}.pt") for directory in (plain, served))
    return {what: float((found[what] - values).norm() / values.norm()) for what, values in expected.items()}


def report(name: str, plain: Path, served: Path) -> bool:
    """Prints a program's row, and says whether the two runs agree."""
    before, after = (json.loads((directory / f"{name}.json").read_text()) for directory in (plain, served))
    found = differences(name, plain, served)
    listed = ", ".join(f"{what} {difference:.0e}" for what, difference in found.items())
    times = f"{before['median'] * 1e3:.2f} | {after['median'] * 1e3:.2f} | {before['median'] / after['median']:.2f}"
    print(f"| {name} | {times} | {after['first'] - before['first']:+.1f} | {listed} |")
    return all(difference <= TOLERANCES.get(name, TOLERANCE) for difference in found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gemmsmith", default="gemmsmith", help="the command, if it is not on the PATH")
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help=f"some of {', '.join(programs.PROGRAMS)}")
    arguments = parser.parse_args()
    names = arguments.names or list(programs.PROGRAMS)
    if unknown := [name for name in names if name not in programs.PROGRAMS]:
        parser.error(f"there is no program called {', '.join(unknown)}")

    with tempfile.TemporaryDirectory() as directory:
        plain = run([], names, Path(directory, "plain"))
        served = run([arguments.gemmsmith, "run", "--"], names, Path(directory, "served"))
        print("| program | plain, ms | served, ms | ratio | first step, s | difference |")
        print("|---|--:|--:|--:|--:|---|")
        disagreeing = [name for name in names if not report(name, plain, served)]
    if disagreeing:
        sys.exit(f"the results differ: {', '.join(disagreeing)}")


if __name__ == "__main__":
    main()
