"""CUDA arrays, on a mock of the driver, which prints its launches."""

import os
import subprocess
from pathlib import Path

import pytest

from helpers import ROOT, run_python

START = "import gemmsmith, pytest; from mock_arrays import empty; a = empty((8, 8), 'float32', 1)\n"


@pytest.fixture
def on_mock(tmp_path):
    driver = tmp_path / "libcuda.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", driver, ROOT / "tests/mocks/cuda.c"], check=True)
    machine = {"LD_LIBRARY_PATH": tmp_path, "PYTHONPATH": Path(__file__).parent, "OCL_ICD_VENDORS": os.devnull}
    return lambda code, **variables: run_python(START + code, tmp_path, **machine, **variables).stdout


def test_arrays_are_used_where_they_lie(on_mock, tmp_path):
    code = """
c = gemmsmith.matmul(a, a, alpha=2)
assert (c.device, c.values.shape, c.stream) == (1, (8, 8), a.stream)
assert [device.id for device in gemmsmith.devices()] == ["cuda:0", "cuda:1"]
start, result = a.values.ctypes.data, c.values.ctypes.data
print(f"ours: context 0xc1 stream {a.stream:#x} factors {start:#x} {start:#x} result {result:#x} alpha 2 beta 0")
"""
    printed = on_mock(code, GEMMSMITH_NVRTC=tmp_path / "libcuda.so.1").splitlines()
    expected, launched = (line for line in printed if line.startswith("ours"))
    assert launched == expected


def test_the_environments_own_nvrtc_compiles_a_conversion(on_mock):
    code = "a.values = a.values.astype('float16')[::2, ::2]; print(gemmsmith.matmul(a, a, out_dtype='f').values.shape)"
    assert "(4, 4)" in on_mock(code, PATH="")


def test_refusals(on_mock, tmp_path):
    code = """
for other in (0, "cpu"):
    with pytest.raises(ValueError, match=f"one CUDA device.* 1, {other}"):
        gemmsmith.matmul(a, empty((8, 8), "float32", other))
with pytest.raises(TypeError, match="int32 cannot"):
    gemmsmith.matmul(a, empty((8, 8), "int32", 1))
with pytest.raises(TypeError, match="immutable"):
    gemmsmith.matmul(a, a, out=a)
"""
    assert "ours" not in on_mock(code, GEMMSMITH_NVRTC=tmp_path / "libcuda.so.1")
