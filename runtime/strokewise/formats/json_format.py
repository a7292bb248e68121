"""The drawing format: JSON, with one command on each line."""

import json

import numpy as np

from strokewise.bases.descriptor import NAMED, PEN
from strokewise.commands.display_list import DisplayList
from strokewise.support.numbers import PLAIN, filled, in_order

FORMAT = "strokewise.drawing"
# A file has the first version that has all its bases, so that older programs can replay most.
VERSION = max(basis.version for basis in NAMED.values())


def to_json(drawing: DisplayList) -> str:
    least = PEN.version if drawing.plot else 1
    header = {
        "format": FORMAT,
        "version": max([basis.version for basis in drawing.geometry.used()] + [least]),
        "width": drawing.width,
        "height": drawing.height,
        "blend": drawing.blend,
        "background": drawing.background,
        "error": drawing.error,
        "error_size": drawing.error_size,
        "work_size": drawing.work_size,
    }
    if drawing.plot:
        header["plot"] = drawing.plot.to_json()
    if drawing.ids is not None:
        header["ids"] = drawing.ids.tolist()
    groups = []
    for basis, rows, params in drawing.geometry.by_basis():
        template = (
            f'\n  {{"basis": {json.dumps(basis.name).replace("%", "%%")}, '
            f'"params": [{", ".join(["%s"] * params.shape[1])}], '
            '"color": [%s, %s, %s], "alpha": %s}'
        )
        numbers = np.column_stack([params, *drawing.paints.take(rows)])
        groups.append((rows, filled(template, PLAIN.columns(numbers))))
    commands = ",".join(in_order(len(drawing), groups))
    own = {basis.name: basis.to_json() for basis in drawing.bases}
    bases = f'\n "bases": {json.dumps(own)},' if own else ""
    return f'{json.dumps(header)[:-1]},{bases}\n "commands": [{commands}]}}\n'
