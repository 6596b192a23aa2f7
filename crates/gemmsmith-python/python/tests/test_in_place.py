"""NumPy's arrays, which a CPU device reads and writes where they lie."""

import numpy as np
import pytest

from gemmsmith import matmul, trsm
from helpers import assert_same, run_python, values


def test_large_weights_are_not_copied(tmp_path):
    code = """
import resource, numpy, gemmsmith
peak_mebibytes = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
weights = numpy.ones((16384, 8192), "float32")
token = numpy.ones(8192, "float32")
for alpha in 1, 2:
    gemmsmith.matmul(weights[:4096], token, alpha=alpha)
before = peak_mebibytes()
for alpha in 1, 2:
    assert (gemmsmith.matmul(weights, token, alpha=alpha) == alpha * 8192).all()
print(peak_mebibytes() - before)
"""
    assert int(run_python(code, tmp_path).stdout) < 200


def test_a_change_between_calls_is_seen():
    a = values((20, 30))
    x = values((30,))
    for _ in range(3):
        assert_same(matmul(a, x), a @ x)
        assert_same(matmul(a, x, alpha=2), 2 * a @ x)
        a += 1


def test_memory_that_is_read_only_or_not_aligned_is_read(tmp_path):
    a = values((40, 40))
    (tmp_path / "values").write_bytes(a.tobytes() + b"." + a.tobytes())
    for offset in 0, a.nbytes + 1:
        mapped = np.memmap(tmp_path / "values", "float32", "r", offset, a.shape)
        assert_same(matmul(np.asarray(mapped), a), a @ a)


@pytest.mark.parametrize(
    "left, right, result",
    [
        (np.s_[:20], np.s_[:20], np.s_[:20]),
        (np.s_[:20], np.s_[10:30], np.s_[15:35]),
        (np.s_[:40:2], np.s_[1:40:2], np.s_[39:19:-1]),
        (np.s_[:20], np.s_[20:40], np.s_[40:]),
    ],
)
def test_operands_may_share_memory_with_each_other_and_with_the_result(left, right, result):
    whole = values((60, 20))
    expected = whole.copy()
    expected[result] += whole[left] @ whole[right]
    assert_same(matmul(whole[left], whole[right]), whole[left] @ whole[right])
    matmul(whole[left], whole[right], whole[result], beta=1)
    assert_same(whole, expected)


def test_only_the_elements_of_a_strided_result_are_written():
    a = values((8, 8))
    whole = values((16, 20))
    expected = whole.copy()
    expected[::2, 3:11] = a @ a
    matmul(a, a, whole[::2, 3:11])
    assert_same(whole, expected)


def test_a_solve_leaves_its_inputs_as_they_are():
    lower = np.tril(values((50, 6, 6)), -1) + np.eye(6, dtype="float32")
    x = values((50, 6, 2))
    known = lower @ x
    assert_same(trsm(lower, known), x)
    assert_same(known, lower @ x)
