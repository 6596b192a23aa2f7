"""Turns the layouts of a call into work for an engine. That is done once, and kept."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ._elements import ELEMENTS, check_holds, is_complex, promote, summed_as
from ._layout import Dimension, Layout, Staging, as_matrices, conversion, dimensions, merged
from ._native import Conversion, Product
from ._shapes import check_bias, check_output, product_shape


class Request(NamedTuple):
    """All that a plan depends on."""

    a: Layout
    b: Layout
    bias: Layout | None
    out: Layout | None
    element: str | None
    """The type that is asked of the result."""
    activation: str | None
    triangle: str | None
    has_beta: bool
    has_complex_factors: bool
    out_overlaps: bool = False


@dataclass
class Plan:
    """The steps of a call, in order. Most calls have only the product."""

    result: Layout
    product: Product
    is_empty: bool = False
    stage_a: Staging | None = None
    stage_b: Staging | None = None
    stage_bias: Staging | None = None
    scratch: Layout | None = None
    """Where the product goes, if it cannot go to the result."""
    load: Conversion | None = None
    """From the result to the scratch array."""
    add_bias: Conversion | None = None
    """Adds a bias that is no vector to where the product goes, and applies beta."""
    store: Conversion | None = None
    """From the scratch array to the result."""


@lru_cache(maxsize=1024)
def plan(request: Request) -> Plan:
    result, sums = result_of(request)
    if result.size == 0:
        return Plan(result, nothing(request, sums), is_empty=True)

    def as_stack(layout: Layout) -> Layout:
        """Gives back the dimensions that vectors take from the result."""
        layout = layout.broadcast_to(result.shape)
        layout = layout.with_axis(-1) if len(request.b.shape) == 1 else layout
        return layout.with_axis(-2) if len(request.a.shape) == 1 else layout

    a = request.a.with_axis(-2) if len(request.a.shape) == 1 else request.a
    b = request.b.with_axis(-1) if len(request.b.shape) == 1 else request.b
    a, stage_a = as_matrices(a, summed_as(a.element, sums))
    b, stage_b = as_matrices(b, summed_as(b.element, sums))
    out, bias = as_stack(result), request.bias and as_stack(request.bias)
    bias_kind, bias_vector = as_vector(bias) if bias else (None, None)
    addend = None if bias_vector else bias

    # The bias has the type that the product writes, and must not be rounded to reach it.
    written = summed_as(promote(out.element, (bias or out).element), sums)
    written = sums if addend and request.has_beta else written
    # An addend is written first, before the engine has looked for an overlap.
    may_overlap = request.out_overlaps or bool(addend and request.out)
    scratch = Layout.dense(written, out.shape) if may_overlap or written != out.element or not out.lines() else None

    steps = Plan(result, product(request, a, b, scratch or out, bias_kind), False, stage_a, stage_b, scratch=scratch)
    if bias_vector and bias_vector != Layout.dense(written, bias_vector.shape):
        steps.stage_bias = Staging.of(bias_vector, written)
    if addend:
        steps.add_bias = conversion(addend, scratch or out)
    if scratch:
        steps.load = conversion(out, scratch) if request.has_beta or request.triangle else None
        steps.store = conversion(scratch, out)
    return steps


def result_of(request: Request) -> tuple[Layout, str]:
    """Checks the request, and gives the layout of the result and the type of the sums."""
    shape, out = product_shape(request.a, request.b), request.out
    promoted = promote(*(layout.element for layout in (request.a, request.b, request.bias) if layout))
    if request.bias:
        check_bias(request.bias, shape)
    if out:
        check_output(out, shape)
        if request.element not in (None, out.element):
            raise TypeError(f"out_dtype is {request.element}, but out holds {out.element}")
    elif request.has_beta:
        raise ValueError("beta multiplies out, and there is none")
    result = out or Layout.dense(request.element or promoted, shape)
    check_holds(result.element, promoted)
    if request.has_complex_factors and not is_complex(result.element):
        raise TypeError(f"alpha and beta must be real for a result of {result.element}")
    return result, ELEMENTS[promote(promoted, result.element)].sums


def as_vector(bias: Layout) -> tuple[str, Layout] | tuple[None, None]:
    """The engine's name for a bias that changes along one side of the result only, and its values."""
    *stack, down, across = bias.strides
    if any(stack) or (down and across):
        return None, None
    kind, side = ("rowbias", -2) if down else ("colbias", -1)
    return kind, Layout(bias.element, (bias.shape[side],), (bias.strides[side],))


def nothing(request: Request, sums: str) -> Product:
    """A product with no elements, which still checks the request's words."""
    return Product((0, 0, 0), [sums] * 3, [(True, 1)] * 3, [], None, request.activation, request.triangle)


def product(request: Request, a: Layout, b: Layout, c: Layout, bias: str | None) -> Product:
    stack = c.shape[:-2]
    stacks = [Layout(layout.element, layout.shape[:-2], layout.strides[:-2]) for layout in (a, b, c)]
    batch = merged(dimensions(*(layout.broadcast_to(stack) for layout in stacks)))
    a, b, c = (Layout(layout.element, layout.shape[-2:], layout.strides[-2:]) for layout in (a, b, c))
    if batch and bias != "rowbias" and not request.triangle and (taller := as_rows(batch[-1], a, c)):
        (a, c), batch = taller, batch[:-1]
    operands = a, b, c
    lines = [lines for layout in operands if (lines := layout.lines())]
    elements = [layout.element for layout in operands]
    return Product((*c.shape, a.shape[1]), elements, lines, batch, bias, request.activation, request.triangle)


def as_rows(dimension: Dimension, a: Layout, c: Layout) -> tuple[Layout, Layout] | None:
    """Makes a dimension of the batch more rows of A and C, if its products share B. One tall product is faster."""
    rows = merged([dimension, (c.shape[0], (a.strides[0], 0, c.strides[0]))])
    count, (a_down, b_stride, c_down) = rows[0]
    a = Layout(a.element, (count, a.shape[1]), (a_down, a.strides[1]))
    c = Layout(c.element, (count, c.shape[1]), (c_down, c.strides[1]))
    return (a, c) if len(rows) == 1 and b_stride == 0 and a.lines() and c.lines() else None
