from collections.abc import Callable, Sequence
from pathlib import Path
from typing import final

from typing_extensions import Self

__all__ = [
    "BLOCK_FORMATS",
    "VERSION",
    "Buffer",
    "Conversion",
    "Engine",
    "OverlapError",
    "Product",
    "Trsm",
    "devices",
    "note_fork",
    "read_capsule",
]

BLOCK_FORMATS: list[tuple[str, int, int, int]]
VERSION: str

class OverlapError(ValueError): ...

@final
class Product:
    def __new__(
        cls,
        sizes: Sequence[int],
        elements: Sequence[str],
        lines: Sequence[tuple[bool, int]],
        batch: Sequence[tuple[int, Sequence[int]]],
        words: Sequence[str | None],
    ) -> Self: ...

@final
class Conversion:
    def __new__(
        cls, source: str, target: str, dimensions: Sequence[tuple[int, Sequence[int]]], triangle: str | None = None
    ) -> Self: ...

@final
class Trsm:
    def __new__(
        cls,
        sizes: Sequence[int],
        element: str,
        lines: Sequence[tuple[bool, int]],
        batch: tuple[int, Sequence[int]],
        triangle: str,
        is_unit: bool,
    ) -> Self: ...

@final
class Buffer:
    @property
    def handle(self) -> int: ...

@final
class Engine:
    @staticmethod
    def open(device: str, mode: tuple[str, bool]) -> Engine: ...
    @staticmethod
    def in_context(context: int, device: int, mode: tuple[str, bool]) -> Engine: ...
    def in_mode(self, mode: tuple[str, bool]) -> Engine: ...
    @property
    def most_borrowed(self) -> int: ...
    def borrow(self, bytes: int, address: int, is_written: bool) -> Buffer: ...
    def multiply_in_place(self, product: Product, operands: Sequence[tuple[int, int, int]]) -> None: ...
    @property
    def queue(self) -> int: ...
    def enqueue(
        self,
        work: Product | Conversion | Trsm,
        queue: int,
        starts: list[tuple[int, int]],
        alpha: complex,
        beta: complex,
        waits: Sequence[int] | None = None,
    ) -> int: ...
    def finish(self) -> None: ...
    def allocate(self, bytes: int, address: int | None = None) -> Buffer: ...
    def read(self, buffer: Buffer, bytes: int, address: int) -> None: ...
    def tune(
        self,
        product: Product,
        seconds: float,
        reads_c: bool,
        command: Path,
        observe: Callable[[int, float | None], object],
    ) -> tuple[str, str, float | None, float | None, bool]: ...

def devices() -> list[tuple[str, str, bool, int]]: ...
def note_fork(is_started_elsewhere: bool) -> None: ...
def read_capsule(capsule: object) -> tuple[int, tuple[int, int, int], tuple[int, ...], tuple[int, ...] | None]: ...
