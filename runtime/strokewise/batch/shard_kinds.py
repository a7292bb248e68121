"""The formats that hold many inputs in a file. Each is made from lines, and gives them back."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from strokewise.formats.manifest import lines_to_manifest, manifest_to_lines
from strokewise.formats.packed import PACKED
from strokewise.formats.parquet import lines_to_parquet, parquet_to_lines


class Container(NamedTuple):
    from_lines: Callable[[Iterable[bytes]], bytes]
    to_lines: Callable[[bytes], tuple[list[bytes], bool]]


CONTAINERS = {
    "parquet": Container(lines_to_parquet, parquet_to_lines),
    PACKED: Container(lines_to_manifest, manifest_to_lines),
}
SHARD_FORMATS = ("jsonl", *CONTAINERS)

_TAG = r"((?:-\d+-of-(\d+))?)"
_SHARD = re.compile(rf"drawings{_TAG}-\d{{5,}}\.(jsonl|parquet)")
_MANIFEST = re.compile(rf"manifest{_TAG}(?:-\d{{5,}})?\.json")


class ShardName(NamedTuple):
    name: str
    tag: str
    parts: str | None  # How many the inputs were split into.
    kind: str


def shard_name(kind: str, tag: str, number: int) -> str:
    """A manifest has a number only where an earlier one was edited, and is kept."""
    if kind == PACKED:
        return f"manifest{tag}{f'-{number:05}' if number else ''}.json"
    return f"drawings{tag}-{number:05}.{kind}"


def parse_shard_name(name: str) -> ShardName | None:
    if found := _MANIFEST.fullmatch(name):
        return ShardName(name, found[1], found[2], PACKED)
    if found := _SHARD.fullmatch(name):
        return ShardName(name, found[1], found[2], found[3])
    return None
