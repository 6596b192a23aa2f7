"""NumPy's rules for the shapes of operands and results."""

import numpy as np

from ._layout import Layout, Shape


def stack_shape(a: Layout, b: Layout) -> Shape:
    """What the dimensions before the last two broadcast to."""
    try:
        return np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(f"a has shape {a.shape} and b {b.shape}, whose stacks do not broadcast together") from None


def product_shape(a: Layout, b: Layout) -> Shape:
    if not a.shape or not b.shape:
        raise ValueError(f"a has shape {a.shape} and b {b.shape}, but each needs at least one dimension")
    columns = a.shape[-1]
    rows = b.shape[-2:][0]
    if columns != rows:
        raise ValueError(f"a has shape {a.shape} and b {b.shape}: {columns} columns cannot meet {rows} rows")
    return stack_shape(a, b) + a.shape[-2:-1] + b.shape[1:][-1:]


def check_broadcasts(name: str, layout: Layout, shape: Shape) -> None:
    sizes = zip(reversed(layout.shape), reversed(shape), strict=False)
    if len(layout.shape) > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(f"{name} has shape {layout.shape}, which does not broadcast to {shape}")


def check_output(out: Layout, shape: Shape) -> None:
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has {shape}")
    if out.repeats_along():
        raise ValueError("out is a broadcast array, whose elements share memory")
