"""A plain product of NumPy's arrays on a device that shares their memory, in one native call.

A language model makes hundreds of small products for each token. The general way takes the interpreter longer than a
CPU takes for one of those.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ._devices import Device
from ._elements import BLOCKS
from ._layout import Layout, Shape
from ._native import Engine, Product
from ._plan import Plan, Request, plan
from ._quantized import Quantized, layout_of, lies_in_blocks
from ._spaces import Mode, Resident, engine_of
from ._spaces.host import extent_of
from ._spaces.resident import engine_in_mode

Form = tuple[Any, str | None, bool]
"""All of an operand but its place: an array's type, shape and strides, or else the layout of resident bytes; and the
format of its weights, and whether those are transposed."""


class Operand(NamedTuple):
    layout: Layout
    size: int
    """The bytes that it spans; 0 if it is resident."""
    alignment: int


class Shortcut(NamedTuple):
    product: Product
    a: Operand
    b: Operand
    shape: Shape
    dtype: Any


def multiply_directly(a: Any, b: Any, device: Device | str | int | None, mode: Mode) -> Any:
    """The product; or None, if it must go the general way, which also says what is wrong with it."""
    a_data, a_form = data_and_form(a)
    b_data, b_form = data_and_form(b)
    if a_form is None or b_form is None:
        return None
    resident = a_data if type(a_data) is Resident else b_data if type(b_data) is Resident else None
    if resident and device is not None:
        return None
    engine = engine_in_mode(resident.engine, mode) if resident else engine_of(device, mode)
    shortcut = shortcut_for(engine, a_form, b_form)
    if shortcut is None:
        return None

    product, of_a, of_b, shape, dtype = shortcut
    left = a_place, a_size, _ = place_of(a_data, of_a)
    right = b_place, b_size, _ = place_of(b_data, of_b)
    do_overlap = a_size and b_size and a_place < b_place + b_size and b_place < a_place + a_size
    if do_overlap or a_place % of_a.alignment or b_place % of_b.alignment:
        return None
    result = np.empty(shape, dtype)
    engine.multiply_in_place(product, (left, right, (result.ctypes.data, result.nbytes, 0)))
    return result if shape else result[()]


def data_and_form(operand: Any) -> tuple[Any, Form | None]:
    if type(operand) is np.ndarray:
        return operand, ((operand.dtype, operand.shape, operand.strides), None, False)
    if type(operand) is Quantized:
        data = operand.data
        if isinstance(data, np.ndarray) and type(data) in (np.ndarray, np.memmap):
            return data, ((data.dtype, data.shape, data.strides), operand.element, operand.is_transposed)
        if type(data) is Resident:
            return data, (data.view.layout, operand.element, operand.is_transposed)
    return operand, None


def place_of(data: Any, operand: Operand) -> tuple[int, int, int]:
    if operand.size:
        return data.ctypes.data, operand.size, 0
    handle, first_byte = data.view.start
    length, size, _ = BLOCKS[operand.layout.element]
    return handle, 0, first_byte // size * length


@lru_cache(maxsize=1024)
def shortcut_for(engine: Engine, a_form: Form, b_form: Form) -> Shortcut | None:
    a = operand_of(a_form, is_left=True)
    b = operand_of(b_form, is_left=False)
    if not (a and b and engine.most_borrowed):
        return None
    steps = plan(Request(a.layout, b.layout, None, (None, None), None, None, None, None, False, False))
    dtype = np.dtype(steps.result.element)
    fits = max(a.size, b.size, steps.result.size * dtype.itemsize) <= engine.most_borrowed
    is_one_product = steps == Plan(steps.result, steps.product)
    return Shortcut(steps.product, a, b, steps.result.shape, dtype) if fits and is_one_product else None


def operand_of(form: Form, is_left: bool) -> Operand | None:
    storage, element, is_transposed = form
    if isinstance(storage, Layout):
        operand = Operand(storage, 0, 1)
    else:
        extent = extent_of(*storage)
        if not extent or extent.before:
            return None
        operand = Operand(extent.layout, extent.size, BLOCKS[element].alignment if element else storage[0].itemsize)
    if element is None:
        return operand
    if is_transposed == is_left or len(operand.layout.shape) < 2:
        return None
    if not lies_in_blocks(operand.layout, BLOCKS[element].size):
        return None
    return operand._replace(layout=layout_of(operand.layout, element, is_transposed))
