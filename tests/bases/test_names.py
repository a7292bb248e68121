"""`line` is newer than format 1, so users may have a basis of that name already."""

import json
import shutil

import numpy as np
import pytest

import oracle
import strokewise
from helpers import ROOT, resvg, rmse
from strokewise import Basis
from strokewise.networks.bundle import SHIPPED

STORED = ROOT / "tests" / "stored"


def version_of(drawing):
    return json.loads(drawing.to_json())["version"]


def reloaded(drawing):
    return strokewise.load(drawing.to_json().encode())


def test_a_stored_line_opens_and_is_drawn_with_round_caps():
    drawing = strokewise.load(STORED / "drawing-2.json")
    assert drawing[0] == ("line", (6, 26, 40.5, 7, 5), (200, 40, 30), 0.8)
    assert rmse(drawing.render(), oracle.render(drawing)) < 0.6
    assert rmse(drawing.render(), np.asarray(resvg(drawing.to_svg()))[..., :3]) < 2.5


def test_only_a_drawing_with_a_line_needs_version_2():
    drawing = strokewise.load(STORED / "drawing-2.json")
    assert (version_of(drawing), version_of(drawing[2:])) == (2, 1)


def test_a_stored_drawings_own_definition_wins():
    drawing = strokewise.load(STORED / "drawing-1-names.json")
    assert [command.basis for command in drawing] == ["line", "line", "brush", "brush"]
    assert [basis.name for basis in drawing.bases] == ["line", "brush"]
    assert np.asarray(drawing.render()).sum() == pytest.approx(
        413_840, rel=1e-4
    )  # As it was saved.
    assert drawing.to_svg().count("<use") == 4
    assert reloaded(drawing) == drawing and version_of(drawing) == 1


def test_a_users_basis_may_still_be_called_line(photo):
    own = Basis(lambda _, width, height: np.tri(height, width), name="line")
    drawing = strokewise.fit(photo, bases=own, count=5)
    assert (
        {command.basis for command in drawing}
        == {basis.name for basis in drawing.bases}
        == {"line"}
    )
    assert version_of(drawing) == 1


def test_a_start_with_its_own_line_goes_on_with_the_built_in_one(photo):
    start = strokewise.load(STORED / "drawing-1-names.json")
    drawing = reloaded(strokewise.fit(photo[:32, :48], start=start, bases="line", count=9))
    assert [command.basis for command in drawing] == ["line+"] * 2 + ["brush"] * 2 + ["line"] * 5
    assert np.array_equal(drawing[:4].render(), start.render())


@pytest.mark.parametrize("name", ["line", "brush"])
def test_a_bundles_own_definition_wins(name, photo, tmp_path, monkeypatch):
    description = shutil.copytree(SHIPPED / "hatch", tmp_path / name) / "bundle.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"basis": name}))
    monkeypatch.chdir(tmp_path)
    drawing, hatched = (strokewise.fit(photo, bases=each, count=8) for each in (name, "hatch"))
    assert [command._replace(basis=name) for command in hatched] == list(drawing)


def test_a_folder_of_pictures_called_line_hides_nothing(photo, tmp_path, monkeypatch):
    (tmp_path / "line").mkdir()
    monkeypatch.chdir(tmp_path)
    assert version_of(strokewise.fit(photo, bases="line", count=3)) == 2
