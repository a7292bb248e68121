"""`fit_batch` on the CPU: its rate beside `fit_many`, and the share of its time that is Python."""

import contextlib
import time
from functools import partial
from unittest import mock

import numpy as np

import strokewise
from benchmarks import measure
from strokewise.kernels import kernels
from strokewise.networks.bundle import onnxruntime


def python_share(work):
    """All the time that is not within our kernels or ONNX Runtime's. NumPy's counts as Python."""
    native = 0

    def clocked(function):
        def call(*arguments):
            nonlocal native
            start = time.perf_counter()
            result = function(*arguments)
            native += time.perf_counter() - start
            return result

        return call

    session = onnxruntime().capi._pybind_state.InferenceSession
    steps = [(kernels.Batch, name) for name in vars(kernels.Batch) if not name.startswith("_")]
    with contextlib.ExitStack() as patches:
        for owner, name in [
            *steps,
            (kernels, "shrink"),
            (kernels, "squared_errors"),
            (session, "run"),
        ]:
            patches.enter_context(mock.patch.object(owner, name, clocked(getattr(owner, name))))
        seconds = measure.timed(work, 1, time.perf_counter)[1]
    return 1 - native / seconds


def rows():
    small = [measure.read(path) for path in measure.image_paths("imagenet64")]
    photos = [measure.read(path) for path in measure.image_paths("kodak256")]
    wide = [photo for photo in photos if photo.shape[1] == 256]
    one, two = (strokewise.Engine("cpu", threads) for threads in (1, 2))
    for name, images in (("64 by 64", small), ("256 by 171", wide)):
        stack = np.stack([images[n % len(images)] for n in range(800)])
        works = [
            partial(lambda images: list(one.fit_many(images, effort="fast")), stack),
            *(partial(engine.fit_batch, stack, effort="fast") for engine in (one, two)),
        ]
        rates = [
            f"{len(stack) / measure.timed(work, 5, time.perf_counter)[1]:,.0f}" for work in works
        ]
        yield name, *rates, f"{np.median([python_share(works[1]) for _ in range(3)]):.1%}"


if __name__ == "__main__":
    measure.print_table(
        "800 images, 100 `fast` triangles: images a second",
        [
            "Size",
            "`fit_many`, one thread",
            "`fit_batch`, one",
            "`fit_batch`, two",
            "Python, of one",
        ],
        rows(),
    )
