"""Stacks of matrices, as the batch that an engine multiplies."""

from math import prod
from typing import NamedTuple

from ._elements import BLOCKS
from ._layout import Dimension, Layout, dimensions, merged
from ._native import Product
from ._scales import Scales, varies_in_stack

# The host takes half a microsecond for each product of a list.
LEAST_EXPANDED_PRODUCTS = 128
MOST_EXPANDED_ELEMENTS = 2048
# The copies must not take so much memory that a call fails which a list would serve.
MOST_EXPANDED_IN_ALL = 1 << 25


class Batch(NamedTuple):
    """One matrix of each operand, and the ways from one product to the next."""

    a: Layout
    b: Layout
    c: Layout
    dimensions: list[Dimension]

    @classmethod
    def of(cls, a: Layout, b: Layout, c: Layout, scales: Scales, keeps_rows: bool, keeps_columns: bool) -> "Batch":
        stacks = [Layout(layout.element, layout.shape[:-2], layout.strides[:-2]) for layout in (a, b, c)]
        ways = merged(dimensions(*(layout.broadcast_to(c.shape[:-2]) for layout in stacks)))
        a, b, c = (Layout(layout.element, layout.shape[-2:], layout.strides[-2:]) for layout in (a, b, c))
        batch = cls(a, b, c, ways)
        if any(scales):
            if ways and not keeps_rows and batch.can_stack(scales):
                batch = batch.with_more_rows(len(ways) - 1)
        else:
            batch = batch if keeps_rows else batch.with_most_rows()
            batch = batch if keeps_columns else batch.transposed().with_most_rows().transposed()
        if any(batch.has_one(side) and varies_in_stack(scales[side]) for side in (0, 1)) and batch.dimensions:
            # A shared matrix has one set of scales, but a listed batch shares nothing.
            batch = batch._replace(dimensions=[*batch.dimensions, (1, (0, 0, 0))])
        return batch

    def can_stack(self, scales: Scales) -> bool:
        """Scales lie matrix by matrix, so matrices can become rows only if they follow each other, and share B's."""
        _, (_, _, to_next_matrix) = self.dimensions[-1]
        return to_next_matrix >= self.c.strides[0] and not varies_in_stack(scales[1])

    def transposed(self) -> "Batch":
        """The batch that gives the transposes of C."""
        ways = [(size, (of_b, of_a, of_c)) for size, (of_a, of_b, of_c) in self.dimensions]
        return Batch(self.b.transposed(), self.a.transposed(), self.c.transposed(), list(ways))

    def with_most_rows(self) -> "Batch":
        batch = self
        for way in reversed(range(len(self.dimensions))):
            batch = batch.with_more_rows(way)
        return batch

    def with_more_rows(self, way: int) -> "Batch":
        """Makes one dimension more rows of A and C, if its products share B. One tall product is faster."""
        a, b, c, ways = self
        rows = merged([ways[way], (c.shape[0], (a.strides[0], 0, c.strides[0]))])
        count, (a_down, b_stride, c_down) = rows[0]
        a = Layout(a.element, (count, a.shape[1]), (a_down, a.strides[1]))
        c = Layout(c.element, (count, c.shape[1]), (c_down, c.strides[1]))
        others = ways[:way] + ways[way + 1 :]
        return Batch(a, b, c, others) if len(rows) == 1 and b_stride == 0 and a.lines() and c.lines() else self

    def is_worth_expanding(self) -> bool:
        """Whether evenly spaced copies of its inputs would take less time than a list of its products."""
        products = prod(size for size, _ in self.dimensions)
        elements = self.a.size + self.b.size
        is_small = elements <= MOST_EXPANDED_ELEMENTS and products * elements <= MOST_EXPANDED_IN_ALL
        is_long = products >= LEAST_EXPANDED_PRODUCTS
        has_blocks = self.a.element in BLOCKS or self.b.element in BLOCKS
        return len(self.dimensions) > 1 and is_small and is_long and not has_blocks

    def has_one(self, side: int) -> bool:
        """Whether the engine sees a single matrix of A or of B."""
        return len(self.dimensions) < 2 and not any(strides[side] for _, strides in self.dimensions)

    def product(self, words: tuple[str | None, ...]) -> Product:
        operands = self.a, self.b, self.c
        lines = [lines_of(layout, side) for side, layout in enumerate(operands)]
        elements = [layout.element for layout in operands]
        return Product((*self.c.shape, self.a.shape[1]), elements, lines, self.dimensions, words)


def lines_of(layout: Layout, side: int) -> tuple[bool, int]:
    """Weights in blocks lie along k, even where a size of 0 or 1 leaves their strides no way to say so."""
    if layout.element in BLOCKS:
        return side == 0, max(layout.strides[side], layout.shape[1 - side], 1)
    if side == 1 and layout.shape[1] == 1 and layout.strides[0] == 1:
        # A contiguous vector could be either, and kernels are quicker with one line than with many short ones.
        return False, layout.shape[0]
    lines = layout.lines()
    assert lines, "they were copied if they had none"
    return lines
