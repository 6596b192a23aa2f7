"""`syrk` and `trsm`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gemmsmith
from helpers import assert_same, strided, to_device, to_host, values

TRIANGLES = {"lower": np.tril, "upper": np.triu}
STACKS = st.sampled_from([(), (), (2,), (2, 3)])


@settings(max_examples=40)
@given(data=st.data(), stack=STACKS, depth=st.integers(0, 3), triangle=st.sampled_from(list(TRIANGLES)))
def test_syrk_writes_one_triangle(queue, data, stack, depth, triangle):
    a = data.draw(strided((*stack, 4, depth), "float32"))
    out = data.draw(strided((*stack, 4, 4), "float32", may_repeat=False))
    whole = a @ a.swapaxes(-1, -2)
    keep = TRIANGLES[triangle]
    assert_same(gemmsmith.syrk(a, triangle=triangle), keep(whole))
    updated = gemmsmith.syrk(to_device(queue, a), to_device(queue, out), alpha=2, beta=3, triangle=triangle)
    assert_same(to_host(updated), keep(2 * whole + 2 * out) + out)


@settings(max_examples=60)
@given(
    data=st.data(),
    stack=STACKS,
    others=st.sampled_from([(), (0,), (3,)]),
    is_left=st.booleans(),
    triangle=st.sampled_from(list(TRIANGLES)),
)
def test_trsm_undoes_a_product(queue, data, stack, others, is_left, triangle):
    a = data.draw(strided((*stack, 4, 4), "float32"))
    b = data.draw(strided((4, *others) if is_left else (*others, 4), "float32"))
    options = {"alpha": 2, "side": "left" if is_left else "right", "triangle": triangle, "unit_diagonal": True}
    x = gemmsmith.trsm(a, b, **options)
    assert_same(to_host(gemmsmith.trsm(to_device(queue, a), to_device(queue, b), **options)), x)

    used = np.where(np.eye(4), 1, TRIANGLES[triangle](a))
    if not others:
        x, b = (np.expand_dims(vector, -1 if is_left else -2) for vector in (x, b))
    assert_same(used @ x if is_left else x @ used, np.broadcast_to(2 * b, x.shape))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_trsm_in_place_reads_one_triangle(queue, dtype):
    lower = np.tril(values((150, 150), dtype)) + 256 * np.eye(150, dtype=dtype)
    x = values((150, 7), dtype)
    b = to_device(queue, lower @ x)
    gemmsmith.trsm(to_device(queue, lower + np.triu(np.full_like(lower, np.nan), 1)), b, out=b)
    np.testing.assert_allclose(to_host(b), x, atol=1e-5)
