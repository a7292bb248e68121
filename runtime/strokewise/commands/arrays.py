"""Drawings to and from arrays that have a row for each, padded with zeros."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from strokewise.bases.descriptor import NAMED, Descriptor, ranges_of
from strokewise.commands.checking import TOO_MANY
from strokewise.commands.display_lists import DisplayLists, new_headers
from strokewise.commands.paths import check_path
from strokewise.commands.table import Geometry, Paints, offsets_of
from strokewise.kernels import kernels
from strokewise.support import checks
from strokewise.support.errors import DrawingError
from strokewise.support.limits import MAX_COMMANDS, MAX_NUMBER, MAX_SIDE


def padded(values: NDArray[Any], lengths: NDArray[Any], longest: int = 0) -> NDArray[Any]:
    """Cuts `values` into rows of those lengths. Where all are equal, that copies nothing."""
    shape = (len(lengths), longest := max(longest, int(lengths.max(initial=0))), *values.shape[1:])
    if len(values) == len(lengths) * longest:
        return values.reshape(shape)
    rows = np.zeros(shape, values.dtype)
    rows[np.arange(longest) < lengths[:, None]] = values
    return rows


def param_rows(geometry: Geometry) -> NDArray[np.float64]:
    """[commands, P]: the `params` of each, which for an own basis end with the variant."""
    widest = max((basis.width for basis in geometry.bases), default=0)
    rows = padded(geometry.numbers, geometry.lengths, widest)
    for index, basis in enumerate(geometry.bases):
        if basis.is_own and (its := geometry.indices == index).any():
            rows[its, basis.width - 1] = geometry.variants[its]
    return rows


def known_bases(names: Sequence[str], own: Iterable[Descriptor]) -> tuple[Descriptor, ...]:
    """An own basis wins over a built-in name, but for the first of a name that is there twice."""
    own = list(own)
    if not all(isinstance(basis, Descriptor) for basis in own):
        raise DrawingError("bases must be the `bases` of a drawing; give names in kind_names")
    known = {name: basis for name, basis in NAMED.items() if not basis.is_pen}
    known |= {basis.name: basis for basis in own}
    for name in names:
        checks.named(DrawingError, "a basis", checks.one_of, name, known)
    return tuple(
        NAMED.get(name, known[name]) if name in names[place + 1 :] else known[name]
        for place, name in enumerate(names)
    )


def from_padded(
    bases: Sequence[Descriptor], blend: str, columns: dict[str, ArrayLike | None]
) -> DisplayLists:
    """`columns` has the arguments of `Drawings.from_arrays`."""

    def array(name: str, default: Any = None) -> NDArray[Any]:
        given = default if columns[name] is None else columns[name]
        try:
            values = np.asarray(given)
        except (TypeError, ValueError, RuntimeError) as error:
            raise DrawingError(f"{name} must be an array on the host ({error})") from error
        if values.dtype.kind not in "iuf":
            raise DrawingError(f"{name} must hold numbers, not {values.dtype}")
        return values

    def shaped(name: str, shape: tuple[int, ...], default: Any = None) -> NDArray[Any]:
        values = array(name, default)
        if values.shape not in (shape, shape[1:] if name in ("sizes", "backgrounds") else ()):
            raise DrawingError(f"{name} must have the shape {shape}, not {values.shape}")
        return np.broadcast_to(values, shape)

    params = array("params")
    if params.ndim != 3:
        raise DrawingError(f"params must be [drawings, commands, P], not {params.shape}")
    total, longest, width = params.shape
    are_fixed = bases and not any(basis.is_path for basis in bases)
    if are_fixed and params[..., max(basis.width for basis in bases) :].any():
        raise DrawingError(f"params has {width} numbers, which no kind takes; give kind_names")
    counts = shaped("counts", (total,), longest)
    _require("counts", counts, 0, longest, whole=True)
    if columns["kinds"] is None and len(bases) > 1:
        raise DrawingError("with several kind_names, kinds must say which each command has")
    channels = 3 if array("backgrounds", (0,) * 4).shape[-1:] == (3,) else 4
    backgrounds = np.full((total, 4), 255.0)
    backgrounds[:, :channels] = shaped("backgrounds", (total, channels), (0,) * 4)
    used = np.arange(longest) < counts[:, None]
    commands = (
        shaped("kinds", (total, longest), 0)[used],
        params[used],
        shaped("colors", (total, longest, 3))[used],
        shaped("alphas", (total, longest))[used],
    )
    canvases = counts.astype(np.int64), shaped("sizes", (total, 2)), backgrounds
    return checked_lists(bases, blend, canvases, commands)


def checked_lists(
    bases: Sequence[Descriptor],
    blend: str,
    canvases: Sequence[NDArray[Any]],
    commands: Sequence[NDArray[Any]],
) -> DisplayLists:
    """From counts, sizes and RGBA backgrounds, and rows of kinds, params, colours and alphas."""
    (counts, sizes, backgrounds), (kinds, params, colors, alphas) = canvases, commands
    blend = checks.named(DrawingError, "blend", checks.one_of, blend, ("over", "add"))
    if counts.max(initial=0) > MAX_COMMANDS:
        raise DrawingError(TOO_MANY)
    _require("sizes", sizes, 1, MAX_SIDE, whole=True)
    _require("backgrounds", backgrounds, 0, 255, whole=True)
    if not np.isin(backgrounds[:, 3], (0, 255) if blend == "over" else 255).all():
        raise DrawingError("a background's alpha must be 255 or, with blend 'over', 0 for none")
    _require("kinds", kinds, 0, len(bases) - 1, counts, whole=True)
    _require("colors", colors, 0, 255, counts, whole=True)
    low, high = (0, 1) if blend == "over" else (-MAX_NUMBER, MAX_NUMBER)
    _require("alphas", alphas, low, high, counts)

    indices, width = kinds.astype(np.int32), params.shape[1]
    lengths = np.array([len(basis.kinds) for basis in bases], int)[indices]
    variants = np.zeros(len(indices), np.int32)
    for index in np.bincount(indices).nonzero()[0].tolist():
        basis, its = bases[index], indices == index
        if width < basis.width:
            raise DrawingError(f"a {basis.name} has {basis.width} params, not {width}")
        units = "x" * width if basis.is_path else basis.kinds
        lows, highs = ranges_of(units)
        _require("params", np.where(its[:, None], params[:, : len(lows)], 0), lows, highs, counts)
        for row in np.flatnonzero(its).tolist() if basis.is_path else ():
            lengths[row] = kernels.path_length(params[row])
            try:
                check_path(params[row, : lengths[row]], blend)
            except ValueError as cause:
                raise DrawingError(f"{_place(row, counts)}: params {cause}") from None
        if basis.is_own:
            chosen = np.where(its, params[:, len(lows)], 0)
            _require("variant", chosen, 0, len(basis.variants) - 1, counts, whole=True)
            variants += chosen.astype(np.int32)
    numbers = params[np.arange(width) < lengths[:, None]].astype(np.float64, copy=False)
    geometry = Geometry(tuple(bases), indices, variants, offsets_of(lengths), numbers)
    headers = new_headers(counts, size=sizes, background=backgrounds * (backgrounds[:, 3:] > 0))
    headers["own"].fill(tuple(basis for basis in bases if basis.is_own) or None)
    paints = Paints(colors.astype(np.uint8), alphas.astype(np.float64))
    return DisplayLists(blend, headers, geometry, paints)


def _require(
    name: str,
    values: NDArray[Any],
    lows: Any,
    highs: Any,
    counts: NDArray[Any] | None = None,
    whole: bool = False,
) -> None:
    """With `counts`, there is a row for each command, and otherwise for each drawing."""
    good = (values >= np.asarray(lows)) & (values <= np.asarray(highs))
    if whole and values.dtype.kind == "f":
        good &= values == np.floor(values)
    if good.all():
        return
    at = np.unravel_index(good.argmin(), good.shape)
    place = f"drawing {at[0]}" if counts is None else _place(int(at[0]), counts)
    low, high = (np.broadcast_to(limit, values.shape)[at].item() for limit in (lows, highs))
    check = checks.whole if whole else checks.real
    checks.named(DrawingError, f"{place}: {name}", check, values[at].item(), low, high)


def _place(command: int, counts: NDArray[Any]) -> str:
    drawing = int(np.searchsorted(counts.cumsum(), command, "right"))
    return f"drawing {drawing}, command {command - counts[:drawing].sum()}"
