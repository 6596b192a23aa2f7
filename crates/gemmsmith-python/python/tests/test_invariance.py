"""Results that do not depend on the batch."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gemmsmith import matmul
from helpers import assert_same, to_device, to_host

RANDOM = np.random.default_rng(4)
TOKENS = RANDOM.standard_normal((48, 3001), "float32")
WEIGHTS = RANDOM.standard_normal((130, 3001), "float32")


def subsets(count):
    return st.lists(st.integers(0, count - 1), min_size=1, max_size=12)


@settings(max_examples=25)
@given(rows=subsets(48), columns=subsets(130), stack=st.integers(1, 3), is_on_device=st.booleans())
def test_any_rows_and_columns_have_the_bits_that_they_have_in_the_whole(queue, rows, columns, stack, is_on_device):
    whole = matmul(TOKENS, WEIGHTS.T, invariant=True)
    operands = np.stack([TOKENS[rows]] * stack), WEIGHTS[columns].T
    if is_on_device:
        found = to_host(matmul(*(to_device(queue, operand) for operand in operands), invariant=True))
    else:
        found = matmul(*operands, invariant=True)
    assert_same(found, np.stack([whole[np.ix_(rows, columns)]] * stack))


def test_one_row_has_other_bits_unless_invariance_is_asked_for():
    assert (matmul(TOKENS[0], WEIGHTS.T) != matmul(TOKENS, WEIGHTS.T)[0]).any()
    assert_same(matmul(TOKENS[0], WEIGHTS.T, invariant=True), matmul(TOKENS, WEIGHTS.T, invariant=True)[0])
