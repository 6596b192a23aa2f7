"""An array library whose memory is the host's, and which tells DLPack that it is on a GPU."""

import sys

import numpy as np

float16 = np.float16
float32 = np.float32


class Array:
    def __init__(self, values, device):
        self.values = values
        self.device = device

    def __array_namespace__(self):
        return sys.modules[__name__]

    def __dlpack_device__(self):
        return (1, 0) if self.device == "cpu" else (2, self.device)

    def __dlpack__(self, stream):
        self.stream = stream
        return self.values.__dlpack__()


def empty(shape, dtype, device):
    return Array(np.empty(shape, dtype), device)
