"""Many drawings in one file of JSON Lines, each with the name of its input."""

import io
import json
from typing import Any

from strokewise.commands.display_list import DisplayList
from strokewise.commands.display_lists import DisplayLists
from strokewise.formats.json_format import to_json
from strokewise.formats.loading import drawing_from
from strokewise.support.errors import reason
from strokewise.support.files import to_text


def to_line(drawing: DisplayList, **keys: object) -> bytes:
    """With those keys first. `strokewise.load` reads it as it is."""
    text = to_json(drawing).replace("\n  ", "").replace("\n", "")
    return f"{json.dumps(keys)[:-1]}, {text[1:]}\n".encode()


def line_start(line: bytes) -> bytes:
    """The part that names its input."""
    return line[: line.find(b', "format": ')]


def from_lines(data: bytes) -> DisplayLists:
    parts = []
    for number, line in enumerate(io.StringIO(to_text(data), newline=None), 1):
        try:
            if line.strip():
                parts.append(from_document(json.loads(line)))
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number:,} is not valid JSON ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise ValueError(f"line {number:,}: {reason(error)}") from error
    return DisplayLists.joined(parts)


def from_document(document: Any) -> DisplayLists:
    drawings = DisplayLists.of_one(drawing_from(document))
    if not isinstance(name := document.get("input"), str | None):
        raise ValueError("input must be a name")
    return drawings.with_headers(name=name)
