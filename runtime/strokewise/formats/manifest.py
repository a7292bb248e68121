"""Many packed pictures in one JSON object, by their inputs' names."""

import base64
import json
from collections.abc import Iterable

from strokewise.formats.packed import Unpacked

FORMAT = "strokewise.packed"


def to_line(name: str, drawing: Unpacked) -> bytes:
    """A batch keeps each entry as a line, as it does those of its other shards."""
    text = base64.b64encode(drawing.data).decode()
    return _line(name, {"width": drawing.width, "height": drawing.height, "packed": text})


def _line(name: str, entry: dict[str, object]) -> bytes:
    return f"{json.dumps({'input': name, 'format': FORMAT, **entry})}\n".encode()


def lines_to_manifest(lines: Iterable[bytes]) -> bytes:
    entries = []
    for entry in map(json.loads, lines):
        name, _ = entry.pop("input"), entry.pop("format")
        entries.append(f"{json.dumps(name)}: {json.dumps(entry)}")
    # With "<" escaped, it can be pasted into a page's script, whatever the files are called.
    return ("{\n" + ",\n".join(entries) + "\n}\n").replace("<", "\\u003c").encode()


def manifest_to_lines(data: bytes) -> tuple[list[bytes], bool]:
    """With whether they are all of it, as for Parquet. It raises ValueError."""
    try:
        return [_line(name, entry) for name, entry in json.loads(data).items()], True
    except (AttributeError, TypeError, RecursionError) as error:
        raise ValueError("it is not a manifest") from error
