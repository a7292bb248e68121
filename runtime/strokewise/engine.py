"""The entry points: options and images in, drawings out."""

import functools
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from strokewise.backends import cuda
from strokewise.backends.choice import Device
from strokewise.backends.protocol import RefitGoal
from strokewise.commands.display_list import DisplayList
from strokewise.commands.display_lists import DisplayLists
from strokewise.commands.pens import has_pens
from strokewise.drawing import Drawing
from strokewise.drawings import Drawings
from strokewise.fitting.pipeline import fit_targets, read
from strokewise.fitting.refit import refit_many
from strokewise.fitting.settings import Context
from strokewise.fitting.stacks import (
    as_stack,
    can_refit_together,
    fit_listed,
    fit_stack,
    refit_with_stack,
    with_channels_last,
)
from strokewise.fitting.streaming import fit_stream
from strokewise.images.reading import ImageSource, gpu_of
from strokewise.images.weights import weights_from
from strokewise.options import (
    FIT_OPTIONS,
    FRAME_OPTIONS,
    FUNCTION_OPTIONS,
    PACK_OPTIONS,
    PLOT_OPTIONS,
    TRACE_OPTIONS,
    FitOptions,
    FrameOptions,
    FunctionOptions,
    PackOptions,
    PlotOptions,
    TraceOptions,
    documenting,
    fit_settings,
    frame_settings,
    pack_settings,
    plot_settings,
    signal_settings,
    trace_settings,
)
from strokewise.signals.decomposition import Decomposition
from strokewise.signals.fitting import fit_functions, refit_functions
from strokewise.signals.timed.fitting import fit_series
from strokewise.support import checks
from strokewise.support.errors import OptionError, StrokewiseError
from strokewise.support.limits import MAX_INPUT_PIXELS
from strokewise.support.log import logger
from strokewise.support.monitor import Monitor, ProgressCallback
from strokewise.support.threads import Pool, checked_threads, shared_pool
from strokewise.tasks.frames.shots import follow_frames
from strokewise.tasks.pack import pack_image
from strokewise.tasks.plot import plot_image
from strokewise.tasks.trace import trace_image

S = TypeVar("S")
R = TypeVar("R")


class Engine:
    """Runs fits on a device and one pool of threads. Many threads may share one engine."""

    def __init__(self, device: str = "auto", threads: int | None = None) -> None:
        self._pool = shared_pool() if threads is None else Pool(checked_threads(threads))
        self._device = Device(device, self._pool)

    @property
    def threads(self) -> int:
        return self._pool.threads

    @property
    def device(self) -> str:
        """Where an image on the host is fitted: "cpu", or "cuda:0" and so on."""
        return self._device.backend(None).name

    @documenting(FIT_OPTIONS)
    def fit(self, image: ImageSource, **options: Unpack[FitOptions]) -> Drawing:
        """Fits one image: a path, bytes, a binary file, a PIL image, an array or a tensor."""
        context = self._context(options, image)
        context = context._replace(monitor=context.monitor.limited(context.settings.timeout))
        try:
            if (target := read(image, context)).is_animated:
                logger.warning(
                    "took the first frame of an animation; `strokewise video` draws them all"
                )
            return Drawing.of(fit_targets([target], context)[0])
        finally:
            context.monitor.stop()  # After Ctrl-C, other threads may still be at work.

    @documenting(TRACE_OPTIONS)
    def trace(self, image: ImageSource, **options: Unpack[TraceOptions]) -> Drawing:
        """Traces a logo, clip art or line art into as few paths as it needs."""
        settings, progress = trace_settings(options), options.get("progress")
        return Drawing.of(self._run(trace_image, settings, cuda.PATHS, image, progress))

    @documenting(PLOT_OPTIONS)
    def plot(self, image: ImageSource, **options: Unpack[PlotOptions]) -> Drawing:
        """Draws an image in lines for a pen plotter. Its SVG is the page, in millimetres."""
        settings, progress = plot_settings(options), options.get("progress")
        return Drawing.of(self._run(plot_image, settings, cuda.PATHS, image, progress))

    @documenting(PACK_OPTIONS)
    def pack(self, image: ImageSource, **options: Unpack[PackOptions]) -> bytes:
        """A placeholder of at most `max_bytes`, which `strokewise.unpack` makes a drawing of."""
        settings, progress = pack_settings(options), options.get("progress")
        return self._run(pack_image, settings, cuda.SOFT, image, progress)

    def _run(
        self,
        task: Callable[[ImageSource, S, Pool, Monitor], R],
        settings: S,
        lacking: str,
        image: ImageSource,
        progress: ProgressCallback | None,
    ) -> R:
        self._device.backend(lacking, image)  # It refuses a GPU by name.
        monitor = Monitor(progress)
        try:
            return task(image, settings, self._pool, monitor)
        finally:
            monitor.stop()

    def _context(self, options: FitOptions, image: Any = None) -> Context:
        settings = fit_settings(options)
        backend = self._device.backend(settings.beyond_gpu(), image)
        logger.debug("device %s, %d threads, %s", backend.name, self.threads, settings)
        return Context(settings, backend, Monitor(options.get("progress")))

    @overload
    def fit_many(
        self,
        images: Iterable[ImageSource],
        on_error: Literal["raise"] = ...,
        **options: Unpack[FitOptions],
    ) -> Iterator[Drawing]: ...
    @overload
    def fit_many(
        self,
        images: Iterable[ImageSource],
        on_error: Literal["yield"],
        **options: Unpack[FitOptions],
    ) -> Iterator[Drawing | StrokewiseError]: ...
    @documenting(FIT_OPTIONS)
    def fit_many(
        self, images: Iterable[ImageSource], on_error: str = "raise", **options: Unpack[FitOptions]
    ) -> Iterator[Drawing | StrokewiseError]:
        """Fits images lazily, on all threads, and yields what `fit` would for each, in order.

        A bad image's exception is raised when its turn comes, or is yielded in its place.
        """
        checks.named(OptionError, "on_error", checks.one_of, on_error, ("raise", "yield"))
        if not _is_collection(images):
            raise OptionError("fit_many takes a collection of images; use fit for one")
        results = fit_stream(images, self._context(options), self._device, on_error == "raise")
        return (each if isinstance(each, StrokewiseError) else Drawing.of(each) for each in results)

    @documenting(FIT_OPTIONS)
    def fit_batch(
        self,
        images: Iterable[ImageSource],
        *,
        channels_first: bool = False,
        **options: Unpack[FitOptions],
    ) -> Drawings:
        """Fits an (N, H, W, C) array or tensor, or a list of any images, as `fit` would each.

        With `channels_first`, it is (N, C, H, W). A bad image raises, naming its place.
        """
        if isinstance(images, np.ndarray) and images.dtype.kind in "OU":  # A column of paths.
            images = images.tolist()
        if not _is_collection(images):
            raise OptionError("fit_batch takes a list, or (N, H, W, C); use fit for one image")
        context = self._context(options, images)
        stack = as_stack(images, context.backend, channels_first, context.settings.max_pixels)
        if stack is not None:
            return Drawings(fit_stack(stack, context, options.get("progress")), gpu_of(images))
        if channels_first:
            images = with_channels_last(images, self._device)
        return Drawings(*fit_listed(images, context, self._device, options.get("progress")))

    @documenting(FRAME_OPTIONS)
    def fit_frames(
        self, frames: Iterable[ImageSource], **options: Unpack[FrameOptions]
    ) -> Iterator[Drawing]:
        """Yields a drawing for each frame of a video, lazily. Each has `ids`.

        Commands keep their ids and their order, and follow the motion. A cut starts afresh.
        """
        settings, steadiness = frame_settings(options)
        if not _is_collection(frames):
            raise OptionError("fit_frames takes many images; `strokewise video` reads a file")
        context = Context(settings, self._device.backend(cuda.FRAMES, frames), Monitor())
        return map(Drawing.of, follow_frames(frames, steadiness, context))

    @documenting(FUNCTION_OPTIONS)
    def fit_functions(
        self, signals: ArrayLike, times: ArrayLike | None = None, **options: Unpack[FunctionOptions]
    ) -> list[Decomposition]:
        """Fits each row of an (N, length) array with a sum of terms.

        `times` are numbers or dates, in any order. With them, NaN is a gap, and terms stop once
        what is left is noise.
        """
        self._device.backend("signals")
        if times is not None:
            return fit_series(signals, times, signal_settings(options), self._pool)
        return fit_functions(signals, signal_settings(options), self._pool)

    @overload
    def refit(  # type: ignore[overload-overlap]
        self,
        drawings: Drawings,
        images: Iterable[ImageSource],
        sparsity: float = ...,
        colors: bool = ...,
        weights: ImageSource | None = ...,
        *,
        channels_first: bool = ...,
    ) -> Drawings: ...
    @overload
    def refit(
        self,
        drawings: Iterable[Drawing],
        images: Iterable[ImageSource],
        sparsity: float = ...,
        colors: bool = ...,
        weights: ImageSource | None = ...,
    ) -> list[Drawing]: ...
    @overload
    def refit(
        self, drawings: Iterable[Decomposition], images: ArrayLike, sparsity: float = ...
    ) -> list[Decomposition]: ...
    def refit(
        self,
        drawings: Iterable[Any],
        images: Any,
        sparsity: float = 0.0,
        colors: bool = False,
        weights: ImageSource | None = None,
        *,
        channels_first: bool = False,
    ) -> Drawings | list[Drawing] | list[Decomposition]:
        """New drawings with least-squares alphas, and colours too if asked, at the images' sizes.

        `Drawings` give `Drawings`. Given decompositions and signals, it solves their amplitudes.
        """
        sparsity = checks.named(OptionError, "sparsity", FIT_OPTIONS["sparsity"].check, sparsity)
        if isinstance(drawings, Drawing | Decomposition) or not isinstance(drawings, Iterable):
            raise OptionError("refit takes lists: refit([drawing], [image])")
        lists = drawings._lists if isinstance(drawings, Drawings) else None
        listed = list(drawings) if lists is None else []
        if listed and all(isinstance(each, Decomposition) for each in listed):
            self._device.backend("signals")
            return refit_functions(listed, images, sparsity, self._pool)
        if not all(isinstance(each, Drawing) for each in listed) or not _is_collection(images):
            raise OptionError("refit takes a list of drawings and a list of their images")
        geometries = [each.geometry for each in (listed if lists is None else [lists])]
        if any(map(has_pens, geometries)):
            raise OptionError("a plot cannot be refitted: its inks are those of its pens")
        lacking = cuda.lacking_for(basis for each in geometries for basis in each.bases)
        backend_for = functools.partial(self._device.backend, lacking)
        settings = RefitGoal(bool(colors), sparsity), weights_from(weights)

        def refit_each(each: Sequence[DisplayList]) -> list[DisplayList]:
            sources = with_channels_last(images, self._device) if channels_first else images
            return refit_many(each, sources, *settings, backend_for, self._pool)

        if lists is None:
            return list(map(Drawing.of, refit_each(listed)))
        stack = as_stack(images, backend := backend_for(images), channels_first, MAX_INPUT_PIXELS)
        if can_refit_together(lists, stack):
            return Drawings(refit_with_stack(lists, stack, *settings, backend), gpu_of(images))
        parts = [lists.take(slice(0)), *map(DisplayLists.of_one, refit_each(list(lists.each())))]
        solved = DisplayLists.joined(parts).with_headers(name=lists.headers["name"])
        return Drawings(solved, gpu_of(images))


def _is_collection(images: Any) -> bool:
    if hasattr(images, "__dlpack__"):  # One colour image would pass for a stack of grey ones.
        return len(images.shape) == 4 or (len(images.shape) == 3 and images.shape[2] > 4)
    return isinstance(images, Iterable) and not isinstance(images, str | bytes | io.IOBase)


@documenting(FIT_OPTIONS)
def fit(image: ImageSource, **options: Unpack[FitOptions]) -> Drawing:
    """Fits one image: a path, bytes, a binary file, a PIL image, an array or a tensor."""
    return Engine().fit(image, **options)


@documenting(TRACE_OPTIONS)
def trace(image: ImageSource, **options: Unpack[TraceOptions]) -> Drawing:
    """Traces a logo, clip art or line art into as few paths as it needs."""
    return Engine().trace(image, **options)


@documenting(PLOT_OPTIONS)
def plot(image: ImageSource, **options: Unpack[PlotOptions]) -> Drawing:
    """Draws an image in lines for a pen plotter. Its SVG is the page, in millimetres."""
    return Engine().plot(image, **options)


@documenting(PACK_OPTIONS)
def pack(image: ImageSource, **options: Unpack[PackOptions]) -> bytes:
    """A placeholder of at most `max_bytes`, which `strokewise.unpack` makes a drawing of."""
    return Engine().pack(image, **options)
