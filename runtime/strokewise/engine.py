"""The entry points: options and images in, drawings out."""

import io
from collections.abc import Iterable, Iterator, Sized
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from strokewise import checks
from strokewise.batching import map_batches
from strokewise.drawing import Drawing
from strokewise.errors import OptionError
from strokewise.fitting import FitJob
from strokewise.functions.decomposition import Decomposition
from strokewise.functions.fitting import fit_functions, refit_functions
from strokewise.images import ImageSource
from strokewise.options import FitOptions, FunctionOptions, fit_options, function_options
from strokewise.refit import refit_many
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
        job = FitJob(fit_options(options), threads=self.threads)
        try:
            return job.fit([job.read(image)])[0]
        finally:
            job.monitor.stop()  # After Ctrl-C, other threads may still be at work.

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
            job.threads = max(self.threads // max(len(images), 1), 1)
        return map_batches(job, images, size, self.threads)

    def fit_functions(
        self, signals: ArrayLike, **options: Unpack[FunctionOptions]
    ) -> list[Decomposition]:
        """Fits each row of an (N, length) array with a sum of terms."""
        return fit_functions(signals, function_options(options), self.threads)

    @overload
    def refit(
        self,
        drawings: Iterable[Drawing],
        images: Iterable[ImageSource],
        sparsity: float = ...,
        colors: bool = ...,
    ) -> list[Drawing]: ...
    @overload
    def refit(
        self, drawings: Iterable[Decomposition], images: ArrayLike, sparsity: float = ...
    ) -> list[Decomposition]: ...
    def refit(
        self, drawings: Iterable[Any], images: Any, sparsity: float = 0.0, colors: bool = False
    ) -> list[Drawing] | list[Decomposition]:
        """New drawings with least-squares alphas, and colours too if asked, at the images' sizes.

        Given decompositions and signals, it solves their amplitudes.
        """
        sparsity = function_options({"sparsity": sparsity})["sparsity"]
        if isinstance(drawings, Drawing | Decomposition) or not isinstance(drawings, Iterable):
            raise OptionError("refit takes lists: refit([drawing], [image])")
        drawings = list(drawings)
        if drawings and all(isinstance(each, Decomposition) for each in drawings):
            return refit_functions(drawings, images, sparsity, self.threads)
        if not all(isinstance(each, Drawing) for each in drawings) or not _is_collection(images):
            raise OptionError("refit takes a list of drawings and a list of their images")
        return refit_many(drawings, images, sparsity, bool(colors), self.threads)


def _is_collection(images: object) -> bool:
    if isinstance(images, np.ndarray):  # One colour image would pass for a stack of grey ones.
        return images.ndim == 4 or (images.ndim == 3 and images.shape[2] > 4)
    return isinstance(images, Iterable) and not isinstance(images, str | bytes | io.IOBase)


def fit(image: ImageSource, **options: Unpack[FitOptions]) -> Drawing:
    """Fits one image: a path, bytes, a binary file, a PIL image or a NumPy array."""
    return Engine().fit(image, **options)
