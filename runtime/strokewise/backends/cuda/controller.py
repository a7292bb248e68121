"""Runs a controller on windows that are on the GPU."""

import contextlib
import functools
import math
import re
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from strokewise.backends.cuda import native
from strokewise.networks.bundle import CONTROLLER, onnxruntime
from strokewise.networks.controller import WINDOW_SHAPE, Controller
from strokewise.support.errors import BundleError, DeviceError, reason
from strokewise.support.threads import Pool

PROVIDER = "CUDAExecutionProvider"
# Every run has this many windows. cuDNN picks its algorithm by size, and a window's proposals must
# not depend on which images share its batch.
RUN_WINDOWS = 2048
# On the host, threads share the windows in parts of this many, which stay in the cache.
HOST_WINDOWS = 64
FLOAT_BYTES = 4


@functools.cache
def _load_nvidia_libraries() -> None:
    """onnxruntime-gpu does not look for those that pip installed until it is told to."""
    onnxruntime().preload_dlls()


@contextlib.contextmanager
def _noticing_memory() -> Iterator[None]:
    """A shortage may pass, so it is no reason to leave the controller on the host."""
    try:
        yield
    except Exception as error:
        if re.search("alloc|out of memory", str(cause := error.__cause__ or error).lower()):
            raise native().OutOfMemory(reason(cause)) from error
        raise


class GpuController:
    """Through the CUDA provider where onnxruntime has it, and otherwise by way of the host."""

    def __init__(self, controller: Controller, stream: Any) -> None:
        self._controller, self._stream = controller, stream
        self._proposal_shape, self._lock = controller.proposal_shape, threading.Lock()
        self._session = None
        if PROVIDER in onnxruntime().get_available_providers():
            _load_nvidia_libraries()
            settings = {
                "device_id": stream.device,
                "user_compute_stream": str(stream.handle),
                "use_tf32": 0,  # Its 10 bits would move proposals by whole steps.
                "cudnn_conv_algo_search": "HEURISTIC",  # Timing them would vary from run to run.
            }
            providers = [(PROVIDER, settings), "CPUExecutionProvider"]
            # Where cuDNN or cuBLAS is missing, onnxruntime may raise, or leave the provider out.
            with contextlib.suppress(BundleError, DeviceError), native().Current(stream):
                with _noticing_memory():
                    session = controller.bundle.session(CONTROLLER, providers)
                if PROVIDER in session.get_providers():
                    blank = np.zeros((RUN_WINDOWS, *WINDOW_SHAPE), np.float32)
                    self._run(session, native().Floats.upload(stream, blank), 1).download()
                    self._session = session

    @property
    def provider(self) -> str:
        return PROVIDER if self._session else "CPUExecutionProvider"

    @property
    def run_windows(self) -> int:
        return RUN_WINDOWS if self._session else 1

    def __call__(self, features: Any, count: int, pool: Pool) -> Any:
        """`features` has room for a whole number of runs."""
        if self._session is None:
            windows = features.download().reshape(-1, *WINDOW_SHAPE)
            parts = [windows[n : n + HOST_WINDOWS] for n in range(0, count, HOST_WINDOWS)]
            proposals = [params for params, _ in pool.map(self._controller, parts, len(parts))]
            return native().Floats.upload(self._stream, np.concatenate(proposals))
        return self._run(self._session, features, count)

    def _run(self, session: Any, features: Any, count: int) -> Any:
        shapes = (RUN_WINDOWS, *WINDOW_SHAPE), (RUN_WINDOWS, *self._proposal_shape)
        sizes = math.prod(WINDOW_SHAPE), math.prod(self._proposal_shape)
        proposals = native().Floats(self._stream, -(-count // RUN_WINDOWS) * RUN_WINDOWS * sizes[1])
        source, result = session.get_inputs()[0].name, session.get_outputs()[0].name
        place = "cuda", self._stream.device, np.float32
        try:
            with _noticing_memory(), self._lock, native().Current(self._stream):
                binding, options = session.io_binding(), onnxruntime().RunOptions()
                # Our kernels follow on the same stream, so nothing need wait for it here.
                options.add_run_config_entry("disable_synchronize_execution_providers", "1")
                for first in range(0, count, RUN_WINDOWS):
                    read, written = (FLOAT_BYTES * first * size for size in sizes)
                    binding.bind_input(source, *place, shapes[0], features.address + read)
                    binding.bind_output(result, *place, shapes[1], proposals.address + written)
                    session.run_with_iobinding(binding, options)
        except native().OutOfMemory:
            raise
        except Exception as error:  # ONNX Runtime's exceptions share no other base.
            raise DeviceError(f"the controller failed on the GPU: {reason(error)}") from error
        return proposals
