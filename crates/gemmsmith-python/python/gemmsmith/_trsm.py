"""`trsm`."""

from functools import lru_cache
from itertools import pairwise
from math import prod
from typing import Literal, NamedTuple

from ._devices import Device
from ._elements import FLOATS, check_holds, factor, is_complex, promote, real_part
from ._layout import Layout, Staging, as_matrices, conversion
from ._matmul import Accuracy, Triangle
from ._native import Conversion, Trsm
from ._quantized import Array
from ._shapes import check_output, stack_shape
from ._spaces import Space, View, space_of

OTHER_TRIANGLE = {"lower": "upper", "upper": "lower"}
# Up to this order, a stack that shares its triangle stays a batch. One launch solves that in less time than it takes to
# copy the right-hand sides into one matrix.
LARGEST_BATCHED_ORDER = 64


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
    invariant: bool = False,
    device: Device | str | int | None = None,
) -> Array:
    """Solves `a @ x = alpha * b` for x; or, on the right side, `x @ a = alpha * b`.

    Only one triangle of the square `a` counts, and with `unit_diagonal` its diagonal is taken as ones. A singular `a`
    gives Inf or NaN. `b` may be a vector, and stacks broadcast into one batch. The rest is as for `matmul`.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    if triangle not in OTHER_TRIANGLE:
        raise ValueError(f"triangle must be 'lower' or 'upper', not {triangle!r}")
    space = space_of([a, b], [out], device, (accuracy, bool(invariant)))
    alpha = factor("alpha", alpha)
    square = space.view(a)
    known = space.view(b)
    target = None if out is None else space.output(out, is_read=False)
    steps = plan(square.layout, known.layout, target and target.layout, side, triangle, bool(unit_diagonal))
    if alpha.imag and not is_complex(steps.result.element):
        raise TypeError(f"alpha must be real for a result of {steps.result.element}")
    target = target or space.allocate(steps.result)
    with space:
        if steps.work:
            run(space, steps.work, square, known, target, alpha)
        solved: Array = space.deliver(target, out)
    return solved


class Work(NamedTuple):
    stage_a: Staging | None
    scratch: Layout | None
    """Where the solve takes place, if it cannot in the result."""
    load: Conversion
    """From b to there."""
    solve: Trsm
    store: Conversion | None
    """From the scratch array to the result."""


class Plan(NamedTuple):
    result: Layout
    work: Work | None
    """None if the result is empty."""


def run(space: Space, work: Work, square: View, known: View, target: View, alpha: complex) -> None:
    square = space.staged(square, work.stage_a)
    unknown = space.allocate(work.scratch) if work.scratch else target
    space.enqueue(work.load, [known, unknown], unknown)
    space.enqueue(work.solve, [square, unknown], unknown, alpha)
    if work.store:
        space.enqueue(work.store, [unknown, target], target)


@lru_cache(maxsize=1024)
def plan(a: Layout, b: Layout, out: Layout | None, side: str, triangle: str, is_unit: bool) -> Plan:
    check_shapes(a, b, side)
    element = promote(a.element, b.element)
    if element not in FLOATS:
        raise TypeError(f"a system of {a.element} cannot be solved: convert it to floating point")
    shape = stack_shape(a, b) + b.shape[-2:]
    if out:
        check_output(out, shape)
        check_holds(out.element, element)
        element = solved_as(element, out.element)
    result = out or Layout.dense(element, shape)
    if not result.size:
        return Plan(result, None)

    def on_left(layout: Layout) -> Layout:
        """The sides as columns. A solve on the right is that of the transposes on the left."""
        layout = layout.broadcast_to(shape)
        if len(b.shape) == 1:
            return layout.with_axis(-1)
        return layout if side == "left" else layout.transposed()

    matrices, stage_a = as_one_batch(a, element)
    if side == "right":
        matrices = matrices.transposed()
        triangle = OTHER_TRIANGLE[triangle]
    wanted = on_left(result)
    unknown, solve = arranged(matrices, wanted._replace(element=element), triangle, is_unit)
    # `out` may overlap the inputs, and must not hold a part of the work if the call fails.
    is_in_place = not out and unknown == wanted
    scratch = None if is_in_place else Layout.dense(element, (unknown.size,))
    store = None if is_in_place else conversion(unknown, wanted)
    return Plan(result, Work(stage_a, scratch, conversion(on_left(b), unknown), solve, store))


def as_one_batch(a: Layout, element: str) -> tuple[Layout, Staging | None]:
    """Like `as_matrices`, and the distinct matrices are evenly spaced in the order of the stack."""
    matrices, staging = as_matrices(a, element)
    ways = [(size, stride) for size, stride in zip(matrices.shape[:-2], matrices.strides, strict=False) if stride]
    if all(outer == size * inner for (_, outer), (size, inner) in pairwise(ways)):
        return matrices, staging
    staging = Staging.of(a.without_repeated_matrices(), element)
    return staging.layout.broadcast_to(a.shape), staging


def arranged(a: Layout, wanted: Layout, triangle: str, is_unit: bool) -> tuple[Layout, Trsm]:
    """A layout for the unknowns in which all that share a triangle are one matrix, and the batch that solves those."""
    *stack, order, sides = wanted.shape
    a = a.broadcast_to((*stack, order, order))
    stays_a_batch = order <= LARGEST_BATCHED_ORDER and not any(a.strides[:-2])
    batched = [axis for axis in range(len(stack)) if a.strides[axis] or stays_a_batch]
    folded = [axis for axis in range(len(stack)) if axis not in batched]
    down, across = len(stack), len(stack) + 1
    is_by_rows = sides > 1 and wanted.strides[across] < wanted.strides[down]
    axes = [*batched, down, *folded, across] if is_by_rows else [*batched, *folded, across, down]
    columns = sides * prod(stack[axis] for axis in folded)
    batch = prod(stack[axis] for axis in batched), (a.strides[batched[-1]] if batched else 0, order * columns)
    a_lines = a.lines()
    assert a_lines, "they were copied if they had none"
    lines = a_lines, (is_by_rows, columns if is_by_rows else order)
    solve = Trsm((order, columns), wanted.element, lines, batch, triangle, is_unit)
    return Layout.in_order(wanted.element, wanted.shape, axes), solve


def solved_as(inputs: str, out: str) -> str:
    """The type of a solution that goes to `out`. It is as wide as that, and is rounded only on its way there."""
    return inputs if inputs == out else FLOATS[promote(inputs, real_part(out))].sums


def check_shapes(a: Layout, b: Layout, side: str) -> None:
    if len(a.shape) < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"a has shape {a.shape}, but must be square")
    if not b.shape or b.shape[-2:][0 if side == "left" else -1] != a.shape[-1]:
        raise ValueError(f"a has shape {a.shape}, and cannot stand on the {side} of a b of {b.shape}")
