"""Finds the basis that a user names: built in, a bundle, a file or `module:function`."""

import copy
import functools
import importlib
import os
import re
import sys
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from strokewise.bases import descriptor as bases
from strokewise.bases.variants import KINDS, Marks
from strokewise.custom.basis import Basis
from strokewise.custom.user_function import BlackBox
from strokewise.networks.bundle import DESCRIPTION, SHIPPED, Bundle, revision
from strokewise.networks.controller import Controller
from strokewise.support.errors import BasisError, OptionError, reason

B = TypeVar("B", bound=BlackBox)

SHIPPED_FIGURES = ("hatch", "blob", "glyph")
BUILT_IN = (*bases.BY_NAME, *SHIPPED_FIGURES)
_CODE = re.compile(r"([A-Za-z_][\w.]*):([A-Za-z_]\w*)(?:=(.+))?")


class Choice(NamedTuple):
    basis: bases.Basis | Basis
    controller: Controller | None


def choose(given: str | Basis) -> Choice:
    if isinstance(given, str) and (given in BUILT_IN or os.path.isdir(given)):
        folder = SHIPPED / given if given in BUILT_IN else Path(given).absolute()
        basis, controller = _load_bundle(folder, () if given in BUILT_IN else revision(folder))
        if basis is None:
            raise controller.bundle.damaged(
                "it is for a function, and holds no code; give the function too, as "
                f"module:function={given} or Basis(..., bundle={given!r})"
            )
        return Choice(basis, controller)
    own = given if isinstance(given, Basis) else find_basis(given)
    if own.bundle is None:
        return Choice(own, None)
    folder = Path(own.bundle).absolute()
    _, controller = _load_bundle(folder, revision(folder))
    if controller.bundle.description.get("function") != own.variants.describe():
        raise controller.bundle.damaged(f"it was not trained for the parameters of {own.name!r}")
    return Choice(own, controller)


def find_basis(name: str) -> Basis:
    """From a file, or from code. Only a name that the user gave may be passed here."""
    if os.path.isfile(name):
        stat = os.stat(name)
        return _load_file(os.path.abspath(name), (stat.st_mtime_ns, stat.st_size))
    if (found := find_code(name, Basis)) is None:
        raise OptionError(
            f"unknown basis {name!r}; use one of {', '.join(BUILT_IN)}, a bundle's folder, "
            "an image, an SVG, a font or module:function"
        )
    return found


def find_code(name: str, kind: type[B]) -> B | None:
    """Imports `module:function` or `module:function=bundle`. None for any other name."""
    if not (match := _CODE.fullmatch(name)):
        return None
    module, attribute, bundle = match.groups()
    try:
        found = getattr(importlib.import_module(module), attribute)
    except Exception as error:  # It is the user's code.
        raise BasisError(f"cannot import {module}:{attribute}: {reason(error)}") from error
    if callable(found):
        found = (Basis if kind is BlackBox else cast(Any, kind))(found)
    if not isinstance(found, kind):
        raise BasisError(f"{name!r} is neither a function nor a {kind.__name__}")
    if bundle:
        found = copy.copy(found)
        found.bundle = bundle
    return found


def search_here_too(names: Iterable[str]) -> None:
    """For commands that name code. It comes last, so no file here replaces an installed module."""
    if any(map(_CODE.fullmatch, names)):
        sys.path.append(os.getcwd())


@functools.lru_cache(maxsize=64)
def _load_file(path: str, _revision: Hashable) -> Basis:
    return Basis.from_file(path)


@functools.lru_cache(maxsize=64)
def _load_bundle(
    folder: Path, _revision: Hashable
) -> tuple[bases.Basis | Basis | None, Controller]:
    bundle = Bundle(folder)
    description = bundle.description
    name = description.get("basis")
    if "figures" in description and isinstance(name, str):
        try:
            figures = Marks.from_json(name, description["figures"]).figures
        except ValueError as error:
            raise bundle.damaged(f"{DESCRIPTION}: {reason(error)}") from error
        return Basis.from_figures(name, figures, bool(description.get("rotate"))), Controller(
            bundle, KINDS
        )
    if "function" in description:
        return None, Controller(bundle, KINDS)
    if not isinstance(name, str) or name not in bases.BY_NAME:
        raise bundle.damaged(f"its basis, {name!r}, is not a shape that this release knows")
    return bases.BY_NAME[name], Controller(bundle, bases.BY_NAME[name].kinds)
