"""Fits many files, in a way that survives bad files, crashes and interruptions."""

import os
from collections.abc import Callable, Iterable
from typing import Unpack, cast

from strokewise.batch.summary import BatchSummary
from strokewise.drawings import Drawings
from strokewise.formats.encoding import Extras
from strokewise.formats.svg_frame import Blur
from strokewise.options import FitOptions
from strokewise.support.files import FilePath


def run_batch(
    inputs: FilePath | Iterable[FilePath],
    output: FilePath,
    formats: str | Iterable[str] | None = None,
    *,
    shard: tuple[int, int] = (0, 1),
    scheduler: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    scale: float | None = None,
    blur: Blur = 0,
    include_original: bool = False,
    on_progress: Callable[[BatchSummary], object] | None = None,
    **options: Unpack[FitOptions],
) -> BatchSummary:
    """Fits the images in folders, globs, files and tar shards, and writes under `output`.

    A bad file is recorded in the report, and the run goes on. Calling it again resumes.
    """
    from strokewise.batch.job import new_job  # Late, since most programs never need these.
    from strokewise.batch.run import run

    extras = Extras(scale, blur, None, include_original)
    job = new_job(output, formats, shard, device, extras, options)
    sources = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return run(job, sources, scheduler, threads, on_progress, options.get("progress"))


def load_many(path: FilePath | Iterable[FilePath]) -> Drawings:
    """Reads a JSON Lines or Parquet shard, a batch's output folder, or a list of those."""
    from strokewise.batch.loading import load_all

    is_list = isinstance(path, Iterable) and not isinstance(path, str | bytes)
    return Drawings(load_all(cast(Iterable[FilePath], path if is_list else [path])))
