"""PyOpenCL's arrays. Each step waits for the events of its operands, and leaves its own on what it writes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pyopencl
import pyopencl.array

from .._elements import element_of
from .._layout import Layout, Shape
from .._native import Engine
from .space import Mode, Space, View, Work

# An engine or a pattern keeps its context alive, so only the latest are kept.
MOST_ENGINES = 16
MOST_PATTERNS = 64


class OpenCl(Space):
    def __init__(self, arrays: Sequence[Any], mode: Mode) -> None:
        for array in arrays:
            if array.queue is not None:
                self.model = array
                self.queue = array.queue.int_ptr
                self.engine = engine_of_queue(array.queue, mode)
                return
        raise ValueError("none of the arrays has a queue: give one with with_queue()")

    def view(self, array: Any) -> View:
        layout = layout_of(array.dtype, array.shape, array.strides)
        memory = array.base_data
        (first, stray_bytes) = divmod(array.offset, array.dtype.itemsize)
        if stray_bytes or first < 0:
            raise ValueError(f"an array of {layout.element} cannot start at byte {array.offset} of its buffer")
        if memory is not None and not isinstance(memory, pyopencl.MemoryObjectHolder):
            raise TypeError(f"the arrays must lie in buffers, and one is in a {type(memory).__name__}")
        return View(layout, (0 if memory is None else memory.int_ptr, first), array)

    def output(self, array: Any, is_read: bool) -> View:
        return self.view(array)

    def allocate(self, layout: Layout) -> View:
        # No allocator: a pool would hand a scratch array's memory on while an out-of-order queue still uses it.
        array: Any = pyopencl.array.empty_like(pattern_of(self.model.queue, layout.shape, layout.element))
        return View(layout, (array.base_data.int_ptr if array.size else 0, 0), array)

    def zeros(self, element: str, shape: Shape) -> Any:
        return pyopencl.array.zeros(self.model.queue, shape, element)

    def deliver(self, result: View, out: Any) -> Any:
        return result.owner

    def enqueue(self, work: Work, operands: list[View], written: View, alpha: complex = 1, beta: complex = 0) -> None:
        events = [event for operand in operands for event in operand.owner.events]
        starts = [operand.start for operand in operands]
        waits = [event.int_ptr for event in events]
        done = self.engine.enqueue(work, self.queue, starts, alpha, beta, waits)
        # It completes after those that it replaces. add_event would block once an array had a dozen.
        written.owner.events[:] = [pyopencl.Event.from_int_ptr(done, retain=False)]


@lru_cache(maxsize=1024)
def layout_of(dtype: Any, shape: Shape, strides: Shape) -> Layout:
    element = element_of(dtype)
    if not dtype.isnative:
        raise TypeError(f"an array of {dtype} is not in this machine's byte order")
    if any(stride % dtype.itemsize for stride in strides):
        raise ValueError(f"an array of {element} cannot have strides of {strides} bytes")
    return Layout.of(element, tuple(map(int, shape)), (int(stride) // dtype.itemsize for stride in strides))


@lru_cache(maxsize=MOST_PATTERNS)
def pattern_of(queue: pyopencl.CommandQueue, shape: Shape, element: str) -> Any:
    """An array with one byte behind it, for `empty_like`, which is twenty times as quick as the constructor."""
    byte = pyopencl.Buffer(queue.context, pyopencl.mem_flags.READ_WRITE, 1)
    return pyopencl.array.Array(queue, shape, element, data=byte)


@lru_cache(maxsize=MOST_ENGINES)
def engine_of_queue(queue: pyopencl.CommandQueue, mode: Mode) -> Engine:
    return engine_of_context(queue.context, queue.device, mode)


@lru_cache(maxsize=MOST_ENGINES)
def engine_of_context(context: pyopencl.Context, device: pyopencl.Device, mode: Mode) -> Engine:
    return Engine.in_context(context.int_ptr, device.int_ptr, mode)
