"""NumPy's arrays. A device that shares the host's memory uses them where they lie, and any other gets copies."""

import os
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._devices import Device
from .._elements import ELEMENTS, Block, element_of
from .._layout import Layout, Shape
from .._native import Buffer, Engine
from .resident import Resident
from .space import Mode, Space, View, open_engine

MASKED = "masked arrays cannot be used, since their hidden values would count: fill those in first"


class Extent(NamedTuple):
    """The memory that an array spans."""

    layout: Layout
    before: int
    """The elements that lie before its first, along negative strides."""
    size: int
    """In bytes."""


class Loan(NamedTuple):
    """Memory of the host's that the device is using."""

    buffer: Buffer
    start: int
    end: int
    array: Any
    """What keeps the memory alive."""


class Host(Space):
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.queue, self.most_borrowed = properties_of(engine)
        self.loans: list[Loan] = []

    def view(self, array: Any) -> View:
        if isinstance(array, (list, tuple)) and holds_masked_array(array):
            raise TypeError(MASKED)
        array = np.asarray(array)
        return self.borrowed(array, False) or self.uploaded(array)

    def view_of_blocks(self, data: Any, block: Block) -> View:
        if isinstance(data, Resident):
            return data.view
        array = np.asarray(data)
        # A copy closes the gaps between rows, and puts them in order.
        has_even_rows = all(stride >= 0 and stride % block.size == 0 for stride in array.strides[:-1])
        in_place = self.borrowed(array, False, block.alignment) if has_even_rows else None
        return in_place or self.uploaded(array)

    def output(self, array: Any, is_read: bool) -> View:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"out must be an array, not {type(array).__name__}")
        flags = array.flags
        if not flags.writeable:
            raise ValueError("out is read-only")
        # A driver may write all of a buffer back, so it must have no gaps that belong to others.
        in_place = self.borrowed(array, True) if flags.forc else None
        if in_place:
            return in_place
        layout = Layout.dense(element_of(array.dtype), array.shape)
        return self.on_device(layout, np.asarray(array, layout.element, order="C") if is_read else None)

    def allocate(self, layout: Layout) -> View:
        in_place = self.borrowed(np.empty(layout.shape, layout.element), True) if self.most_borrowed else None
        return in_place or self.on_device(layout, None)

    def borrowed(self, array: Any, is_written: bool, alignment: int = 1) -> View | None:
        """The array where it lies; None if the device cannot use it there."""
        extent = self.most_borrowed and extent_of(array.dtype, array.shape, array.strides)
        if not extent or extent.size > self.most_borrowed:
            return None
        start = array.ctypes.data - extent.before * array.itemsize
        end = start + extent.size
        if start % max(alignment, array.itemsize):
            return None
        # OpenCL leaves buffers that overlap undefined. Two inputs, such as an array and its transpose, can share one.
        for loan in self.loans:
            if start < loan.end and loan.start < end:
                can_share = start == loan.start and end <= loan.end and not is_written
                return View(extent.layout, (loan.buffer.handle, extent.before), loan) if can_share else None
        loan = Loan(self.engine.borrow(extent.size, start, is_written), start, end, array)
        self.loans.append(loan)
        return View(extent.layout, (loan.buffer.handle, extent.before), loan)

    def uploaded(self, array: Any) -> View:
        """Sends each value once, and in the order in which it lies, so that a transposed array is not rearranged."""
        distinct, order, layout = copy_of(array.dtype, array.shape, array.strides)
        return self.on_device(layout, np.asarray(array[distinct].transpose(order), layout.element, order="C"))

    def on_device(self, layout: Layout, dense: Any) -> View:
        """A buffer of the device's own, with the values of a dense array if one is given."""
        if dense is None:
            buffer = self.engine.allocate(layout.size * ELEMENTS[layout.element].size)
        else:
            buffer = self.engine.allocate(dense.nbytes, dense.ctypes.data)
        return View(layout, (buffer.handle, 0), buffer)

    def zeros(self, element: str, shape: Shape) -> Any:
        return np.zeros(shape, element)

    def deliver(self, result: View, out: Any) -> Any:
        if isinstance(result.owner, Loan):
            buffer, start, end, values = result.owner
            self.engine.read(buffer, end - start, start)
        else:
            # Where `out` overlaps an input that is on loan, nothing reads that once the queue has come to this.
            is_dense = out is not None and out.flags.c_contiguous and out.dtype.isnative
            values = out if is_dense else np.empty(result.layout.shape, result.layout.element)
            self.engine.read(result.owner, values.nbytes, values.ctypes.data)
        if out is None:
            return values if values.ndim else values[()]
        if values is not out:
            out[...] = values
        return out

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type and self.loans:
            self.engine.finish()


def engine_of(device: Device | str | int | None, mode: Mode) -> Engine:
    if device is None:
        device = os.environ.get("GEMMSMITH_DEVICE", "")
    if not isinstance(device, (Device, str, int)):
        raise TypeError(f"device must be a Device, a string or an index, not {type(device).__name__}")
    return open_engine(device.id if isinstance(device, Device) else str(device), mode)


@lru_cache(maxsize=16)
def properties_of(engine: Engine) -> tuple[int, int]:
    return engine.queue, engine.most_borrowed


@lru_cache(maxsize=1024)
def extent_of(dtype: Any, shape: Shape, strides: Shape) -> Extent | None:
    """None if it is empty, or kernels could not read its elements."""
    element = element_of(dtype)
    if not dtype.isnative or not all(shape) or any(stride % dtype.itemsize for stride in strides):
        return None
    layout = Layout.of(element, shape, (stride // dtype.itemsize for stride in strides))
    reaches = [(size - 1) * stride for size, stride in zip(shape, layout.strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    return Extent(layout, before, (sum(map(abs, reaches)) + 1) * dtype.itemsize)


@lru_cache(maxsize=1024)
def copy_of(dtype: Any, shape: Shape, strides: Shape) -> tuple[tuple[Any, ...], list[int], Layout]:
    """The index of an array's distinct values, the order of its axes in memory, and the layout of their dense copy."""
    distinct = (*(slice(None if stride else 1) for stride in strides), ...)
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
    sizes = tuple(size if stride else min(size, 1) for size, stride in zip(shape, strides, strict=True))
    return distinct, order, Layout.in_order(element_of(dtype), sizes, order).broadcast_to(shape)


def holds_masked_array(nested: Any) -> bool:
    if isinstance(nested, (list, tuple)):
        return any(map(holds_masked_array, nested))
    return isinstance(nested, np.ma.MaskedArray)
