"""Trouble with the machine gets an error or a warning."""

import pytest

from helpers import run_python


@pytest.mark.parametrize(
    "shapes",
    [((100_000, 1, 2, 2), (100_000, 2, 2)), ((6000, 1, 2, 2), (6000, 2, 2)), ((22_000, 1), (1, 22_000))],
    ids=["a huge stack", "a long list", "a large result"],
)
def test_want_of_host_memory_is_a_memory_error(tmp_path, shapes):
    code = f"""
import resource, gemmsmith, numpy as np
resource.setrlimit(resource.RLIMIT_AS, (4_000_000 << 10,) * 2)
try:
    gemmsmith.matmul(*map(np.ones, {shapes}))
except MemoryError:
    print("refused")
"""
    assert run_python(code, tmp_path).stdout == "refused\n"


@pytest.mark.parametrize(
    "variable, name, cause",
    [
        ("GEMMSMITH_CACHE", "cut.ron", "tuning file is not used"),
        ("GEMMSMITH_RECORD", "absent/x.csv", "not being recorded"),
    ],
)
def test_a_file_that_cannot_be_used_costs_one_warning(tmp_path, variable, name, cause):
    (tmp_path / "cut.ron").write_text("(version: 1, devices: [")
    code = """
import warnings, gemmsmith
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    assert gemmsmith.matmul([2.0], [3.0]) == 6 and gemmsmith.matmul([2.0, 1.0], [3.0, 1.0]) == 7
(warning,) = caught
print(warning.category.__name__, warning.message)
"""
    said = run_python(code, tmp_path, **{variable: tmp_path / name}).stdout
    assert said.startswith("RuntimeWarning") and cause in said
