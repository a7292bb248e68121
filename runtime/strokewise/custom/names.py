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

from strokewise.bases.descriptor import BUILT_IN, PATH, PEN, SOFT_ELLIPSE, Descriptor
from strokewise.custom.basis import Basis
from strokewise.custom.user_function import UserFunction
from strokewise.networks.bundle import DESCRIPTION, SHIPPED, Bundle, revision
from strokewise.networks.controller import Controller
from strokewise.support.errors import BasisError, OptionError, reason

B = TypeVar("B", bound=UserFunction)

PAINT_MARKS = ("brush", "wax", "wash")
SHIPPED_OWN = ("hatch", "blob", "glyph", *PAINT_MARKS)
FACET = "facet"
NAMES = (*BUILT_IN, *SHIPPED_OWN)
# These came after the first release, so they may already name a user's bundle or file.
_LATER = (*(n for n in BUILT_IN if BUILT_IN[n].version > 1), PATH.name, FACET, *PAINT_MARKS)
_TASKS = {PEN.name: "plot", SOFT_ELLIPSE.name: "pack"}
_CODE = re.compile(r"([A-Za-z_][\w.]*):([A-Za-z_]\w*)(?:=(.+))?")


class Choice(NamedTuple):
    basis: Descriptor | Basis
    controller: Controller | None


def is_shipped(name: str) -> bool:
    if name in _LATER:
        return not (os.path.isfile(name) or os.path.isfile(os.path.join(name, DESCRIPTION)))
    return name in NAMES


def choose(given: str | Basis) -> Choice:
    if isinstance(given, str) and is_shipped(given):
        if given in (PATH.name, FACET):
            return Choice(PATH if given == PATH.name else BUILT_IN["triangle"], None)
        return Choice._make(_load_bundle(SHIPPED / given, ()))
    if isinstance(given, str) and os.path.isdir(given):
        basis, controller = _load_bundle(folder := Path(given).absolute(), revision(folder))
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
    if controller.bundle.description.get("function") != own.grid.describe():
        raise controller.bundle.damaged(f"it was not trained for the parameters of {own.name!r}")
    return Choice(own, controller)


def find_basis(name: str) -> Basis:
    """From a file, or from code. Only a name that the user gave may be passed here."""
    if os.path.isfile(name):
        stat = os.stat(name)
        return _load_file(os.path.abspath(name), (stat.st_mtime_ns, stat.st_size))
    if name in _TASKS:
        raise OptionError(f"unknown basis {name!r} for fit; it is drawn by {_TASKS[name]}")
    if (found := find_code(name, Basis)) is None:
        raise OptionError(
            f"unknown basis {name!r}; use one of {', '.join(NAMES)}, path, facet, "
            "a bundle's folder, an image, an SVG, a font or module:function"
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
        found = (Basis if kind is UserFunction else cast(Any, kind))(found)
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
def _load_bundle(folder: Path, _revision: Hashable) -> tuple[Descriptor | Basis | None, Controller]:
    bundle = Bundle(folder)
    description = bundle.description
    name = description.get("basis")
    if "figures" in description and isinstance(name, str):  # Its own wins over a built-in name.
        try:
            own = Descriptor.from_json(name, description["figures"])
        except ValueError as error:
            raise bundle.damaged(f"{DESCRIPTION}: {reason(error)}") from error
        basis = Basis.from_variants(name, own.variants, bool(description.get("rotate")))
        return basis, Controller(bundle, own.width)
    if "function" in description:
        return None, Controller(bundle, Descriptor("").width)
    if not isinstance(name, str) or name not in BUILT_IN:
        raise bundle.damaged(f"its basis, {name!r}, is not a shape that this release knows")
    return BUILT_IN[name], Controller(bundle, BUILT_IN[name].width)
