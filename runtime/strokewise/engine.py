"""The entry points: options and images in, drawings out."""

import io
from collections.abc import Iterable, Iterator, Sized
from typing import Unpack

import numpy as np

from strokewise import checks
from strokewise.batching import map_batches
from strokewise.drawing import Drawing
from strokewise.errors import OptionError
from strokewise.fitting import FitJob
from strokewise.images import ImageSource
from strokewise.options import FitOptions, fit_options
from strokewise.threads import available_cores

# More images in a batch make fewer calls of the controller, but no longer stay in the cache.
BATCH_COMMANDS = 400
BATCH_IMAGES = 8


class Engine:
    """Runs fits on a device and a number of threads. Many threads may share one engine."""

    def __init__(self, device: str = "auto", threads: int | None = None) -> None:
        if isinstance(device, str) and device.startswith("cuda"):
            raise OptionError(f"device {device!r} is not available: this build has no CUDA kernels")
        checks.named(OptionError, "device", checks.one_of, device, ("auto", "cpu"))
        self.device = "cpu"
        threads = available_cores() if threads is None else threads
        self.threads = checks.named(OptionError, "threads", checks.whole, threads, 1, 4096)

    def fit(self, image: ImageSource, **options: Unpack[FitOptions]) -> Drawing:
        """Fits one image: a path, bytes, a binary file, a PIL image or a NumPy array."""
        job = FitJob(fit_options(options))
        return job.fit([job.read(image)])[0]

    def fit_many(
        self, images: Iterable[ImageSource], **options: Unpack[FitOptions]
    ) -> Iterator[Drawing]:
        """Fits images lazily, on all threads, and yields what `fit` would for each, in order.

        A bad image raises when its turn comes, after the drawings of those before it.
        """
        if not _is_collection(images):
            raise OptionError("fit_many takes a collection of images; use fit for one")
        job = FitJob(fit_options(options))
        size = min(max(BATCH_COMMANDS // job.options["count"], 1), BATCH_IMAGES)
        if isinstance(images, Sized):
            size = max(min(size, len(images) // self.threads), 1)  # Leaves no thread idle.
        return map_batches(job, images, size, self.threads)


def _is_collection(images: object) -> bool:
    if isinstance(images, np.ndarray):  # One colour image would pass for a stack of grey ones.
        return images.ndim == 4 or (images.ndim == 3 and images.shape[2] > 4)
    return isinstance(images, Iterable) and not isinstance(images, str | bytes | io.IOBase)


def fit(image: ImageSource, **options: Unpack[FitOptions]) -> Drawing:
    """Fits one image: a path, bytes, a binary file, a PIL image or a NumPy array."""
    return Engine().fit(image, **options)
