"""Many drawings in one Parquet file. A row has what a line of JSON Lines does."""

import functools
import io
import json
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import PATH
from strokewise.commands.arrays import checked_lists, known_bases, padded
from strokewise.commands.display_lists import DisplayLists
from strokewise.formats import json_format
from strokewise.formats.loading import check_version
from strokewise.formats.shards import from_document, line_start, to_line
from strokewise.support.errors import OptionError, reason
from strokewise.support.limits import MAX_SIDE

_BASES, _COMMANDS = b' "bases": ', b', "commands": ['


def arrow() -> Any:
    try:
        import pyarrow.compute
        import pyarrow.json
        import pyarrow.parquet
    except ImportError:
        raise OptionError("Parquet needs an extra: pip install 'strokewise[parquet]'") from None
    return pyarrow


@functools.cache
def _schemas() -> tuple[Any, Any]:
    """Of the columns that are parsed from a line, and of all."""
    pa = arrow()

    def list_of(kind: Any) -> Any:
        return pa.list_(pa.field("element", kind))  # The name that Parquet gives it.

    command = {
        "basis": pa.string(),
        "params": list_of(pa.float64()),
        "color": list_of(pa.uint8()),
        "alpha": pa.float64(),
    }
    parsed = {
        **dict.fromkeys(("version", "width", "height"), pa.int32()),
        "blend": pa.string(),
        "background": list_of(pa.uint8()),
        "error": pa.float64(),
        **dict.fromkeys(("error_size", "work_size"), list_of(pa.int32())),
        "commands": list_of(pa.struct(command)),
    }
    whole = {"input": pa.string(), **parsed, "bases": pa.string(), "input_bytes": pa.binary()}
    return pa.schema(parsed), pa.schema(whole, {"format": json_format.FORMAT})


def lines_to_parquet(lines: Iterable[bytes]) -> bytes:
    """From lines as `to_line` writes them."""
    pa, (parsed, whole) = arrow(), _schemas()
    names, bases, rests = [], [], []
    for line in lines:
        start = line_start(line)
        names.append(json.loads(start + b"}")["input"])
        head, has_bases, tail = line[len(start) + 2 :].partition(_BASES)
        own, commands, tail = tail.rpartition(_COMMANDS) if has_bases else (b"", b"", b"")
        bases.append(own or None)
        rests.append(b"{" + head + commands[1:] + tail)
    table = pa.json.read_json(
        io.BytesIO(b"".join(rests)),
        pa.json.ReadOptions(block_size=max(1 << 20, 2 * max(map(len, rests)))),
        pa.json.ParseOptions(explicit_schema=parsed, unexpected_field_behavior="ignore"),
    )
    # Parquet's text must be UTF-8, and a file's name need not be.
    shown = [name.encode(errors="backslashreplace").decode() for name in names]
    exact = [None if a == b else os.fsencode(a) for a, b in zip(names, shown, strict=True)]
    table = pa.table([shown, *table.combine_chunks().columns, bases, exact], schema=whole)
    pa.parquet.write_table(table, out := io.BytesIO(), compression="zstd")
    return out.getvalue()


def parquet_to_lines(data: bytes) -> tuple[list[bytes], bool]:
    """Undoes `lines_to_parquet`, and says whether the lines are all that the file has."""
    drawings = _drawings(table := _read(data))
    is_all = table.schema.equals(_schemas()[1], check_metadata=True)
    return [
        to_line(each, input=name)
        for name, each in zip(drawings.headers["name"], drawings.each(), strict=True)
    ], is_all


def from_parquet(data: bytes) -> DisplayLists:
    """It may have been filtered, given more columns, and saved again by another program."""
    return _drawings(_read(data))


def _read(data: bytes) -> Any:
    pa = arrow()
    try:
        return pa.parquet.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is damaged Parquet ({reason(error)})") from error


def _drawings(table: Any) -> DisplayLists:
    pa, (parsed, whole) = arrow(), _schemas()
    if missing := [name for name in parsed.names if name not in table.schema.names]:
        raise ValueError(f"it has no column {missing[0]!r}, so it is not a shard of drawings")
    columns = {}
    for field in whole:
        # Other programs guess the type of an empty column, so it is not cast.
        if field.name not in table.schema.names or table[field.name].null_count == len(table):
            columns[field.name] = pa.nulls(len(table), field.type)
            continue
        try:
            columns[field.name] = table[field.name].cast(field.type).combine_chunks()
        except pa.ArrowException as error:
            raise ValueError(f"its column {field.name!r} is of another type") from error
    for version in columns["version"].unique().to_pylist():
        check_version(version, json_format.VERSION)
    exact = columns.pop("input_bytes").to_pylist()
    names = [
        os.fsdecode(b) if b else a for a, b in zip(columns["input"].to_pylist(), exact, strict=True)
    ]
    # Paths are of any length, and padding them all to the longest could fill the memory.
    has_paths = PATH.name in columns["commands"].flatten().field("basis").unique().to_pylist()
    if columns["bases"].null_count == len(table) and not has_paths:
        return _from_columns(columns).with_headers(name=names)
    rows = pa.table(columns).to_pylist()
    documents = (
        row | {"format": json_format.FORMAT, "bases": json.loads(row["bases"] or "{}")}
        for row in rows
    )
    return DisplayLists.joined(list(map(from_document, documents))).with_headers(name=names)


def _from_columns(columns: dict[str, Any]) -> DisplayLists:
    """For built-in bases, with no Python for each drawing."""
    if len(blends := columns["blend"].unique().to_pylist() or ["over"]) > 1:
        raise ValueError("the drawings have both blends, and a set of them can have only one")
    basis, params, colors, alphas = columns["commands"].flatten().flatten()
    basis = basis.dictionary_encode(null_encoding="encode")
    bases, kinds = known_bases(basis.dictionary.to_pylist(), ()), _numbers(basis.indices)
    lengths = np.array([each.width for each in bases], int)[kinds]
    if (_numbers(params.value_lengths()) != lengths).any():
        raise ValueError("a command has the wrong number of params")
    shown = _numbers(columns["background"].is_valid())
    canvases = (
        _numbers(columns["commands"].value_lengths().fill_null(0)),
        np.column_stack([_numbers(columns["width"]), _numbers(columns["height"])]),
        np.column_stack([_tuples("background", columns["background"], 3), 255 * shown]),
    )
    if colors.null_count:
        raise ValueError("a command has no color")
    commands = (
        kinds,
        padded(_numbers(params.flatten()), lengths),
        _tuples("color", colors, 3),
        _numbers(alphas),
    )
    sizes = {name: _tuples(name, columns[name], 2) for name in ("error_size", "work_size")}
    errors = _numbers(columns["error"])
    if ((errors < 0) | (errors > 255)).any() or any(
        ((s < 0) | (s > MAX_SIDE)).any() for s in sizes.values()
    ):
        raise ValueError("an error, or a size at which it was measured, is out of range")
    return checked_lists(bases, blends[0], canvases, commands).with_headers(error=errors, **sizes)


def _numbers(column: Any) -> NDArray[Any]:
    """A missing one is NaN."""
    values: NDArray[Any] = column.to_numpy(zero_copy_only=False)
    return values


def _tuples(name: str, column: Any, length: int) -> NDArray[Any]:
    """A missing one is zeros."""
    lengths, values = _numbers(column.value_lengths().fill_null(0)), column.flatten()
    if values.null_count or (lengths != length * _numbers(column.is_valid())).any():
        raise ValueError(f"{name} must be {length} numbers")
    return padded(_numbers(values), lengths, length)
