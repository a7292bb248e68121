"""The layout that docs/architecture.md gives. import-linter holds the order of the Python."""

import re

from helpers import ROOT

PACKAGE, KERNELS = ROOT / "runtime" / "strokewise", ROOT / "csrc"
# From the lowest up. Folders on one line may not include each other.
LAYERS = [
    "core",
    "shapes",
    "raster",
    "score",
    "propose",
    "optimise refit signals descend",
    "trace plot mesh pack frames",
    "cuda",
    "bindings",
]


def test_few_files_are_loose():
    assert len(list(PACKAGE.glob("*.py"))) <= 6
    assert {path.name for path in KERNELS.iterdir()} == set(" ".join(LAYERS).split())


def test_the_kernels_include_only_downwards():
    height = {folder: place for place, layer in enumerate(LAYERS) for folder in layer.split()}
    includes = [
        (path, folder)
        for path in KERNELS.glob("*/*")
        for folder in re.findall(r'#include "(\w+)/', path.read_text())
        if folder != path.parent.name
    ]
    assert len(includes) > 50
    assert [each for each in includes if height[each[1]] >= height[each[0].parent.name]] == []


def test_only_the_bindings_know_python():
    knowing = {path.parent.name for path in KERNELS.glob("*/*") if "py::" in path.read_text()}
    assert knowing == {"bindings"}


def test_the_tests_mirror_the_folders():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders <= {path.parent.name for path in (ROOT / "tests").glob("*/test_*.py")}


def test_the_picture_of_a_fit_names_what_is_there():
    page = (ROOT / "docs" / "architecture.md").read_text()
    steps = re.findall(
        r"^[├└│─ ]*(?:\w+\.)?(\w+)[\w, ]*?  +([\w/]+\.(?:py|hpp))", page, re.MULTILINE
    )
    assert len(steps) > 15
    for name, file in steps:
        source = (ROOT if file.startswith("csrc") else PACKAGE) / file
        assert re.search(rf"(def|void) {name}\(", source.read_text()), name
