"""What every library's side has in common."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any, NamedTuple

from .._elements import Block
from .._layout import Layout, Shape, Staging
from .._native import Conversion, Engine, Product, Trsm

Work = Product | Conversion | Trsm

Mode = tuple[str, bool]
"""The accuracy mode, and whether the caller asks for invariant results."""

open_engine = cache(Engine.open)


class View(NamedTuple):
    """An array on a device."""

    layout: Layout
    start: tuple[int, int]
    """A buffer's handle or address, and the first element there."""
    owner: Any
    """What keeps the buffer alive."""


class Space(ABC):
    """The library, the engine and the queue of one call."""

    engine: Engine
    queue: int

    @abstractmethod
    def view(self, array: Any) -> View:
        """An array to read."""

    @abstractmethod
    def output(self, array: Any, is_read: bool) -> View:
        """An array to write, which `deliver` completes."""

    @abstractmethod
    def allocate(self, layout: Layout) -> View:
        """A new array with a dense layout."""

    @abstractmethod
    def zeros(self, element: str, shape: Shape) -> Any:
        """A new array that can be an output."""

    @abstractmethod
    def deliver(self, result: View, out: Any) -> Any:
        """The caller's `out`, or else a new array, with the result in it."""

    def view_of_blocks(self, data: Any, block: Block) -> View:
        """The bytes of weights in such blocks."""
        return self.view(data)

    def __enter__(self) -> None:  # noqa: B027
        """A call enqueues its work inside a `with`, while its views are alive."""

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:  # noqa: B027
        """If the call has failed, nothing that it enqueued may outlive the memory that it uses."""

    def enqueue(self, work: Work, operands: list[View], written: View, alpha: complex = 1, beta: complex = 0) -> None:
        self.engine.enqueue(work, self.queue, [operand.start for operand in operands], alpha, beta)

    def staged(self, source: View, staging: Staging | None) -> View:
        if staging is None:
            return source
        copy = self.allocate(staging.layout)
        self.enqueue(staging.conversion, [source, copy], copy)
        return copy
