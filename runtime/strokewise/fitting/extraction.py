"""Step 4: turns what the kernels fitted into commands, rounded exactly as they will be saved."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from strokewise.backends.protocol import Backend, Precision
from strokewise.bases.descriptor import BUILT_IN, Descriptor
from strokewise.commands.display_list import DisplayList
from strokewise.commands.display_lists import DisplayLists
from strokewise.commands.table import Geometry, Paints
from strokewise.custom.scoring import StandIn
from strokewise.fitting.settings import Context, Settings
from strokewise.images.target import Target
from strokewise.kernels import kernels

# Coordinates keep an eighth of a work pixel, and angles a tenth of a degree. More digits would
# lower the error by less than a thousandth of it.
STEPS_PER_PIXEL = 8
# A third digit of an opacity seldom changes a level. The signed amounts of `add` are often small.
ALPHA_STEPS = {"over": 100, "add": 10_000}
REFITTED_ALPHA_STEPS = {"over": 1000, "add": 10_000}
# A file of version 1 cannot give one of these names to a basis of its own.
_RESERVED = {basis.name for basis in BUILT_IN.values() if basis.version == 1}


def precision_for(target: Target, settings: Settings) -> Precision:
    scale = max(target.work_size) / max(target.size)
    decimals = max(0, math.ceil(math.log10(STEPS_PER_PIXEL * scale)))
    # With no background, an alpha is seen as it is, so it must be able to name every level.
    is_bare = target.transparent and not settings.quantisation.lattice
    steps = (REFITTED_ALPHA_STEPS if is_bare else ALPHA_STEPS)[settings.blend]
    return Precision(10**decimals, steps, settings.alpha or 0)


def extract(fitted: DisplayList, target: Target, context: Context) -> DisplayList:
    settings, background = context.settings, fitted.background
    per_unit, per_alpha, alpha = precision_for(target, settings)
    numbers = kernels.rounded(fitted.geometry.native, per_unit, settings.quantisation.lattice)
    paints = Paints(*kernels.rounded_paints(*fitted.paints, fitted.blend == "add", per_alpha))
    if alpha:
        paints.alphas[:] = alpha
    canvas = *target.size, fitted.blend, background and tuple(map(round, background))
    commands = fitted.geometry._replace(numbers=numbers), paints
    drawing = DisplayList(*canvas, *commands, work_size=target.work_size).after(settings.start)
    return replace(drawing, geometry=_as_saved(drawing.geometry)) if drawing.bases else drawing


def _as_saved(geometry: Geometry) -> Geometry:
    """Swaps stand-ins for the real variants in use. They join a start's basis of that name."""
    used = geometry.used()
    built_in = {basis.name: basis for basis in used if not basis.is_own}
    saved = [basis for basis in geometry.bases if basis.variants]
    stand_ins = [basis for basis in used if isinstance(basis, StandIn)]
    names = _distinct(saved, {*built_in}) | _distinct(stand_ins, {*built_in, *_RESERVED})
    listed = {names[basis]: list(basis.variants) for basis in saved}
    variants = geometry.variants.copy()
    for basis in stand_ins:
        rows = geometry.indices == geometry.bases.index(basis)
        known = listed.setdefault(names[basis], [])
        chosen, inverse = np.unique(variants[rows], return_inverse=True)
        real = [basis.variant(index) for index in chosen.tolist()]
        had, fresh = {variant: n for n, variant in enumerate(known)}, itertools.count(len(known))
        known += [variant for variant in real if variant not in had]
        variants[rows] = np.take([had[v] if v in had else next(fresh) for v in real], inverse)
    own = {name: Descriptor(name, variants=tuple(each)) for name, each in listed.items()}
    bases = own | built_in
    places = {name: place for place, name in enumerate(bases)}
    indices = np.array([places.get(names.get(b, b.name), -1) for b in geometry.bases], np.int32)
    return Geometry(tuple(bases.values()), indices[geometry.indices], variants, *geometry[3:])


def _distinct(bases: Sequence[Descriptor], taken: set[str]) -> dict[Descriptor, str]:
    names = {}
    for basis in bases:
        name = basis.name
        while name in taken:
            name += "+"
        taken.add(name)
        names[basis] = name
    return names


def measured(drawing: DisplayList, target: Target, backend: Backend) -> DisplayList:
    """With its error from the target's reference. It is not rendered again if that is known."""
    reference = target.reference
    if drawing.error_size == reference.work_size:
        return drawing
    return replace(drawing, error=backend.error(drawing, reference), error_size=reference.work_size)


def measured_stack(drawings: DisplayLists, target: Target, backend: Backend) -> DisplayLists:
    reference = target.reference
    if (drawings.headers["error_size"] == reference.work_size).all():
        return drawings
    errors = backend.errors(drawings, reference)
    return drawings.with_headers(error=errors, error_size=reference.work_size)
