"""Each library's arrays, as an engine sees them."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .._devices import Device
from .cuda import AnyDlpack, Cupy, Torch
from .host import MASKED, Host, engine_of
from .resident import Resident, engine_in_mode
from .space import Mode, Space, View

__all__ = ["Host", "Mode", "Resident", "Space", "View", "engine_of", "kind_of", "space_of", "space_of_weights"]


def space_of(arrays: list[Any], optional: list[Any], device: Device | str | int | None, mode: Mode) -> Space:
    """Where a call on these arrays runs."""
    given = arrays + [array for array in optional if array is not None]
    kind = kind_of(arrays[0].__class__)
    for array in given:
        if kind_of(array.__class__) is not kind:
            first, other = (f"{type(each).__module__}.{type(each).__name__}" for each in (arrays[0], array))
            raise TypeError(f"the arrays must come from one library, but one is a {first} and another a {other}")
    if kind is Host:
        return Host(engine_of(device, mode))
    check_no_device(device)
    return kind(given, mode)


def space_of_weights(
    weights: Any, others: list[Any], device: Device | str | int | None, mode: Mode
) -> tuple[Host, Resident]:
    """Where a call runs whose weights lie on a device and whose other arrays are NumPy's; and those weights' bytes."""
    check_no_device(device)
    for array in others:
        if array is not None and kind_of(array.__class__) is not Host:
            raise TypeError(f"these weights take only NumPy's arrays, and one is a {type(array).__name__}")
    if isinstance(weights, Resident):
        return Host(engine_in_mode(weights.engine, mode)), weights
    # The call runs on the engine's own queue, which must see the weights complete.
    kind = kind_of(weights.__class__)
    if kind is Torch or kind is Cupy:
        kind = AnyDlpack
    elif kind is not AnyDlpack:
        weights.finish()
    home = kind([weights], mode)
    return Host(home.engine), Resident(home.engine, home.view(weights))


def check_no_device(device: Device | str | int | None) -> None:
    if device is not None:
        raise ValueError("device= is for NumPy arrays: others are multiplied where they lie")


@cache
def kind_of(array_type: type) -> Callable[..., Space]:
    """A library that is not imported has made no arrays, so none is imported here."""

    def is_a(module: str, name: str) -> bool:
        return module in sys.modules and issubclass(array_type, getattr(sys.modules[module], name))

    if is_a("numpy.ma", "MaskedArray") or is_a("torch.masked", "MaskedTensor"):
        raise TypeError(MASKED)
    if issubclass(array_type, (np.ndarray, np.generic, list, tuple)):
        return Host
    if is_a("pyopencl.array", "Array"):
        from .opencl import OpenCl

        return OpenCl
    if is_a("torch", "Tensor"):
        return Torch
    if is_a("cupy", "ndarray"):
        return Cupy
    if hasattr(array_type, "__dlpack__") and hasattr(array_type, "__array_namespace__"):
        return AnyDlpack
    raise TypeError(f"expected an array of NumPy, PyOpenCL, PyTorch, CuPy or JAX, not {array_type.__name__}")
