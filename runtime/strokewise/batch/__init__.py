"""Fits many files, in a way that survives bad files, crashes and interruptions."""

import os
from collections.abc import Callable, Iterable
from typing import Unpack, cast

from strokewise.batch.summary import BatchSummary
from strokewise.drawings import Drawings
from strokewise.formats.encoding import Extras
from strokewise.formats.svg_frame import Blur
from strokewise.options import FitOptions, TraceOnlyOptions
from strokewise.support.files import FilePath
from strokewise.support.pages import PageSize, checked_page


class BatchOptions(FitOptions, TraceOnlyOptions, total=False):
    pass


def run_batch(
    inputs: FilePath | Iterable[FilePath],
    output: FilePath,
    formats: str | Iterable[str] | None = None,
    *,
    trace: bool = False,
    shard: tuple[int, int] = (0, 1),
    scheduler: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    scale: float | None = None,
    blur: Blur = 0,
    outlines: bool = False,
    page: PageSize | None = None,
    margin: float | None = None,
    bleed: float | None = None,
    include_original: bool = False,
    on_progress: Callable[[BatchSummary], object] | None = None,
    **options: Unpack[BatchOptions],
) -> BatchSummary:
    """Fits the images in folders, globs, files and tar shards, and writes under `output`.

    With `trace`, it traces them, and takes the options of `trace`.
    A bad file is recorded in the report, and the run goes on. Calling it again resumes.
    """
    from strokewise.batch.job import new_job  # Late, since most programs never need these.
    from strokewise.batch.run import run

    extras = Extras(
        scale,
        blur,
        None,
        include_original,
        outlines=outlines,
        page=checked_page(page, margin, bleed),
    )
    job = new_job(output, formats, shard, device, extras, options, trace)
    sources = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return run(job, sources, scheduler, threads, on_progress, options.get("progress"))


def load_many(path: FilePath | Iterable[FilePath]) -> Drawings:
    """Reads a JSON Lines or Parquet shard, a batch's output folder, or a list of those."""
    from strokewise.batch.loading import load_all

    is_list = isinstance(path, Iterable) and not isinstance(path, str | bytes)
    return Drawings(load_all(cast(Iterable[FilePath], path if is_list else [path])))
