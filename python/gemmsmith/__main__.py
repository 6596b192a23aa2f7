"""Hands over to the `gemmsmith` command, which the package carries."""

import os
import signal
import sys

from ._command import COMMAND


def main() -> None:
    # Python ignores these, and the command and the programs that it runs would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, [str(COMMAND), *sys.argv[1:]])


if __name__ == "__main__":
    main()
