"""Reads back the drawings that a batch wrote."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from strokewise.bases.descriptor import NAMED
from strokewise.batch.ledger import PART
from strokewise.batch.records import parse_record
from strokewise.batch.shard_kinds import parse_shard_name
from strokewise.commands.display_lists import DisplayLists
from strokewise.formats.loading import PARQUET_START, collector_paused, load_drawing
from strokewise.formats.parquet import from_parquet
from strokewise.formats.shards import from_lines
from strokewise.support.errors import DrawingError, OptionError, reason
from strokewise.support.files import FilePath, read_bytes

_QUICKEST_FIRST = ("parquet", "jsonl", "json")


def load_all(paths: Iterable[FilePath]) -> DisplayLists:
    """Built-in kinds take the registry's order, so that it does not depend on the first drawing."""
    parts: list[DisplayLists] = []
    with collector_paused():
        for path in paths:
            if not isinstance(path, str | os.PathLike):
                raise DrawingError(f"load_many takes paths, not {type(path).__name__}")
            parts += _from_folder(os.fspath(path)) if os.path.isdir(path) else [_from_shard(path)]
    used = {basis for part in parts for basis in part.geometry.bases}
    bases = [basis for basis in NAMED.values() if basis in used]
    return DisplayLists.joined([part for part in parts if len(part)], bases=bases)


def _from_shard(path: FilePath) -> DisplayLists:
    if os.fspath(path).endswith(".json"):
        return DisplayLists.of_one(load_drawing(path))
    try:
        data = read_bytes(path)
        return from_parquet(data) if data.startswith(PARQUET_START) else from_lines(data)
    except OptionError:
        raise
    except (OSError, ValueError, RecursionError) as error:
        raise DrawingError(f"cannot load {os.fspath(path)!r}: {reason(error)}") from error


def _from_folder(folder: str) -> list[DisplayLists]:
    """Its latest run's drawings. Without a report, those of all its shards."""
    if glob.glob(".strokewise*/", root_dir=folder):
        raise DrawingError(
            f"cannot load {folder!r}: a run has not finished there; finish it, or name the shards"
        )
    if reports := _latest_reports(folder):
        found = [part for report in reports for part in _reported(folder, report)]
    else:
        found = _all_shards(folder)
    if not found:
        raise DrawingError(
            f"cannot load {folder!r}: it has no drawings of a latest run in parquet, jsonl or json"
        )
    return found


def _all_shards(folder: str) -> list[DisplayLists]:
    for kind in _QUICKEST_FIRST:
        paths = glob.glob(f"drawings*.{kind}", root_dir=folder)
        if names := sorted(filter(parse_shard_name, paths)):
            return [_from_shard(os.path.join(folder, name)) for name in names]
    return []


def _reported(folder: str, report: str) -> Iterator[DisplayLists]:
    """Each from the quickest of its formats. An edited shard may also hold rows that are stale."""
    inputs = defaultdict[str, list[str]](list)  # By the file that has them.
    with open(report, "rb") as file:
        for record in filter(None, map(parse_record, file)):
            files = {s.kind: s.name for s in map(parse_shard_name, record.outputs) if s}
            if "json" in record.outputs:
                files["json"] = f"{record.input}.json"
            if kind := next((kind for kind in _QUICKEST_FIRST if kind in files), None):
                inputs[files[kind]].append(record.input)
    for name, its in inputs.items():
        drawings = _from_shard(os.path.join(folder, name))
        if name.endswith(".json"):
            drawings = drawings.with_headers(name=its[0])
        elif (names := drawings.headers["name"].tolist()) != its:
            drawings = drawings.take(np.fromiter(map(set(its).__contains__, names), bool))
        yield drawings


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
