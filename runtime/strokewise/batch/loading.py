"""Reads back the drawings that a batch wrote."""

import glob
import os
from collections.abc import Iterable, Iterator

from strokewise.bases.descriptor import BUILT_IN
from strokewise.batch.job import SHARD_FORMATS
from strokewise.batch.ledger import PART
from strokewise.batch.lines import SHARD_NAME
from strokewise.batch.records import parse_record
from strokewise.commands.display_lists import DisplayLists
from strokewise.formats.loading import PARQUET_START, collector_paused, load_drawing
from strokewise.formats.parquet import from_parquet
from strokewise.formats.shards import from_lines
from strokewise.support.errors import DrawingError, OptionError, reason
from strokewise.support.files import FilePath, read_maybe_empty


def load_all(paths: Iterable[FilePath]) -> DisplayLists:
    """Built-in kinds take the registry's order, so that it does not depend on the first drawing."""
    parts: list[DisplayLists] = []
    with collector_paused():
        for path in paths:
            if not isinstance(path, str | os.PathLike):
                raise DrawingError(f"load_many takes paths, not {type(path).__name__}")
            parts += _from_folder(os.fspath(path)) if os.path.isdir(path) else [_from_shard(path)]
    used = {basis for part in parts for basis in part.geometry.bases}
    bases = [basis for basis in BUILT_IN.values() if basis in used]
    return DisplayLists.joined([part for part in parts if len(part)], bases=bases)


def _from_shard(path: FilePath) -> DisplayLists:
    try:
        data = read_maybe_empty(path)
        return from_parquet(data) if data.startswith(PARQUET_START) else from_lines(data)
    except OptionError:
        raise
    except (OSError, ValueError, RecursionError) as error:
        raise DrawingError(f"cannot load {os.fspath(path)!r}: {reason(error)}") from error


def _from_folder(folder: str) -> Iterator[DisplayLists]:
    """Its latest run's drawings. Without a report, those of all its shards."""
    shards, inputs = set[str](), list[str]()
    for report in _latest_reports(folder):
        with open(report, "rb") as file:
            for record in filter(None, map(parse_record, file)):
                shards.update(filter(SHARD_NAME.fullmatch, record.outputs))
                if "json" in record.outputs and not shards:
                    inputs.append(record.input)
    if not shards and not inputs:
        shards = set(filter(SHARD_NAME.fullmatch, glob.glob("drawings*", root_dir=folder)))
    for kind in reversed(SHARD_FORMATS):  # Parquet is the quicker to read.
        if names := sorted(name for name in shards if name.endswith(kind)):
            yield from (_from_shard(os.path.join(folder, name)) for name in names)
            return
    if not inputs:
        raise DrawingError(
            f"cannot load {folder!r}: it has no drawings of a batch in parquet, jsonl or json"
        )
    for name in inputs:
        drawing = load_drawing(os.path.join(folder, f"{name}.json"))
        yield DisplayLists.of_one(drawing).with_headers(name=name)


def _latest_reports(folder: str) -> list[str]:
    """One for each part of the latest split of the inputs."""

    def parts(path: str) -> str | None:
        found = PART.search(os.path.basename(path))
        return found[1] if found else None

    paths = sorted(
        os.path.join(folder, name) for name in glob.glob("report*.jsonl", root_dir=folder)
    )
    paths = list(filter(os.path.isfile, paths))
    latest = parts(max(paths, key=os.path.getmtime, default=""))
    return [path for path in paths if parts(path) == latest]
