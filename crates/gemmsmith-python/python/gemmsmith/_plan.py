"""Turns the layouts of a call into work for an engine. That is done once, and kept."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ._batch import Batch
from ._elements import ELEMENTS, check_holds, check_input, is_complex, promote, real_part, summed_as
from ._layout import Layout, Staging, as_matrices, conversion
from ._native import Conversion, Product
from ._scales import Scales, check_scalable, kind_of, spread, staging_of
from ._shapes import check_broadcasts, check_output, product_shape


class Request(NamedTuple):
    """All that a plan depends on."""

    a: Layout
    b: Layout
    bias: Layout | None
    scales: Scales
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
    stage_scales: tuple[Staging | None, Staging | None] = None, None
    scratch: Layout | None = None
    """Where the product goes, if it cannot go to the result."""
    load: Conversion | None = None
    """From the result to the scratch array."""
    add_bias: Conversion | None = None
    """Adds a bias that is no vector to where the product goes, and applies beta."""
    store: Conversion | None = None
    """From the scratch array to the result."""
    real_product: Staging | None = None
    """For real operands of a complex result: an array for their product, and the step that scales and adds that.

    As complex numbers, an Inf of theirs would meet the other's imaginary 0, and give NaN.
    """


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
    multiplied = sums if is_complex(a.element) or is_complex(b.element) else real_part(sums)
    check_scalable(request.scales, (a, b), multiplied)
    given = a, b
    a, stage_a = as_matrices(a, summed_as(a.element, multiplied))
    b, stage_b = as_matrices(b, summed_as(b.element, multiplied))
    out = as_stack(result)
    bias = request.bias and as_stack(request.bias)
    bias_kind, bias_vector = as_vector(bias) if bias and multiplied == sums else (None, None)
    addend = None if bias_vector else bias

    # The bias has the type that the product writes, and must not be rounded to reach it.
    written = summed_as(promote(out.element, (bias or out).element), sums)
    written = sums if addend and request.has_beta else written
    # An addend is written first, before the engine has looked for an overlap.
    may_overlap = request.out_overlaps or bool(addend and request.out)
    scratch = Layout.dense(written, out.shape) if may_overlap or written != out.element or not out.lines() else None

    scales = spread(request.scales, a, b, out.shape[:-2])
    c = (scratch or out) if multiplied == sums else Layout.dense(multiplied, out.shape)
    keeps_rows = bias_kind == "rowbias" or bool(request.triangle)
    # More columns would turn C round, which changes the bits of complex sums even where those must be invariant.
    keeps_columns = bias_kind == "colbias" or bool(request.triangle) or is_complex(multiplied)
    batch = Batch.of(a, b, c, scales, keeps_rows, keeps_columns)
    if batch.is_worth_expanding() and not any(scales):
        stage_a, stage_b = (
            Staging.of(layout.broadcast_to(c.shape[:-2] + layout.shape[-2:]), staged.element)
            for layout, staged in zip(given, (a, b), strict=True)
        )
        batch = Batch.of(stage_a.layout, stage_b.layout, c, scales, keeps_rows, keeps_columns)
    product = batch.product((kind_of(scales), bias_kind, request.activation, request.triangle))
    steps = Plan(result, product, False, stage_a, stage_b, scratch=scratch)
    steps.stage_scales = stage_scales(scales, batch, c)
    if multiplied != sums:
        steps.real_product = Staging(conversion(c, scratch or out, request.triangle), c)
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
    check_input(request.a.element)
    check_input(request.b.element)
    shape = product_shape(request.a, request.b)
    out = request.out
    promoted = promote(*(layout.element for layout in (request.a, request.b, request.bias) if layout))
    if request.bias:
        check_broadcasts("bias", request.bias, shape)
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
    if request.activation and is_complex(result.element):
        raise ValueError("an activation is not defined on complex values")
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
    inputs = "int8" if sums == "int32" else sums
    words = None, None, request.activation, request.triangle
    return Product((0, 0, 0), [inputs, inputs, sums], [(True, 1)] * 3, [], words)


def stage_scales(scales: Scales, batch: Batch, result: Layout) -> tuple[Staging | None, Staging | None]:
    kind = kind_of(scales)
    has_taken_rows = batch.c.shape != result.shape[-2:]

    def of(side: int, scale: Layout | None) -> Staging | None:
        is_one_set = batch.has_one(side) and not (side == 0 and kind == "rowscaled" and has_taken_rows)
        return scale and staging_of(scale, kind, result, is_one_set)

    return of(0, scales[0]), of(1, scales[1])
