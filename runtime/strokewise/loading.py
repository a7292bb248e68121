"""Reads saved drawings."""

import dataclasses
import json
import os
from collections.abc import Iterator
from typing import IO, Any

from strokewise import checks
from strokewise.commands import Command
from strokewise.drawing import Drawing
from strokewise.errors import DrawingError, reason
from strokewise.export import json_format
from strokewise.files import FilePath
from strokewise.limits import MAX_DRAWING_BYTES, MAX_SIDE


def load(source: FilePath | bytes | IO[bytes] | IO[str]) -> Drawing:
    """Reads a drawing's JSON from a path, bytes or a file object."""
    name = repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else "the drawing"
    try:
        return _drawing(_document(source))
    except KeyError as error:
        raise DrawingError(f"cannot load {name}: it has no {error}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise DrawingError(f"cannot load {name}: {reason(error)}") from error


def _document(source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        if os.path.getsize(source) > MAX_DRAWING_BYTES:
            raise ValueError(f"it is larger than {MAX_DRAWING_BYTES:,} bytes")
        with open(source, "rb") as file:
            source = file.read()
    elif hasattr(source, "read"):
        source = source.read()
    if not isinstance(source, str | bytes | bytearray):
        raise ValueError(f"a {type(source).__name__} is not a path, bytes or a file")
    if not source.strip():
        raise ValueError("it is empty")
    try:
        return json.loads(source)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON ({reason(error)})") from error


def _drawing(document: Any) -> Drawing:
    if not isinstance(document, dict) or document.get("format") != json_format.FORMAT:
        raise ValueError(f"its format is not {json_format.FORMAT}")
    if document["version"] != json_format.VERSION:
        raise ValueError(
            f"it has version {document['version']!r}, and this release reads {json_format.VERSION}"
        )
    drawing = Drawing.from_commands(
        _commands(document["commands"]),
        document["width"],
        document["height"],
        document["background"],
        document["blend"],
    )
    error, size = document.get("error"), document.get("work_size")
    if error is not None:
        error = checks.named(ValueError, "error", checks.real, error, 0, 255)
    if size is not None:
        if not isinstance(size, list) or len(size) != 2:
            raise ValueError("work_size must be a width and a height")
        size = tuple(
            checks.named(ValueError, "work_size", checks.whole, n, 1, MAX_SIDE) for n in size
        )
    return dataclasses.replace(drawing, error=error, work_size=size)


def _commands(entries: Any) -> Iterator[Command]:
    if not isinstance(entries, list):
        raise ValueError("commands must be a list")
    for index, entry in enumerate(entries):
        try:
            yield Command(entry["basis"], entry["params"], entry["color"], entry["alpha"])
        except (KeyError, TypeError):
            raise ValueError(f"commands[{index}] must have {', '.join(Command._fields)}") from None
