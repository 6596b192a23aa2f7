"""Where an array's elements lie, and what a kernel can make of that."""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from ._elements import BLOCKS
from ._native import Conversion

Shape = tuple[int, ...]
Dimension = tuple[int, tuple[int, ...]]
"""A size, and the stride of each of several arrays along it."""


class Layout(NamedTuple):
    """Strides count elements. Where a size is 1 its stride is 0, so that equal layouts compare equal."""

    element: str
    shape: Shape
    strides: Shape

    @classmethod
    def of(cls, element: str, shape: Shape, strides: Iterable[int]) -> "Layout":
        pairs = zip(shape, strides, strict=True)
        return cls(element, shape, tuple(stride if size > 1 and all(shape) else 0 for size, stride in pairs))

    @classmethod
    def dense(cls, element: str, shape: Shape) -> "Layout":
        """In C's order, with no gaps."""
        return cls.of(element, shape, (prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @classmethod
    def in_order(cls, element: str, shape: Shape, order: list[int]) -> "Layout":
        """With no gaps, and with its axes in this order from the slowest to the fastest."""
        later = {axis: order[place + 1 :] for place, axis in enumerate(order)}
        return cls.of(element, shape, (prod(shape[other] for other in later[axis]) for axis in range(len(shape))))

    @property
    def size(self) -> int:
        return prod(self.shape)

    def with_axis(self, axis: int) -> "Layout":
        """Adds a dimension of 1, which becomes this axis, counted from the end."""
        at = len(self.shape) + 1 + axis
        shape = (*self.shape[:at], 1, *self.shape[at:])
        strides = (*self.strides[:at], 0, *self.strides[at:])
        return Layout(self.element, shape, strides)

    def transposed(self) -> "Layout":
        shape, strides = ((*values[:-2], values[-1], values[-2]) for values in (self.shape, self.strides))
        return Layout(self.element, shape, strides)

    def broadcast_to(self, shape: Shape) -> "Layout":
        return Layout.of(self.element, shape, (0,) * (len(shape) - len(self.shape)) + self.strides)

    def repeats_along(self) -> list[int]:
        """The axes along which it has one value many times."""
        return [axis for axis, size in enumerate(self.shape) if size > 1 and self.strides[axis] == 0 and self.size]

    def without_repeated_matrices(self) -> "Layout":
        repeated = [axis for axis in self.repeats_along() if axis < len(self.shape) - 2]
        return self._replace(shape=tuple(1 if axis in repeated else size for axis, size in enumerate(self.shape)))

    def lines(self) -> tuple[bool, int] | None:
        """Whether its matrices lie by rows, and their leading dimension; None if BLAS has no words for them."""
        (rows, columns) = self.shape[-2:]
        (down, across) = self.strides[-2:]
        if self.size == 0:
            return True, max(columns, 1)
        if any(stride < 0 for stride in self.strides):
            return None
        if (across == 1 or columns == 1) and (down >= columns or rows == 1):
            return True, max(down, columns)
        if (down == 1 or rows == 1) and (across >= rows or columns == 1):
            return False, max(across, rows)
        return None


def dimensions(*layouts: Layout) -> list[Dimension]:
    """Those of arrays of one shape."""
    return list(zip(layouts[0].shape, zip(*(layout.strides for layout in layouts), strict=True), strict=True))


def merged(separate: Iterable[Dimension]) -> list[Dimension]:
    """The fewest dimensions that visit the same elements, with the last array's longest stride first."""
    result: list[Dimension] = []
    for size, strides in sorted(separate, key=lambda dimension: -abs(dimension[1][-1])):
        if size == 1:
            continue
        continues = bool(result) and result[-1][1] == tuple(size * stride for stride in strides)
        result.append((size * result.pop()[0] if continues else size, strides))
    return result


def conversion(source: Layout, target: Layout, triangle: str | None = None) -> Conversion:
    """Copies to an array that is not empty, and that the source broadcasts to; or to a triangle of its matrices."""
    separate = dimensions(source.broadcast_to(target.shape), target)
    steps = merged(separate[:-2]) + separate[-2:] if triangle else merged(separate)
    return Conversion(source.element, target.element, steps or [(1, (0, 0))], triangle)


class Staging(NamedTuple):
    """A dense copy of an operand."""

    conversion: Conversion
    layout: Layout

    @classmethod
    def of(cls, source: Layout, element: str) -> "Staging":
        layout = Layout.dense(element, source.shape)
        return cls(conversion(source, layout), layout)


def as_matrices(layout: Layout, element: str) -> tuple[Layout, Staging | None]:
    """The layout in which kernels get a stack of matrices, and the copy that makes it, if one is needed."""
    if layout.size == 0 or element in BLOCKS or (layout.element == element and layout.lines()):
        return layout._replace(element=element), None
    staging = Staging.of(layout.without_repeated_matrices(), element)
    return staging.layout.broadcast_to(layout.shape), staging
