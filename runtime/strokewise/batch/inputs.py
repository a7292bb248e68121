"""Finds the inputs in folders, globs and lists of paths."""

import contextlib
import glob
import os
import re
from collections.abc import Iterator

from strokewise.batch.outputs import is_output
from strokewise.errors import BatchError
from strokewise.images.formats import SUFFIXES, is_image

_OWN_FILE = re.compile(r"(report|drawings)(-\d+-of-\d+)?(-\d+)?\.jsonl")


def expand(source: str, output: str) -> tuple[str | None, Iterator[str]]:
    """The folder that the names of a source's inputs start from, and their absolute paths.

    A folder that cannot be listed is given as an input, so that its failure is recorded. So is a
    missing path, which has no say in the names of the others.
    """
    finder = _Finder(output)
    if os.path.isdir(source):
        root = os.path.abspath(source)
        return root, finder.walk(root, ())
    if os.path.lexists(source) or not glob.has_magic(source):
        path = os.path.abspath(source)
        folder = os.path.dirname(path) if os.path.lexists(path) else None
        return folder, iter([] if finder.is_ours(path) else [path])
    if next(glob.iglob(source, recursive=True), None) is None:
        raise BatchError(f"no images were found: nothing matches {source!r}")
    root = source
    while glob.has_magic(root):
        root = os.path.dirname(root)
    return os.path.abspath(root), finder.match(source)


class _Finder:
    def __init__(self, output: str) -> None:
        self._output = os.path.join(os.path.realpath(output), "")

    def match(self, pattern: str) -> Iterator[str]:
        for path in map(os.path.abspath, glob.iglob(pattern, recursive=True)):
            if os.path.isdir(path):
                yield from self.walk(path, ())
            elif self._is_input(path, self._holds_outputs(os.path.dirname(path))):
                yield path

    def walk(self, folder: str, parents: tuple[str, ...]) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in parents:  # A link that leads back up.
            return
        holds_outputs = self._holds_outputs(folder)
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if not _is_folder(entry):
                        if self._is_input(entry.path, holds_outputs):
                            yield entry.path
                    elif not entry.name.startswith(".strokewise"):
                        yield from self.walk(entry.path, (*parents, real))
        except OSError:
            yield folder

    def is_ours(self, path: str) -> bool:
        """Whether a shell's pattern may have named it along with the input that it came from."""
        (folder, name), stem = os.path.split(path), os.path.splitext(path)[0]
        is_ours = _OWN_FILE.fullmatch(name) or (os.path.isfile(stem) and is_output(path))
        return bool(is_ours) and self._holds_outputs(folder)

    def _holds_outputs(self, folder: str) -> bool:
        return os.path.join(os.path.realpath(folder), "").startswith(self._output)

    def _is_input(self, path: str, among_outputs: bool) -> bool:
        if os.path.basename(path).startswith("._"):  # macOS keeps a file's attributes in these.
            return False
        if not path.lower().endswith(SUFFIXES):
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
