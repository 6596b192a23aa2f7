"""The installed wheel: its command, its manual page and its example."""

import doctest
import re
import runpy
import subprocess
import sys
from pathlib import Path

import gemmsmith
from helpers import ROOT


def test_it_is_the_installed_one():
    assert "site-packages" in Path(gemmsmith.__file__).parts


def test_the_command_preloads_both_stand_ins(tmp_path):
    program = [sys.executable, "-c", "print(open('/proc/self/maps').read()); raise SystemExit(7)"]
    command = [Path(sys.executable).with_name("gemmsmith"), "run", "--", *program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 7, done.stderr
    assert "libgemmsmith_cublas.so" in done.stdout and "libgemmsmith_clblast.so" in done.stdout


def test_the_manual_and_the_docstrings():
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("python.md", "small-types.md"))
    examples = re.findall(r"```pycon\n(.*?)```", pages, re.DOTALL)
    manual = doctest.DocTestParser().get_doctest("\n".join(examples), {}, "the manual", None, 0)
    for results in (doctest.DocTestRunner().run(manual), doctest.testmod(gemmsmith)):
        assert results.attempted > 0 and results.failed == 0


def test_the_transformer_block():
    assert runpy.run_path(str(Path(__file__).parents[1] / "examples/transformer.py"))["relative_error"]() < 1e-5
