"""Maturin's build backend, with one more step: a wheel also carries the command and the stand-ins."""

import argparse
import json
import os
import platform
import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin
from maturin import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

PACKAGES = ["gemmsmith-cli", "gemmsmith-clblast", "gemmsmith-cublas"]
DESTINATION = Path("crates/gemmsmith-python/python/gemmsmith/bin")
# `cargo xtask wheel` names a folder of compiled CUDA programs here. They take minutes, so `pip install` does without.
PROGRAMS_VARIABLE = "GEMMSMITH_BUILD_PROGRAMS"


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    build_command(config_settings)
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    build_command(config_settings)
    return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def build_command(config_settings: dict[str, Any] | None) -> None:
    """Builds them with the profile and for the glibc that maturin is given, and puts them in the package."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--profile", default="release")
    parser.add_argument("--zig", action="store_true")
    parser.add_argument("--compatibility", default="manylinux_2_28")
    options, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(config_settings))
    command = ["cargo", "build"]
    if options.zig:
        glibc = options.compatibility.removeprefix("manylinux_").replace("_", ".")
        command = ["cargo", "zigbuild", f"--target={platform.machine()}-unknown-linux-gnu.{glibc}"]
    command += ["--locked", "--profile", options.profile, "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(command + [f"--package={package}" for package in PACKAGES])

    shutil.rmtree(DESTINATION, ignore_errors=True)
    DESTINATION.mkdir()
    for message in map(json.loads, messages.splitlines()):
        if message["reason"] == "compiler-artifact" and {"bin", "cdylib"} & set(message["target"]["kind"]):
            shutil.copy(message["filenames"][0], DESTINATION)
    if programs := os.environ.get(PROGRAMS_VARIABLE):
        shutil.copytree(programs, DESTINATION / "gemmsmith-programs")
