"""A basis's path as PDF's operators, for many commands at once."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strokewise.bases.descriptor import Descriptor
from strokewise.commands.paths import CODE, GRADIENT, GRADIENT_NUMBERS
from strokewise.kernels import kernels
from strokewise.support.numbers import filled, in_order

Params = NDArray[Any]  # [commands, numbers]

DECIMALS = 3
_OPERATORS = {"M": "%s %s m ", "L": "%s %s l ", "C": "%s %s %s %s %s %s c "}
_QUARTER = np.array([1 + 0.5523j, 0.5523 + 1j, 1j])
# As points of the plane, with radii of 1.
_OVAL = "MCCCC", np.concatenate([[1], *(_QUARTER * 1j**turn for turn in range(4))])
_BOX = "MLLL", np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])


def spelled(template: str, numbers: Params, decimals: int = DECIMALS) -> list[str]:
    """PDF has no exponents."""
    return filled(template.replace("%s", f"%.{decimals}f"), numbers.T.tolist())


def paths(basis: Descriptor, params: Params) -> list[str]:
    """For a built-in basis. A stroke's also sets its width."""
    if not basis.is_path:
        return _path(basis.verbs_for(params.shape[1]), basis.path(params))
    return in_order(len(params), ((rows, _path(v, p)) for rows, v, p in _by_verbs(params)))


def outline(data: str) -> str:
    """Of a variant."""
    numbers = np.array([re.sub("[A-Z]", " ", data).split()], float)
    return _path(re.sub("[^MLQC]", "", data), numbers)[0]


def _by_verbs(params: Params) -> Iterator[tuple[NDArray[np.intp], str, Params]]:
    steps = np.where(kernels.path_kinds(params) == CODE, params, -1).astype(np.int8)
    groups: dict[bytes, list[int]] = {}
    for row, layout in enumerate(map(np.ndarray.tobytes, steps)):
        groups.setdefault(layout, []).append(row)
    for rows in map(np.array, groups.values()):
        codes = steps[rows[0]]
        codes = codes[:-GRADIENT_NUMBERS] if GRADIENT in codes else codes
        verbs = "".join("MLQC"[code] for code in codes[codes >= 0].tolist())
        yield rows, verbs, params[rows[:, None], np.flatnonzero(codes < 0)]


def _path(verbs: str, p: Params) -> list[str]:
    if verbs.endswith("W"):
        return list(map(str.__add__, spelled("%s w ", p[:, -1:]), _path(verbs[:-1], p[:, :-1])))
    if verbs[0] in "OEB":
        across, down = p[:, 2:3], p[:, 2:3] if verbs == "O" else p[:, 3:4]
        turn = np.exp(1j * np.radians(p[:, -1:])) if verbs.endswith("R") else 1
        verbs, unit = _BOX if verbs[0] == "B" else _OVAL
        points = p[:, :1] + 1j * p[:, 1:2] + turn * (across * unit.real + 1j * down * unit.imag)
        p = points.view(float)
    # Each number is a mix of two columns: the same one, but for a quadratic's, which PDF lacks.
    near, far, last, at = list[int](), list[int](), [0, 1], 0
    for verb in verbs:
        if verb in "HV":
            new, at = [at, last[1]] if verb == "H" else [last[0], at], at + 1
        else:
            new = list(range(at, at := at + {"Q": 4, "C": 6}.get(verb, 2)))
        near += new[:2] + new if verb == "Q" else new
        far += last + new[2:] + new[2:] if verb == "Q" else new
        last = new[-2:]
    template = "".join(_OPERATORS[verb] for verb in verbs.translate(str.maketrans("HVQ", "LLC")))
    return spelled(template, p[:, near] + (p[:, far] - p[:, near]) / 3)
