"""Reads saved JSON, and drawings from it."""

import contextlib
import dataclasses
import gc
import io
import json
import operator
import os
import reprlib
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.commands.checking import TOO_MANY, checked_drawing
from strokewise.commands.display_list import DisplayList
from strokewise.commands.pens import Plot
from strokewise.commands.table import Command
from strokewise.formats import json_format
from strokewise.formats.packed import from_packed, is_packed
from strokewise.support import checks
from strokewise.support.errors import DrawingError, reason
from strokewise.support.files import PIECE_BYTES, FilePath, check_file_size, read_bytes
from strokewise.support.limits import MAX_COMMANDS, MAX_FILE_BYTES, MAX_SIDE, MAX_VARIANTS

T = TypeVar("T")

SHORTEST_COMMAND_BYTES = 50  # So a smaller file cannot have too many, and is not counted.
PARQUET_START = b"PAR1"
_USE_LOAD_MANY = "; strokewise.load_many reads the drawings of a batch"


def load_drawing(source: FilePath | bytes | IO[bytes]) -> DisplayList:
    with collector_paused():
        return load_json(source, json_format.FORMAT, json_format.VERSION, _drawing, from_packed)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """JSON has no cycles, and looking for them takes over half the time of a large drawing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def load_json(
    source: Any,
    file_format: str,
    version: int,
    build: Callable[[Any], T],
    unpack: Callable[[bytes], T] | None = None,
) -> T:
    name = repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else "the JSON"
    try:
        data = _read(source)
        if unpack and is_packed(data):
            return unpack(data)
        return _built(_document(data), file_format, version, build)
    except (OSError, ValueError, RecursionError) as error:
        raise DrawingError(f"cannot load {name}: {reason(error)}") from error


def drawing_from(document: Any) -> DisplayList:
    """From JSON that has been parsed. It raises ValueError."""
    return _built(document, json_format.FORMAT, json_format.VERSION, _drawing)


def _built(document: Any, file_format: str, version: int, build: Callable[[Any], T]) -> T:
    found = document.get("format") if isinstance(document, dict) else None
    if found != file_format:
        raise ValueError(f"its format is {reprlib.repr(found)}, not {file_format}")
    try:
        check_version(document["version"], version)
        return build(document)
    except KeyError as error:
        raise ValueError(f"it has no {error}") from None


def check_version(saved: Any, latest: int) -> None:
    if saved not in range(1, latest + 1):
        raise ValueError(
            f"it has version {reprlib.repr(saved)}, and this release reads up to {latest}"
        )


def _read(source: Any) -> bytes:
    if isinstance(source, bytes | bytearray):
        source = io.BytesIO(source)
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise ValueError(f"a {type(source).__name__} is not a path, bytes or a file")
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        with open(source, "rb") as file:
            _check_count(file, os.path.getsize(source))
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        raise ValueError(f"it is a folder{_USE_LOAD_MANY}")
    return read_bytes(source)


def _document(data: bytes) -> Any:
    if data.startswith(PARQUET_START):
        raise ValueError(f"it is Parquet{_USE_LOAD_MANY}")
    _check_count(io.BytesIO(data), len(data))
    try:
        return json.loads(data)
    except ValueError as error:
        if isinstance(error, json.JSONDecodeError) and error.doc.startswith('{"input"', error.pos):
            raise ValueError(f"it is a shard{_USE_LOAD_MANY}") from None
        raise ValueError(f"it is not valid JSON ({reason(error)})") from error


def _check_count(file: IO[bytes], size: int) -> None:
    """Refuses too many commands before they cost the time and memory of parsing."""
    check_file_size(size, MAX_FILE_BYTES)
    count = 0
    while size > SHORTEST_COMMAND_BYTES * MAX_COMMANDS and (piece := file.read(PIECE_BYTES)):
        count += piece.count(b'"alpha"')
        if count > MAX_COMMANDS + MAX_VARIANTS:  # A variant's label may have the word too.
            raise ValueError(TOO_MANY)


def _drawing(document: Any) -> DisplayList:
    if not isinstance(table := document.get("bases", {}), dict):
        raise ValueError("bases must map names to variants")
    canvas = (document[key] for key in ("width", "height", "background", "blend"))
    own = [Descriptor.from_json(name, entry) for name, entry in table.items()]
    drawing = checked_drawing(entries(document, "commands", Command), own, *canvas)
    error, work_size = document.get("error"), _size(document, "work_size")
    if error is not None:
        error = checks.named(ValueError, "error", checks.real, error, 0, 255)
    error_size = _size(document, "error_size") if "error_size" in document else work_size
    plot = None if document.get("plot") is None else Plot.from_json(document["plot"])
    facts = {"error": error, "work_size": work_size, "error_size": error_size, "plot": plot}
    return dataclasses.replace(drawing, **facts, ids=_ids(document.get("ids"), len(drawing)))


def _ids(ids: Any, count: int) -> NDArray[np.int64] | None:
    """Files have always been free to have other keys, so one that is not ours is passed over."""
    if not isinstance(ids, list) or len(ids) != count:
        return None
    return np.array(ids, np.int64) if all(type(n) is int and 0 <= n < 2**53 for n in ids) else None


def _size(document: Any, name: str) -> tuple[int, int] | None:
    if (size := document.get(name)) is None:
        return None
    if not isinstance(size, list) or len(size) != 2:
        raise ValueError(f"{name} must be a width and a height")
    width, height = (checks.named(ValueError, name, checks.whole, n, 1, MAX_SIDE) for n in size)
    return width, height


def entries(document: Any, name: str, kind: Any) -> Iterator[Any]:
    if not isinstance(document[name], list):
        raise ValueError(f"{name} must be a list")
    fields = operator.itemgetter(*kind._fields)
    for index, entry in enumerate(document[name]):
        try:
            yield fields(entry)
        except (KeyError, TypeError):
            raise ValueError(f"{name}[{index}] must have {', '.join(kind._fields)}") from None
