"""A result passes through no type that is narrower than its own, and is rounded to its own once."""

import ml_dtypes
import numpy as np
import pytest

from gemmsmith import matmul, syrk, trsm
from helpers import assert_same, values


def test_a_solve_is_as_wide_as_its_out():
    a = np.eye(3, dtype="float16") / 1024
    b = np.full((3, 2), 1000, "float16")
    assert_same(trsm(a, b, np.empty((3, 2), "float32")), np.full((3, 2), 1_024_000, "float32"))
    assert trsm(np.float32([[3]]), np.float32([1]), np.empty(1)) == 1 / 3


@pytest.mark.parametrize("element, unit", [(np.float16, 2.0**-10), (ml_dtypes.bfloat16, 2.0**-7)])
def test_a_double_is_rounded_to_16_bits_once(element, unit):
    tiny = 2.0**-30
    exact = [1 + unit / 2 + tiny, 1 + unit / 2, 1 + 3 * unit / 2 - tiny, -1 - unit / 2 - tiny, 1e300, 1e-300, np.nan]
    expected = [1 + unit, 1, 1 + unit, -1 - unit, np.inf, 0, np.nan]
    found = matmul(np.array(exact)[:, None], np.ones(1), out_dtype=element)
    np.testing.assert_array_equal(found.astype("float64"), expected)


@pytest.mark.parametrize("element", ["complex64", "complex128"])
def test_a_real_inf_stays_real_in_a_complex_result(element):
    a = np.float32([[np.inf], [2]])
    inf = complex(np.inf, 0)
    assert matmul(a, np.float32([[3]]), out_dtype=element).tolist() == [[inf], [6]]
    assert matmul(a, np.float32([3]), bias=np.array(1j, element)).tolist() == [inf + 1j, 6 + 1j]
    assert syrk(a, np.full((2, 2), 1j, element), beta=2).tolist() == [[inf + 2j, 1j], [inf + 2j, 4 + 2j]]
    assert trsm(np.float32([[2]]), a.T, np.empty((1, 2), element)).tolist() == [[inf, 1]]


@pytest.mark.parametrize("triangle, keep", [("lower", np.tril), ("upper", np.triu)])
def test_real_operands_take_complex_factors(triangle, keep):
    a = values((2, 4, 3))
    old = values((2, 4, 4), "complex64")
    whole = ((2 - 1j) * (a @ a.swapaxes(1, 2)) + 3j * old).astype("complex64")
    assert_same(matmul(a, a.swapaxes(1, 2), old.copy(), alpha=2 - 1j, beta=3j), whole)
    assert_same(syrk(a, old.copy(), alpha=2 - 1j, beta=3j, triangle=triangle), keep(whole - old) + old)
