"""The scales of fp8 operands, in the order in which an engine reads them."""

from math import prod

from ._elements import FLOATS, FP8, is_complex
from ._layout import Layout, Shape, Staging, conversion
from ._shapes import check_broadcasts

Scales = tuple[Layout | None, Layout | None]
"""Those of a, and of b."""


def check_scalable(scales: Scales, operands: tuple[Layout, Layout], sums: str) -> None:
    if sums != "float32" and any(
        scale and operand.element in FP8 for scale, operand in zip(scales, operands, strict=True)
    ):
        raise TypeError(f"fp8 with scales cannot be multiplied in {sums}: use float16, bfloat16 or float32")


def spread(scales: Scales, a: Layout, b: Layout, stack: Shape) -> Scales:
    """Checks them, and gives each a value for every row of a, or every column of b, in the whole stack."""

    def of(name: str, scale: Layout | None, operand: Layout, shape: Shape) -> Layout | None:
        if operand.element not in FP8:
            if scale:
                raise TypeError(f"{name} is {operand.element}, and only fp8 has scales: give None for it")
            return None
        if scale is None:
            raise ValueError(f"{name} is fp8, and its scale is missing")
        if scale.element not in FLOATS or is_complex(scale.element):
            raise TypeError(f"the scale of {name} must be real floating point, not {scale.element}")
        check_broadcasts(f"the scale of {name}", scale, operand.shape[:-2] + shape)
        return scale.broadcast_to(stack + shape)

    if not any(scales):
        return scales
    return of("a", scales[0], a, (a.shape[-2], 1)), of("b", scales[1], b, (1, b.shape[-1]))


def kind_of(scales: Scales) -> str | None:
    """The engine's name for them."""
    if not any(scales):
        return None
    return "rowscaled" if any(scale and any(scale.strides) for scale in scales) else "scaled"


def varies_in_stack(scale: Layout | None) -> bool:
    return bool(scale and any(scale.strides[:-2]))


def staging_of(scale: Layout, kind: str | None, result: Layout, is_one_set: bool) -> Staging | None:
    """The copy that makes them dense float32, if they are not. A batch runs in the order of the result's memory."""
    stack = (1,) * len(scale.shape[:-2]) if is_one_set else scale.shape[:-2]
    per_matrix = scale.shape[-2:] if kind == "rowscaled" else (1, 1)
    source = Layout.of(scale.element, stack + per_matrix, scale.strides)
    strides = [0] * len(stack)
    step = prod(per_matrix)
    for axis in sorted(range(len(stack)), key=lambda axis: result.strides[axis]):
        strides[axis] = step
        step = step * stack[axis]
    target = Layout.of("float32", source.shape, (*strides, 1, 1))
    return None if source == target else Staging(conversion(source, target), Layout.dense("float32", target.shape))
