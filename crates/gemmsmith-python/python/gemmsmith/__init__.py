"""Fast matrix products for NumPy, PyOpenCL, PyTorch, CuPy and JAX arrays.

>>> import numpy as np
>>> matmul(np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([10.0, 1.0]))
array([12., 34.])
"""

from . import _native
from ._devices import Device, devices
from ._fork import watch_for_forks
from ._matmul import matmul, syrk
from ._quantized import Quantized
from ._trsm import trsm
from ._tuning import Tuned, tune

__all__ = ["Device", "Quantized", "Tuned", "devices", "matmul", "syrk", "trsm", "tune"]
__version__: str = _native.VERSION

watch_for_forks()
