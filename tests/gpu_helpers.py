"""The GPU's tests run on one with `make gpu`, and on the launcher through test_sanitizers.py."""

import ctypes

import numpy as np
import pytest

import sanitized
from strokewise.backends import cuda
from strokewise.backends.cuda.backend import stream_of

needs_gpu = pytest.mark.skipif(not cuda.survey()[0], reason=cuda.survey()[1])
on_launcher = pytest.mark.skipif(not sanitized.FOLDER, reason="it needs the host launcher")
DLPACK_CPU, DLPACK_CUDA = 1, 2


class Relabelled:
    """The launcher's memory is the host's, so a capsule need only say that it is the other's."""

    def __init__(self, array, device):
        self.array, self.shape, self.device = array, array.shape, device

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, stream=None, **_):
        assert self.device == DLPACK_CPU or stream == stream_of(0).handle
        capsule, get = self.array.__dlpack__(), ctypes.pythonapi.PyCapsule_GetPointer
        get.restype, get.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
        label = ctypes.c_int32.from_address(get(capsule, b"dltensor") + 8)
        assert {label.value, self.device} == {DLPACK_CPU, DLPACK_CUDA}
        label.value = self.device
        return capsule


def tensor(array):
    if sanitized.FOLDER:
        return Relabelled(np.array(array, order="K"), DLPACK_CUDA)
    return pytest.importorskip("torch").from_numpy(np.array(array, order="K")).cuda()


def to_host(pictures):
    """By way of DLPack."""
    if sanitized.FOLDER:
        return np.from_dlpack(Relabelled(pictures, DLPACK_CPU))
    return pytest.importorskip("torch").from_dlpack(pictures).cpu().numpy()
