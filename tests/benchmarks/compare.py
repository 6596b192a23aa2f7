"""Times whole programs with and without `gemmsmith run`, and checks that their outputs and gradients agree.

Every run starts with empty caches. It needs an NVIDIA GPU with 40 GiB, and torch, transformers, timm, cupy and jax.
"""

import argparse
import json
import os
import statistics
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
TOLERANCES |= dict.fromkeys(programs.GROUPS["scientific"], 1e-11)
# Two libraries may round to TF32 in different ways.
TOLERANCES |= dict.fromkeys([*programs.GROUPS["tf32"], "jax_perceptron"], 1e-2)


def run(prefix: list[str], names: list[str], directory: Path) -> Path:
    """Runs the programs. A scientific one has a process of its own, so that the report of `run` is about it alone."""
    directory.mkdir()
    caches = {name: str(directory / name) for name in ("GEMMSMITH_BINARY_CACHE", "CUDA_CACHE_PATH")}
    command = [sys.executable, programs.__file__, str(directory)]
    apart = [name for name in names if prefix and name in programs.GROUPS["scientific"]]
    if together := [name for name in names if name not in apart]:
        subprocess.run([*prefix, *command, *together], check=True, env=os.environ | caches)
    for name in apart:
        with (directory / f"{name}.log").open("w") as log:
            subprocess.run([*prefix, *command, name], check=True, env=os.environ | caches, stderr=log)
    return directory


def print_fall_backs(directory: Path) -> None:
    for log in sorted(directory.glob("*.log")):
        counts = json.loads(log.read_text().splitlines()[-1])["residues"]
        print(f"{log.stem}: {counts['fell_back']} of {sum(counts.values())} products by residues fell back")


def differences(name: str, plain: Path, served: Path) -> dict[str, float]:
    """The norm-wise relative difference of each result."""
    expected, found = (torch.load(directory / f"{name}.pt") for directory in (plain, served))
    return {what: float((found[what] - values).norm() / values.norm()) for what, values in expected.items()}


def least_seconds(name: str, what: str, runs: list[Path]) -> float:
    return min(float(json.loads((directory / f"{name}.json").read_text())[what]) for directory in runs)


def report(names: list[str], plain: list[Path], served: list[Path]) -> list[str]:
    """Prints the table, and returns the programs whose results differ."""
    print("| program | plain, ms | served, ms | ratio | first step, s | difference |")
    print("|---|--:|--:|--:|--:|---|")
    ratios = {}
    delays = []
    disagreeing = []
    for name in names:
        before, after = (least_seconds(name, "step", runs) for runs in (plain, served))
        ratios[name] = before / after
        delays.append(least_seconds(name, "first", served) - least_seconds(name, "first", plain))
        found = differences(name, plain[0], served[0])
        listed = ", ".join(f"{what} {difference:.0e}" for what, difference in found.items())
        print(
            f"| {name} | {before * 1e3:.2f} | {after * 1e3:.2f} | {ratios[name]:.2f} | {delays[-1]:+.1f} | {listed} |"
        )
        if not all(difference <= TOLERANCES.get(name, TOLERANCE) for difference in found.values()):
            disagreeing.append(name)

    for group, members in programs.GROUPS.items():
        if own := [ratios[name] for name in members if name in ratios]:
            print(f"{group}: {statistics.geometric_mean(own):.2f} ({min(own):.2f})")
    print(f"the first steps that took longer: {sum(delay for delay in delays if delay > 0):+.1f} s in all")
    print_fall_backs(served[0])
    return disagreeing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gemmsmith", default="gemmsmith", help="the command, if it is not on the PATH")
    parser.add_argument(
        "--rounds", type=int, default=1, help="runs of each kind, by turns, of which the fastest counts"
    )
    known = [*programs.GROUPS, *programs.PROGRAMS]
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help=f"some of {', '.join(known)}")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"there is no program called {', '.join(unknown)}")
    names = [name for given in arguments.names or programs.GROUPS for name in programs.GROUPS.get(given, [given])]

    with tempfile.TemporaryDirectory() as directory:
        plain = []
        served = []
        for number in range(arguments.rounds):
            plain.append(run([], names, Path(directory, f"plain-{number}")))
            served.append(run([arguments.gemmsmith, "run", "--json", "--"], names, Path(directory, f"served-{number}")))
        disagreeing = report(names, plain, served)
    if disagreeing:
        sys.exit(f"the results differ: {', '.join(disagreeing)}")


if __name__ == "__main__":
    main()
