"""Bytes that stay on a device while NumPy's arrays come and go."""

from dataclasses import dataclass
from functools import lru_cache
from operator import index

from .._layout import Layout, Shape
from .._native import Engine
from .space import Mode, View


@dataclass(frozen=True, eq=False, repr=False)
class Resident:
    engine: Engine
    view: View

    @property
    def shape(self) -> Shape:
        return self.view.layout.shape

    def __getitem__(self, key: tuple[int | slice, ...]) -> "Resident":
        """A part of it, in the same memory. The key has an entry for each axis."""
        (element, sizes, strides), (buffer, first), owner = self.view
        kept = []
        for entry, size, stride in zip(key, sizes, strides, strict=True):
            if isinstance(entry, slice):
                picked = range(size)[entry]
                first += picked.start * stride if picked else 0
                kept.append((len(picked), picked.step * stride))
            else:
                first += range(size)[index(entry)] * stride
        layout = Layout.of(element, tuple(size for size, _ in kept), (stride for _, stride in kept))
        return Resident(self.engine, View(layout, (buffer, first), owner))

    def __repr__(self) -> str:
        return f"<bytes of shape {self.shape} on a device>"


@lru_cache(maxsize=16)
def engine_in_mode(engine: Engine, mode: Mode) -> Engine:
    """One that can use the other's buffers."""
    return engine.in_mode(mode)
