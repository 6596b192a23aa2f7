"""Weights in GGUF's blocks."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Generic, TypeVar

from ._elements import BLOCKS, RAW_BYTES
from ._layout import Layout
from ._spaces import Space, View

Array = TypeVar("Array")


@dataclass(frozen=True, eq=False)
class Quantized(Generic[Array]):
    """A matrix of weights, or a stack of them, as GGUF stores it. Blocks run along the rows, and sums must too.

    So a product is `matmul(weights, x)`, or `matmul(x, weights.T)`.

    Attributes:
        data: An array of uint8, with the bytes of a row along its last axis, as the `gguf` package gives it.
        format: "q4_0" or "q8_0", in either letter case.
    """

    data: Array
    format: str
    is_transposed: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.format, str) or self.format.lower() not in BLOCKS:
            raise ValueError(f"format must be one of {', '.join(BLOCKS)}, not {self.format!r}")

    @property
    def T(self) -> "Quantized[Array]":  # noqa: N802
        """The transpose of each matrix, in the same memory."""
        return replace(self, is_transposed=not self.is_transposed)


def view_of_weights(space: Space, operand: Quantized[Any], is_left: bool) -> View:
    """As a factor of a product. It counts weights, and not bytes."""
    if operand.is_transposed == is_left:
        raise ValueError("sums must run along the blocks: use matmul(weights, x), or matmul(x, weights.T)")
    element = operand.format.lower()
    raw = space.view(operand.data)
    layout = layout_of(raw.layout, element)
    (buffer, first_byte) = raw.start
    first_block, stray_bytes = divmod(first_byte, BLOCKS[element].size)
    if stray_bytes:
        raise ValueError(f"{element} must start a whole number of blocks into its buffer, not at byte {first_byte}")
    return View(layout if is_left else layout.transposed(), (buffer, first_block * BLOCKS[element].length), raw.owner)


@lru_cache(maxsize=1024)
def layout_of(raw: Layout, element: str) -> Layout:
    length, size = BLOCKS[element]
    if raw.element != RAW_BYTES:
        raise TypeError(f"the data of {element} must be {RAW_BYTES}, not {raw.element}")
    if len(raw.shape) < 2 or raw.shape[-1] % size:
        raise ValueError(f"the data of {element} has shape {raw.shape}, but needs rows of whole blocks of {size} bytes")
    *outer, last = raw.strides
    if raw.size and (last != 1 or any(stride % size for stride in outer) or not raw.lines()):
        raise ValueError(f"the data of {element} has strides {raw.strides}: make a contiguous copy")
    shape = (*raw.shape[:-1], raw.shape[-1] // size * length)
    return Layout.of(element, shape, (*(stride // size * length for stride in outer), 1))
