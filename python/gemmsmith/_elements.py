"""The types of elements, by NumPy's names, and how they combine."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np


class Properties(NamedTuple):
    size: int
    """In bytes."""
    sums: str
    """The type in which products of it are summed. A product may mix the types that share it."""


ELEMENTS = {
    "float16": Properties(2, "float32"),
    "bfloat16": Properties(2, "float32"),
    "float32": Properties(4, "float32"),
    "float64": Properties(8, "float64"),
    "complex64": Properties(8, "complex64"),
    "complex128": Properties(16, "complex128"),
}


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
    return TypeError(f"{name} cannot be multiplied: convert it to one of {', '.join(ELEMENTS)}")


def is_complex(element: str) -> bool:
    return element.startswith("complex")


def promote(*elements: str) -> str:
    """The narrowest type that holds every value of these."""
    if len(set(elements)) == 1:
        return elements[0]
    return np.result_type(*(ELEMENTS[element].sums for element in elements)).name


def summed_as(element: str, sums: str) -> str:
    """The element itself, if a product with these sums can take it; and else the type of the sums."""
    return element if ELEMENTS[element].sums == sums else sums


def check_holds(result: str, values: str) -> None:
    if is_complex(values) and not is_complex(result):
        raise TypeError(f"the result is complex, and cannot be stored as {result}")


def factor(name: str, value: complex) -> complex:
    if not isinstance(value, (int, float, complex, np.number)):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return complex(value)
