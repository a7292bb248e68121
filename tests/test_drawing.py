import dataclasses
import json
import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import oracle
import strokewise
from helpers import BASES, ROOT, resvg
from strokewise import Command, Drawing
from strokewise.backends import render
from strokewise.bases.descriptor import BUILT_IN
from strokewise.support.threads import Pool


def random_drawing(name, blend="over", background=(200, 180, 40)):
    rng, kinds = np.random.default_rng(3), BUILT_IN[name].kinds
    commands = [
        Command(
            name,
            oracle.random_params(kinds, rng, 45, 37),
            rng.integers(256, size=3),
            rng.uniform(0.1, 1) if blend == "over" else rng.uniform(-0.4, 0.4),
        )
        for _ in range(25)
    ]
    return Drawing.from_commands(commands, 45, 37, background, blend)


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float))


@pytest.mark.parametrize("basis", BASES)
def test_resvg_draws_a_fitted_svg_as_we_do(basis, photo):
    drawing = strokewise.fit(Image.fromarray(photo).resize((256, 192)), bases=basis)
    assert difference(resvg(drawing.to_svg()).convert("RGB"), drawing.render()).mean() < 1


@pytest.mark.parametrize("basis", BASES)
def test_resvg_draws_odd_shapes_as_we_do(basis):
    drawing = random_drawing(basis)
    assert difference(resvg(drawing.to_svg()).convert("RGB"), drawing.render()).mean() < 1


@pytest.mark.parametrize("blend", ["over", "add"])
@pytest.mark.parametrize("basis", BASES)
def test_rendering_agrees_with_the_oracle(basis, blend):
    drawing = random_drawing(basis, blend)
    assert difference(drawing.render(), oracle.render(drawing)).mean() < 0.35


def test_no_background_renders_transparent():
    drawing = random_drawing("triangle", background=None)[:8]
    ours, theirs = drawing.render(), resvg(drawing.to_svg())
    assert ours.mode == "RGBA"
    assert np.asarray(ours)[..., 3].min() == 0
    assert difference(ours.convert("RGBa"), theirs.convert("RGBa")).mean() < 1


def test_scale_draws_the_same_picture_larger(drawing):
    large = drawing.render(4)
    assert large.size == (656, 492)
    assert difference(large.reduce(4), drawing.render()).mean() < 0.5


def test_rendering_does_not_depend_on_threads(drawing):
    one, three = (render.render(drawing, (1100, 825), Pool(n)) for n in (1, 3))
    assert np.array_equal(one, three)


@pytest.mark.parametrize("scale", [0, -1, float("nan"), 1e5, "2"])
def test_a_bad_scale_is_refused(scale, drawing):
    with pytest.raises(strokewise.OptionError):
        drawing.render(scale)


@pytest.mark.parametrize("blend", ["over", "add"])
@pytest.mark.parametrize("basis", BASES)
def test_json_loads_to_the_same_pixels(basis, blend, photo, tmp_path):
    drawing = strokewise.fit(photo, count=20, bases=basis, blend=blend, effort="fast")
    drawing.save(tmp_path / "d.json")
    loaded = strokewise.load(tmp_path / "d.json")
    assert loaded == drawing
    assert (loaded.error, loaded.work_size) == (drawing.error, drawing.work_size)
    assert loaded.render(1.5).tobytes() == drawing.render(1.5).tobytes()


@given(st.lists(st.floats(-1e8, 1e8), min_size=6, max_size=6), st.floats(0, 1))
def test_json_keeps_every_digit(params, alpha):
    command = Command("triangle", tuple(params), (1, 2, 3), alpha)
    assert strokewise.load(Drawing.from_commands([command], 9, 9).to_json().encode())[0] == command


def test_a_version_1_drawing_opens():
    drawing = strokewise.load(ROOT / "tests" / "stored" / "drawing-1.json")
    assert drawing[0] == ("triangle", (10.5, 3, 60, 21.25, 26, 38), (201, 44, 30), 0.82)
    assert len({command.basis for command in drawing}) == 7
    assert drawing.error_size == drawing.work_size
    assert difference(drawing.render(), oracle.render(drawing)).mean() < 0.35


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_from_a_windows_editor_loads(encoding, drawing):
    assert strokewise.load(drawing.to_json().replace("\n", "\r\n").encode(encoding)) == drawing


def test_a_drawing_is_an_immutable_sequence(drawing):
    assert list(drawing[:10]) == list(drawing)[:10]
    assert drawing[-1] == drawing[29]
    assert drawing[:10].error is None
    assert drawing[::-1].render().tobytes() != drawing.render().tobytes()
    assert pickle.loads(pickle.dumps(drawing)) in {drawing}
    assert drawing._repr_svg_() == drawing.to_svg()
    with pytest.raises(IndexError):
        drawing[30]
    with pytest.raises(dataclasses.FrozenInstanceError):
        drawing.width = 3


@pytest.mark.parametrize(("suffix", "most"), [("png", 0), ("webp", 0), ("jpg", 2), ("JPEG", 2)])
def test_raster_files(suffix, most, drawing, tmp_path):
    drawing.save(tmp_path / f"d.{suffix}", scale=2)
    with Image.open(tmp_path / f"d.{suffix}") as saved:
        assert difference(saved, drawing.render(2)).mean() <= most


def test_a_failed_save_leaves_the_old_file(drawing, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "d.svg"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(strokewise.OutputError, match="No space left"):
        drawing.save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("d.svg", "old")]


def test_saving_keeps_a_link_and_the_permissions(drawing, tmp_path):
    real, link = tmp_path / "real.svg", tmp_path / "link.svg"
    real.touch(0o600)
    link.symlink_to(real)
    drawing.save(link)
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == (drawing.to_svg(), 0o600)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "format is 'other'"),
        ({"version": 5}, "version 5"),
        ({"width": 0}, "width must be"),
        ({"blend": "screen"}, "blend must be"),
        ({"background": "red"}, "background must be"),
        ({"work_size": 3}, "work_size must be"),
        ({"commands": {}}, "must be a list"),
        ({"commands": [7]}, r"commands\[0\] must have"),
        ({"basis": "<script>"}, "basis must be one of"),
        ({"params": [1, 2]}, "must be 3 numbers"),
        ({"params": [1, 2, -3]}, "params must be a number from 0"),
        ({"params": [1, float("nan"), 3]}, "not nan"),
        ({"params": [1, '"/>', 3]}, "params must be a number"),
        ({"color": [0, 0, 256]}, "color must be"),
        ({"alpha": 1.5}, "alpha must be"),
    ],
)
def test_a_damaged_drawing_names_the_cause(change, message, drawing):
    command = {"basis": "circle", "params": [1, 2, 3], "color": [0, 0, 0], "alpha": 1}
    document = json.loads(drawing.to_json()) | {"commands": [command]}
    (command if change.keys() <= command.keys() else document).update(change)
    with pytest.raises(strokewise.DrawingError, match=message):
        strokewise.load(json.dumps(document).encode())


@pytest.mark.parametrize(
    "data", [b"", b"[]", b'{"format": "strokewise.dr', b"\x89PNG", b"[" * 10**5]
)
def test_what_is_not_a_drawing_is_refused(data):
    with pytest.raises(strokewise.DrawingError):
        strokewise.load(data)


def test_equal_drawings_give_one_svg():
    logo = np.full((1200, 1440, 3), 255, np.uint8)
    logo[203:611, 301:907] = logo[803:1011, 101:507] = 0
    fits = (strokewise.fit(logo, count=20, seed=seed) for seed in range(20))
    fitted = next(fit for fit in fits if fit.quantisation.is_coarse)  # Not for a budget.
    assert fitted.to_svg() == strokewise.load(fitted.to_json().encode()).to_svg()


@pytest.mark.filterwarnings("error")
def test_an_infinite_colour_is_refused_quietly():
    with pytest.raises(strokewise.DrawingError, match="color must be"):
        Drawing.from_commands([("circle", (1, 1, 1), (float("inf"), 0, 0), 1)], 9, 9)
