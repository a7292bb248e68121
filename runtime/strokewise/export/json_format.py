"""The drawing format: JSON, with one command on each line."""

import functools
import json
from typing import TYPE_CHECKING

from strokewise.export.numbers import plain

if TYPE_CHECKING:
    from strokewise.drawing import Drawing

FORMAT = "strokewise.drawing"
VERSION = 1


def to_json(drawing: "Drawing") -> str:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "width": drawing.width,
        "height": drawing.height,
        "blend": drawing.blend,
        "background": drawing.background,
        "error": drawing.error,
        "work_size": drawing.work_size,
    }
    quoted = functools.cache(json.dumps)
    commands = ",".join(
        f'\n  {{"basis": {quoted(basis)}, "params": [{", ".join(map(plain, params))}], '
        f'"color": {list(color)}, "alpha": {plain(alpha)}}}'
        for basis, params, color, alpha in drawing
    )
    table = {marks.name: marks.to_json() for marks in drawing.bases}
    bases = f'\n "bases": {json.dumps(table)},' if table else ""
    return f'{json.dumps(header)[:-1]},{bases}\n "commands": [{commands}]}}\n'
