"""NumPy's arrays, which are copied to a device and back."""

import os
from typing import Any

import numpy as np

from .._devices import Device
from .._elements import ELEMENTS, element_of
from .._layout import Layout, Shape
from .space import Space, View, open_engine

MASKED = "masked arrays cannot be used, since their hidden values would count: fill those in first"


class Host(Space):
    def __init__(self, device: Any, accuracy: str) -> None:
        if device is None:
            device = os.environ.get("GEMMSMITH_DEVICE", "")
        if not isinstance(device, (Device, str, int)):
            raise TypeError(f"device must be a Device, a string or an index, not {type(device).__name__}")
        self.engine = open_engine(device.id if isinstance(device, Device) else str(device), accuracy)
        self.queue = self.engine.queue

    def view(self, array: Any) -> View:
        """Sends each value once, and in the order in which it lies, so that a transposed array is not rearranged."""
        if isinstance(array, (list, tuple)) and holds_masked_array(array):
            raise TypeError(MASKED)
        array = np.asarray(array)
        element = element_of(array.dtype)
        distinct = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
        order = np.argsort([-abs(stride) for stride in array.strides], kind="stable")
        dense = np.asarray(distinct.transpose(order), dtype=element, order="C")
        strides = Layout.dense(element, dense.shape).strides
        return self.upload(dense, Layout.of(element, array.shape, (strides[axis] for axis in np.argsort(order))))

    def output(self, array: Any, is_read: bool) -> View:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"out must be an array, not {type(array).__name__}")
        if not array.flags.writeable:
            raise ValueError("out is read-only")
        layout = Layout.dense(element_of(array.dtype), array.shape)
        return self.upload(np.asarray(array, layout.element, order="C"), layout) if is_read else self.allocate(layout)

    def upload(self, dense: Any, layout: Layout) -> View:
        buffer = self.engine.allocate(dense.nbytes, dense.ctypes.data)
        return View(layout, (buffer.handle, 0), buffer)

    def allocate(self, layout: Layout) -> View:
        buffer = self.engine.allocate(layout.size * ELEMENTS[layout.element].size)
        return View(layout, (buffer.handle, 0), buffer)

    def zeros(self, element: str, shape: Shape) -> Any:
        return np.zeros(shape, element)

    def deliver(self, result: View, out: Any) -> Any:
        is_dense = out is not None and out.flags.c_contiguous and out.dtype.isnative
        values = out if is_dense else np.empty(result.layout.shape, result.layout.element)
        self.engine.read(result.owner, values.nbytes, values.ctypes.data)
        if out is None:
            return values if values.ndim else values[()]
        if not is_dense:
            out[...] = values
        return out


def holds_masked_array(nested: Any) -> bool:
    if isinstance(nested, (list, tuple)):
        return any(map(holds_masked_array, nested))
    return isinstance(nested, np.ma.MaskedArray)
