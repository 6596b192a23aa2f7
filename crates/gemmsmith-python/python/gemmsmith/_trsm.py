"""`trsm`."""

from typing import Literal

import numpy as np

from ._devices import Device
from ._elements import FLOATS, check_holds, factor, is_complex, promote, real_part
from ._layout import Layout, as_matrices, conversion
from ._matmul import Accuracy, Triangle
from ._native import Trsm
from ._quantized import Array
from ._shapes import check_output, stack_shape
from ._spaces import Space, View, space_of


def trsm(
    a: Array,
    b: Array,
    /,
    out: Array | None = None,
    *,
    alpha: complex = 1,
    side: Literal["left", "right"] = "left",
    triangle: Triangle = "lower",
    unit_diagonal: bool = False,
    accuracy: Accuracy = "standard",
    device: Device | str | int | None = None,
) -> Array:
    """Solves `a @ x = alpha * b` for x; or, on the right side, `x @ a = alpha * b`.

    Only one triangle of the square `a` counts, and with `unit_diagonal` its diagonal is taken as ones. A singular `a`
    gives Inf or NaN. `b` may be a vector, and stacks broadcast. The rest is as for `matmul`.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    space = space_of([a, b], [out], device, accuracy)
    alpha = factor("alpha", alpha)
    square = space.view(a)
    known = space.view(b)
    check_shapes(square.layout, known.layout, side)
    element = promote(square.layout.element, known.layout.element)
    if element not in FLOATS:
        raise TypeError(f"a system of {square.layout.element} cannot be solved: convert it to floating point")
    if alpha.imag and not is_complex(element):
        raise TypeError(f"alpha must be real for a result of {element}")
    shape = stack_shape(square.layout, known.layout) + known.layout.shape[-2:]
    target = None if out is None else space.output(out, is_read=False)
    if target:
        check_output(target.layout, shape)
        check_holds(target.layout.element, element)
        element = solved_as(element, target.layout.element)
    result = Layout.dense(element, shape)

    matrices, staging = as_matrices(square.layout, element)
    columns = result if len(known.layout.shape) > 1 else result.with_axis(-1 if side == "left" else -2)
    lines = matrices.lines()
    assert lines, "they were copied if they had none"
    solve = Trsm(columns.shape[-2:], element, lines, side, triangle, bool(unit_diagonal))
    unknown = space.allocate(result)
    if result.size:
        square = space.staged(square, staging)
        space.enqueue(conversion(known.layout, result), [known, unknown], unknown)
        solve_each(space, solve, square._replace(layout=matrices), unknown._replace(layout=columns), alpha)
        if target:
            space.enqueue(conversion(result, target.layout), [unknown, target], target)
    solved: Array = space.deliver(target or unknown, out)
    return solved


def solved_as(inputs: str, out: str) -> str:
    """The type of a solution that goes to `out`. It is as wide as that, and is rounded only on its way there."""
    return inputs if inputs == out else FLOATS[promote(inputs, real_part(out))].sums


def check_shapes(a: Layout, b: Layout, side: str) -> None:
    if len(a.shape) < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"a has shape {a.shape}, but must be square")
    if not b.shape or b.shape[-2:][0 if side == "left" else -1] != a.shape[-1]:
        raise ValueError(f"a has shape {a.shape}, and cannot stand on the {side} of a b of {b.shape}")


def solve_each(space: Space, solve: Trsm, a: View, x: View, alpha: complex) -> None:
    stack = x.layout.shape[:-2]
    a = a._replace(layout=a.layout.broadcast_to(stack + a.layout.shape[-2:]))
    for index in np.ndindex(stack):
        space.enqueue(solve, [a.at(index), x.at(index)], x, alpha)
