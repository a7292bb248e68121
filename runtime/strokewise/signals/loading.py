"""Reads saved decompositions."""

import itertools
import json
import sys
from functools import partial
from typing import IO, Any

import numpy as np

from strokewise.bases.waves import WAVES, Sampled
from strokewise.formats.loading import entries, load_json
from strokewise.signals import decomposition
from strokewise.signals.decomposition import Decomposition, Term
from strokewise.signals.times import MAX_TIME, to_times
from strokewise.support import checks
from strokewise.support.files import FilePath
from strokewise.support.limits import MAX_NUMBER, MAX_SAMPLES


def load_function(source: FilePath | bytes | IO[bytes]) -> Decomposition:
    """Reads a decomposition's JSON from a path, bytes or a binary file."""
    return load_json(source, decomposition.FORMAT, decomposition.VERSION, _decomposition)


def _decomposition(document: Any) -> Decomposition:
    def number(name: str, value: Any, low: float = -sys.float_info.max) -> float:
        return checks.named(ValueError, name, checks.real, value, low, sys.float_info.max)

    try:
        own = tuple(itertools.starmap(_sampled, document.get("bases", {}).items()))
    except (AttributeError, TypeError):
        raise ValueError("bases must map names to samples") from None
    names = WAVES + [wave.name for wave in own]
    # A file's own definition wins over a built-in basis of that name.
    numbers = {name: number for number, name in enumerate(names)}
    if len({wave.name for wave in own}) < len(own) or not all(wave.samples for wave in own):
        raise ValueError("each basis needs samples, and a name of its own")
    table = [
        (
            numbers[checks.named(ValueError, f"terms[{i}]: basis", checks.one_of, basis, numbers)],
            number(f"terms[{i}]: scale", scale, 1 / MAX_TIME),
            number(f"terms[{i}]: shift", shift),
            number(f"terms[{i}]: amplitude", amplitude),
        )
        for i, (basis, scale, shift, amplitude) in enumerate(entries(document, "terms", Term))
    ]
    error, origin = document.get("error"), document.get("origin")
    length = checks.named(ValueError, "length", checks.whole, document["length"], 1, MAX_SAMPLES)
    times = document.get("times")
    if isinstance(times, dict):
        first, step = (number(f"times: {name}", times[name]) for name in ("first", "step"))
        times = first + min(max(step, -MAX_TIME), MAX_TIME) * np.arange(length)
    if times is not None:
        times, dated = to_times(times)
        if dated or times.shape != (length,):
            raise ValueError("times must have a number for each sample")
    if origin is not None and (origin := to_times([str(origin)]).origin) and times is None:
        raise ValueError("it has an origin and no times")
    offset, terms = number("offset", document["offset"]), np.array(table, float).reshape(-1, 4)
    error = None if error is None else number("error", error, 0)
    return Decomposition(length, offset, terms, error, own, times, origin)


def _sampled(name: str, entry: Any) -> Sampled:
    check = partial(checks.named, ValueError, "a sample", checks.real)
    samples = tuple(check(value, -MAX_NUMBER, MAX_NUMBER) for value in entry["samples"])
    return Sampled(name, samples, entry["periodic"] is True, json.dumps(entry.get("label")))
