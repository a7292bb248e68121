"""Finds the inputs in folders, globs and lists of paths."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import PurePath

from strokewise.batch.archives import ARCHIVE_SUFFIXES
from strokewise.batch.outputs import is_output
from strokewise.images.formats import OTHER_SUFFIXES, SUFFIXES, is_image

_OWN_FILE = re.compile(r"(report|drawings|earlier-records)(-\d+-of-\d+)?(-\d+)?\.(jsonl|parquet)")


def expand(source: str, output: str) -> tuple[str | None, Iterator[str]]:
    """The folder that the names of a source's inputs start from, and their absolute paths.

    A folder that cannot be listed is given as an input, so that its failure is recorded. So is a
    missing path, or a pattern that matches nothing. Those have no say in the names of the others.
    """
    path = os.path.abspath(source)
    if os.path.isdir(source):
        return path, _Finder(output).walk(path)
    if os.path.lexists(source):
        return os.path.dirname(path), iter([] if _Finder(output).is_ours(path) else [path])
    if "*" in source or "?" in source:
        root, parts = _split_pattern(path)
        if next(_Folders().matching(root, parts), None):
            return root, _Finder(output).match(root, parts)
    return None, iter([path])


def _split_pattern(pattern: str) -> tuple[str, tuple[str, ...]]:
    """The folder that it names literally, and its parts after that."""
    root, *parts = PurePath(pattern).parts
    while len(parts) > 1 and os.path.isdir(os.path.join(root, parts[0])):
        root = os.path.join(root, parts.pop(0))
    return root, tuple(parts)


class _Folders:
    """Goes through each link to a folder once at most, and through none that leads back up."""

    def __init__(self) -> None:
        self._followed: set[str] = set()

    def tree(self, folder: str, hidden: bool, above: tuple[str, ...] = ()) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in above:
            return
        yield folder
        names = []
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            names = sorted(entry.name for entry in entries if _is_folder(entry))
        for name in names:
            if name.startswith(".strokewise" if hidden else "."):
                continue
            if os.path.islink(link := os.path.join(real, name)):
                if link in self._followed:
                    continue
                self._followed.add(link)
            yield from self.tree(os.path.join(folder, name), hidden, (*above, real))

    def matching(self, path: str, parts: tuple[str, ...]) -> Iterator[str]:
        """As a shell does, but a name that exists is taken literally."""
        if parts in ((), ("**",)):
            yield path
        elif parts[0] == "**":
            for folder in _Folders().tree(path, hidden=False):
                yield from self.matching(folder, parts[1:])
        elif os.path.lexists(literal := os.path.join(path, parts[0])):
            yield from self.matching(literal, parts[1:])
        else:
            with contextlib.suppress(OSError), os.scandir(path) as entries:
                for entry in entries:
                    shown = parts[0].startswith(".") or not entry.name.startswith(".")
                    if shown and fnmatch.fnmatch(entry.name, parts[0]):
                        yield from self.matching(entry.path, parts[1:])


class _Finder:
    def __init__(self, output: str) -> None:
        self._output = os.path.join(os.path.realpath(output), "")
        self._folders = _Folders()

    def match(self, root: str, parts: tuple[str, ...]) -> Iterator[str]:
        for path in self._folders.matching(root, parts):
            if not os.path.isdir(path):
                if self._is_input(path, self._holds_outputs(os.path.dirname(path))):
                    yield path
            else:
                above = (each for each in PurePath(path).parents if each.is_relative_to(root))
                yield from self.walk(path, tuple(map(os.path.realpath, above)))

    def walk(self, top: str, above: tuple[str, ...] = ()) -> Iterator[str]:
        for folder in self._folders.tree(top, True, above):
            holds_outputs = self._holds_outputs(folder)
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if not _is_folder(entry) and self._is_input(entry.path, holds_outputs):
                            yield entry.path
            except OSError:
                yield folder

    def is_ours(self, path: str) -> bool:
        """Whether a shell's pattern may have named it along with the input that it came from."""
        (folder, name), stem = os.path.split(path), os.path.splitext(path)[0]
        is_drawn = os.path.isfile(stem) and (name.endswith(".svg") or is_output(path))
        return bool(_OWN_FILE.fullmatch(name) or is_drawn) and self._holds_outputs(folder)

    def _holds_outputs(self, folder: str) -> bool:
        return os.path.join(os.path.realpath(folder), "").startswith(self._output)

    def _is_input(self, path: str, among_outputs: bool) -> bool:
        if os.path.basename(path).startswith("._"):  # macOS keeps a file's attributes in these.
            return False
        if path.lower().endswith(".svg"):  # Ours, perhaps edited, are drawings and not images.
            return not (among_outputs or is_output(path) or path[:-4].lower().endswith(SUFFIXES))
        if not path.lower().endswith(SUFFIXES + OTHER_SUFFIXES + ARCHIVE_SUFFIXES):
            head = b""
            with contextlib.suppress(OSError):
                if os.path.isfile(path):
                    with open(path, "rb", buffering=0) as file:
                        head = file.read(16)
            if not is_image(head):
                return False
        return not (among_outputs and is_output(path))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # Such as a link to itself.
        return False
