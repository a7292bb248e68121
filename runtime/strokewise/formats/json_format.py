"""The drawing format: JSON, with one command on each line."""

import json
from typing import TYPE_CHECKING

import numpy as np

from strokewise.support.numbers import PLAIN, filled, in_order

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
        "error_size": drawing.error_size,
        "work_size": drawing.work_size,
    }
    table, groups = drawing.table, []
    for basis, rows, params in table.by_basis():
        template = (
            f'\n  {{"basis": {json.dumps(basis.name).replace("%", "%%")}, '
            f'"params": [{", ".join(["%s"] * len(basis.kinds))}], '
            '"color": [%s, %s, %s], "alpha": %s}'
        )
        numbers = np.column_stack([params, table.colors[rows], table.alphas[rows]])
        groups.append((rows, filled(template, PLAIN.columns(numbers))))
    commands = ",".join(in_order(len(drawing), groups))
    own = {marks.name: marks.to_json() for marks in drawing.bases}
    bases = f'\n "bases": {json.dumps(own)},' if own else ""
    return f'{json.dumps(header)[:-1]},{bases}\n "commands": [{commands}]}}\n'
