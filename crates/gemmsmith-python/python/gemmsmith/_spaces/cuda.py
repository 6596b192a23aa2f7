"""Arrays in CUDA's memory. DLPack says where they lie; streams and allocation are each library's own."""

import ctypes
import sys
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from .._elements import ELEMENTS, unsupported
from .._layout import Layout, Shape
from .._native import read_capsule
from .space import Mode, Space, View, Work, open_engine

# DLPack's kDLCUDA and kDLCUDAManaged; its DLDataTypeCode; and the stream that asks a producer for no waiting.
CUDA_MEMORY = (2, 13)
TYPE_CODES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
FP8_CODES = {10: "float8_e4m3fn", 12: "float8_e5m2"}
NO_STREAM = -1


class Cuda(Space):
    def __init__(self, arrays: Sequence[Any], mode: Mode) -> None:
        ordinals = [self.ordinal_of(array) for array in arrays]
        if ordinals[0] is None or ordinals.count(ordinals[0]) < len(ordinals):
            places = ", ".join(str(array.device) for array in arrays)
            raise ValueError(f"the arrays must be on one CUDA device, or be NumPy's, but they are on {places}")
        self.model = arrays[0]
        self.ordinal = ordinals[0]
        self.engine = open_engine(f"cuda:{self.ordinal}", mode)
        self.queue = self.stream()

    @abstractmethod
    def ordinal_of(self, array: Any) -> int | None: ...

    @abstractmethod
    def stream(self) -> int: ...

    @abstractmethod
    def export(self, array: Any) -> object:
        """A DLPack capsule, whose values are ready for our stream."""

    @abstractmethod
    def create(self, function: str, element: str, shape: Shape) -> Any:
        """Calls the library's `empty` or `zeros`."""

    def view(self, array: Any) -> View:
        capsule = self.export(array)
        address, data_type, shape, strides = read_capsule(capsule)
        return View(layout_of(data_type, shape, strides), (address, 0), (array, capsule))

    def output(self, array: Any, is_read: bool) -> View:
        return self.view(array)

    def allocate(self, layout: Layout) -> View:
        view = self.view(self.create("empty", layout.element, layout.shape))
        if view.layout != layout:
            raise TypeError(f"the arrays' library cannot make a dense array of {layout.element}")
        return view

    def zeros(self, element: str, shape: Shape) -> Any:
        return self.create("zeros", element, shape)

    def deliver(self, result: View, out: Any) -> Any:
        return result.owner[0]


class Torch(Cuda):
    def __init__(self, arrays: Sequence[Any], mode: Mode) -> None:
        self.torch = sys.modules["torch"]
        for tensor in arrays:
            if tensor.requires_grad and self.torch.is_grad_enabled():
                raise ValueError("a tensor requires gradients, and none are recorded: use torch.no_grad() or detach()")
            if tensor.layout is not self.torch.strided or tensor.is_nested:
                raise TypeError("sparse and nested tensors cannot be multiplied")
        super().__init__(arrays, mode)

    def ordinal_of(self, array: Any) -> int | None:
        return int(array.get_device()) if array.is_cuda else None

    def stream(self) -> int:
        return int(self.torch.cuda.current_stream(self.ordinal).cuda_stream)

    def export(self, array: Any) -> object:
        # DLPack cannot say that a tensor stands for the conjugates or the negatives of what it holds.
        if array.is_conj() or array.is_neg():
            array = array.resolve_conj().resolve_neg()
        return self.torch.utils.dlpack.to_dlpack(array)

    def create(self, function: str, element: str, shape: Shape) -> Any:
        return getattr(self.torch, function)(shape, dtype=getattr(self.torch, element), device=self.model.device)

    def output(self, array: Any, is_read: bool) -> View:
        if array.is_conj() or array.is_neg():
            raise ValueError("out is a conjugated or negated view")
        # Autograd must see that a tensor which it has saved is no longer the same.
        if not array.is_inference():
            self.torch.autograd.graph.increment_version(array)
        return self.view(array)


class Cupy(Cuda):
    def ordinal_of(self, array: Any) -> int | None:
        return int(array.device.id)

    def stream(self) -> int:
        return int(sys.modules["cupy"].cuda.get_current_stream(self.ordinal).ptr)

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=NO_STREAM)

    def create(self, function: str, element: str, shape: Shape) -> Any:
        with self.model.device:
            return getattr(sys.modules["cupy"], function)(shape, element)


class AnyDlpack(Cuda):
    """JAX, and any library of the array API. They have no current stream, so ours is used, and waited for."""

    made: Any = None

    def ordinal_of(self, array: Any) -> int | None:
        try:
            kind, ordinal = array.__dlpack_device__()
        except BufferError as error:
            raise ValueError(f"an array cannot be shared by DLPack: {error}") from error
        return ordinal if kind in CUDA_MEMORY else None

    def stream(self) -> int:
        return self.engine.queue

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=self.queue)

    def create(self, function: str, element: str, shape: Shape) -> Any:
        library = self.model.__array_namespace__()
        self.made = getattr(library, function)(shape, dtype=getattr(library, element), device=self.model.device)
        return self.made

    def output(self, array: Any, is_read: bool) -> View:
        if array is not self.made:
            raise TypeError(f"out cannot be a {type(array).__name__}, which may be immutable")
        return self.view(array)

    def enqueue(self, work: Work, operands: list[View], written: View, alpha: complex = 1, beta: complex = 0) -> None:
        super().enqueue(work, operands, written, alpha, beta)
        self.engine.finish()


@lru_cache(maxsize=1024)
def layout_of(data_type: tuple[int, int, int], shape: Shape, strides: Shape | None) -> Layout:
    code, bits, lanes = data_type
    element = FP8_CODES.get(code) or f"{TYPE_CODES.get(code, 'a type of width ')}{bits}"
    element += f"x{lanes}" if lanes != 1 else ""
    if element not in ELEMENTS:
        raise unsupported(element)
    if strides is None:
        return Layout.dense(element, shape)
    # CuPy divides a negative stride's bytes as an unsigned number.
    size = bits // 8
    return Layout.of(element, shape, tuple(ctypes.c_int64(stride * size).value // size for stride in strides))
