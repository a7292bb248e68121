"""The drawing format: JSON, with one command on each line."""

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
    commands = ",".join(
        f'\n  {{"basis": "{basis}", "params": [{", ".join(map(plain, params))}], '
        f'"color": {list(color)}, "alpha": {plain(alpha)}}}'
        for basis, params, color, alpha in drawing
    )
    return f'{json.dumps(header)[:-1]},\n "commands": [{commands}]}}\n'
