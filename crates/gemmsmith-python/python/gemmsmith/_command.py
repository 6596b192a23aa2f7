"""Where the command is. The stand-ins lie beside it."""

from pathlib import Path

COMMAND = Path(__file__).resolve().with_name("bin") / "gemmsmith"
