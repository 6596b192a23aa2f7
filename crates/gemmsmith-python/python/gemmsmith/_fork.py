"""Notices that this process has inherited a driver through a fork. The driver's threads are gone, so it would hang."""

import os
import re
import sys
from pathlib import Path

from . import _native

DRIVER = re.compile(rb"/lib(pocl|nvidia-opencl|amdocl|intelocl|igdrcl|\w+OpenCL)[^/]*$")
"""OpenCL's loader maps these when a program first asks for the platforms."""


def watch_for_forks() -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: _native.note_fork("pyopencl" in sys.modules))
    if sys.platform == "linux" and "pyopencl" in sys.modules and has_the_parents_driver():
        _native.note_fork(True)


def has_the_parents_driver() -> bool:
    """Whether this process was forked, before this package was imported, from one that had started a driver."""
    own = Path("/proc/self")
    parent = Path(f"/proc/{os.getppid()}")
    try:
        # The kernel gives each new program its own auxiliary vector, and a fork copies it.
        is_forked = (own / "auxv").read_bytes() == (parent / "auxv").read_bytes()
        return is_forked and bool(driver_mappings(own) & driver_mappings(parent))
    except OSError:
        # A parent that belongs to another account is not the one that forked.
        return False


def driver_mappings(process: Path) -> set[bytes]:
    return set(filter(DRIVER.search, (process / "maps").read_bytes().splitlines()))
