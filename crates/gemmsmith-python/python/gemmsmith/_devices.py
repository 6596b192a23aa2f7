"""The list of devices."""

from dataclasses import dataclass

from . import _native


@dataclass(frozen=True)
class Device:
    """A device that can multiply.

    Attributes:
        id: What `device=` and the command's `--device` call it, such as "0" or "cuda:0".
        name: What its driver calls it.
        is_gpu: Whether it is a GPU.
        memory: Its memory, in bytes.
    """

    id: str
    name: str
    is_gpu: bool
    memory: int


def devices() -> list[Device]:
    """Lists OpenCL's devices, and then those of CUDA's that can be used."""
    return [Device(*fields) for fields in _native.devices()]
