"""Hands over to the `gemmsmith` command, which the package carries."""

import os
import signal
import sys
from pathlib import Path

from ._command import COMMAND


def main() -> None:
    # Python ignores these, and the command and the programs that it runs would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # In the C locale, Python also sets LC_CTYPE. Linux keeps the environment that the process was started with.
    if sys.platform == "linux":
        entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
        os.environb.pop(b"LC_CTYPE", None)
        os.environb.update((name, value) for name, _, value in entries if name == b"LC_CTYPE")
    os.execv(COMMAND, [str(COMMAND), *sys.argv[1:]])


if __name__ == "__main__":
    main()
