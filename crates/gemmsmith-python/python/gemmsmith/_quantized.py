"""Weights in GGUF's blocks."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cache, cached_property, lru_cache
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from ._devices import Device
from ._elements import BLOCKS, RAW_BYTES
from ._layout import Layout, Shape
from ._spaces import Host, Resident, Space, View, engine_of, kind_of

Array = TypeVar("Array")
WHOLE = slice(None)


@dataclass(frozen=True, eq=False)
class Quantized(Generic[Array]):
    """A matrix of weights, or a stack of them, as GGUF stores it. Blocks run along the rows, and sums must too.

    So a product is `weights @ x`, or `x @ weights.T`. `weights[first:end]` is some of its rows, in the same memory.

    Attributes:
        data: An array of uint8, with the bytes of a row along its last axis, such as a `GGUFReader`'s `tensor.data`.
        format: Its `tensor.tensor_type`; or a name such as "q4_k", in either letter case.
    """

    data: Array
    format: str | Enum
    is_transposed: bool = field(default=False, kw_only=True)
    element: str = field(init=False, repr=False)
    """The name of its format, in lower case."""

    # This makes NumPy and CuPy leave `array @ weights` to `__rmatmul__`.
    __array_ufunc__: ClassVar[None] = None

    def __post_init__(self) -> None:
        name = self.format.name if isinstance(self.format, Enum) else self.format
        if not isinstance(name, str) or name.lower() not in BLOCKS:
            raise ValueError(f"format must be one of {', '.join(BLOCKS)}, not {name!r}")
        object.__setattr__(self, "element", name.lower())

    @property
    def shape(self) -> Shape:
        """In weights, and not in bytes."""
        *stack, rows, columns = shape_of(tuple(self.data.shape), self.element)  # type: ignore[attr-defined]
        return (*stack, columns, rows) if self.is_transposed else (*stack, rows, columns)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @cached_property
    def T(self) -> "Quantized[Array]":  # noqa: N802
        """The transpose of each matrix, in the same memory."""
        return Quantized(self.data, self.format, is_transposed=not self.is_transposed)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> "Quantized[Array]":
        """Some rows of each matrix, or some matrices of a stack."""
        entries = list(key) if isinstance(key, tuple) else [key]
        at = next((place for place, entry in enumerate(entries) if entry is Ellipsis), len(entries))
        entries[at : at + 1] = [WHOLE] * (self.ndim - len(entries) + (at < len(entries)))
        if len(entries) != self.ndim:
            raise IndexError(f"weights of shape {self.shape} have no {len(entries)} axes")
        *stack, rows, along = [*entries[:-2], entries[-1], entries[-2]] if self.is_transposed else entries
        if not isinstance(rows, slice) or not isinstance(along, slice) or along != WHOLE:
            raise IndexError("weights in blocks take a slice of whole rows, such as weights[2:3] or weights.T[:, 2:3]")
        return replace(self, data=self.data[(*stack, rows, along)])  # type: ignore[index]

    def __matmul__(self, other: Any) -> Any:
        return matmul_function()(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return matmul_function()(other, self)

    @classmethod
    def __torch_function__(cls, function: Any, _types: Any, operands: Any = (), options: Any = None) -> Any:
        """Takes `tensor @ weights` at once. PyTorch would otherwise try it, and fail, before it calls `__rmatmul__`."""
        is_product = function.__name__ in ("matmul", "__matmul__") and not options
        return matmul_function()(*operands) if is_product else NotImplemented

    def to_device(self, device: Device | str | int | None = None) -> "Quantized[Any]":
        """A copy of NumPy's weights that stays on a device. Products of it take NumPy's arrays, and run there."""
        library: type = type(self.data)
        if library is Resident or kind_of(library) is not Host:
            raise TypeError("these weights lie on a device already")
        space = Host(engine_of(device, ("standard", False)))
        raw = space.uploaded(np.ascontiguousarray(self.data))
        layout_of(raw.layout, self.element)
        space.engine.finish()
        return Quantized(Resident(space.engine, raw), self.format, is_transposed=self.is_transposed)


@cache
def matmul_function() -> Callable[[Any, Any], Any]:
    """`matmul`, imported late because its module imports this one."""
    from ._matmul import matmul

    return matmul


def view_of_weights(space: Space, operand: Quantized[Any], data: Any, is_left: bool) -> View:
    """As a factor of a product, whose bytes are `data`. It counts weights, and not bytes."""
    if operand.is_transposed == is_left:
        raise ValueError("sums must run along the blocks: use matmul(weights, x), or matmul(x, weights.T)")
    element = operand.element
    length, size, _ = block = BLOCKS[element]
    raw = space.view_of_blocks(data, block)
    layout = layout_of(raw.layout, element, not is_left)
    (buffer, first_byte) = raw.start
    first_block, stray_bytes = divmod(first_byte, size)
    if stray_bytes:
        raise ValueError(f"{element} must start a whole number of blocks into its buffer, not at byte {first_byte}")
    return View(layout, (buffer, first_block * length), raw.owner)


def shape_of(raw: Shape, element: str) -> Shape:
    length, size, _ = BLOCKS[element]
    if len(raw) < 2 or raw[-1] % size:
        raise ValueError(f"the data of {element} has shape {raw}, but needs rows of whole blocks of {size} bytes")
    return (*raw[:-1], raw[-1] // size * length)


@lru_cache(maxsize=1024)
def layout_of(raw: Layout, element: str, is_transposed: bool = False) -> Layout:
    length, size, _ = BLOCKS[element]
    if raw.element != RAW_BYTES:
        raise TypeError(f"the data of {element} must be {RAW_BYTES}, not {raw.element}")
    shape = shape_of(raw.shape, element)
    if not lies_in_blocks(raw, size):
        raise ValueError(f"the data of {element} has strides {raw.strides}: make a contiguous copy")
    layout = Layout.of(element, shape, (*(stride // size * length for stride in raw.strides[:-1]), 1))
    return layout.transposed() if is_transposed else layout


def lies_in_blocks(raw: Layout, size: int) -> bool:
    *outer, last = raw.strides
    return not raw.size or (last == 1 and not any(stride % size for stride in outer) and bool(raw.lines()))
