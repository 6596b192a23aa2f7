"""A user of pyclblast, who makes one call."""

import numpy
import pyclblast
import pyopencl
from pyopencl.array import to_device


def main() -> None:
    """Multiply two matrices on the first device, and compare with NumPy."""
    queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1]))
    a = numpy.arange(6, dtype=numpy.float32).reshape(2, 3)
    b = numpy.arange(6, dtype=numpy.float32).reshape(3, 2)
    c = to_device(queue, numpy.zeros((2, 2), dtype=numpy.float32))
    pyclblast.gemm(queue, 2, 2, 3, to_device(queue, a), to_device(queue, b), c, a_ld=3, b_ld=2, c_ld=2)
    numpy.testing.assert_array_equal(c.get(), a @ b)
    print("all is well")


if __name__ == "__main__":
    main()
