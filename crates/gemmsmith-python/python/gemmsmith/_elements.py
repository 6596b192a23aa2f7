"""The types of elements, by NumPy's names, and how they combine."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ._native import BLOCK_FORMATS


class Properties(NamedTuple):
    size: int
    """In bytes."""
    sums: str
    """The type in which products of it are summed. A product may mix the types that share it."""


FLOATS = {
    "float16": Properties(2, "float32"),
    "bfloat16": Properties(2, "float32"),
    "float32": Properties(4, "float32"),
    "float64": Properties(8, "float64"),
    "complex64": Properties(8, "complex64"),
    "complex128": Properties(16, "complex128"),
}
FP8 = {"float8_e4m3fn": Properties(1, "float32"), "float8_e5m2": Properties(1, "float32")}
INTEGERS = {"int8": Properties(1, "int32"), "int32": Properties(4, "int32")}
RAW_BYTES = "uint8"
ELEMENTS = FLOATS | FP8 | INTEGERS | {RAW_BYTES: Properties(1, RAW_BYTES)}
"""What an array may hold."""
INPUTS = [*FLOATS, *FP8, "int8"]


class Block(NamedTuple):
    length: int
    """In weights."""
    size: int
    """In bytes."""
    alignment: int
    """What its address must be a multiple of."""


BLOCKS = {name: Block(length, size, alignment) for name, length, size, alignment in BLOCK_FORMATS}


@cache
def element_of(dtype: Any) -> str:
    """The name of a type that NumPy, PyTorch or JAX gives, or that is given by name."""
    name = str(dtype).removeprefix("torch.")
    if name not in ELEMENTS and not str(dtype).startswith("torch."):
        name = np.dtype(dtype).name
    if name not in ELEMENTS:
        raise unsupported(name)
    return name


def unsupported(name: str) -> TypeError:
    return TypeError(f"{name} cannot be multiplied: convert it to one of {', '.join(INPUTS)}")


def check_input(element: str) -> None:
    if element not in INPUTS and element not in BLOCKS:
        raise unsupported(element)


def is_complex(element: str) -> bool:
    return element.startswith("complex")


def real_part(element: str) -> str:
    return {"complex64": "float32", "complex128": "float64"}.get(element, element)


def promote(*elements: str) -> str:
    """The narrowest type of a result that holds every value of these. fp8 and blocks take that of what they meet."""
    if any(element in INTEGERS or element == RAW_BYTES for element in elements):
        if not all(element in INTEGERS for element in elements):
            raise TypeError(f"{' and '.join(dict.fromkeys(elements))} cannot be mixed: convert the integers")
        return "int32"
    floats = {element for element in elements if element in FLOATS} or {"float32"}
    if len(floats) == 1:
        return floats.pop()
    return np.result_type(*(FLOATS[element].sums for element in floats)).name


def summed_as(element: str, sums: str) -> str:
    """The element itself, if a product with these sums can take it; and else the type of the sums."""
    if element in BLOCKS and sums != "float32":
        raise TypeError(f"{element} cannot be multiplied in {sums}: use float16, bfloat16 or float32")
    return element if element in BLOCKS or ELEMENTS[element].sums == sums else sums


def check_holds(result: str, values: str) -> None:
    if is_complex(values) and not is_complex(result):
        raise TypeError(f"the result is complex, and cannot be stored as {result}")
    if result not in (["int32"] if values in INTEGERS else FLOATS):
        raise TypeError(f"the result is {values}, and cannot be stored as {result}")


def factor(name: str, value: complex) -> complex:
    if not isinstance(value, (int, float, complex, np.number)):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return complex(value)


def check_whole(name: str, value: complex) -> None:
    if not (value.real.is_integer() and -(2**31) <= value.real < 2**31):
        raise ValueError(f"{name} is {value.real}, but a product of integers needs an int32")
