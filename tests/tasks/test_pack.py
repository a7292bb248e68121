"""`pack`, through the library, the command and a batch."""

import base64
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

import strokewise
from benchmarks.placeholders import BUDGETS, codec_errors
from helpers import cut_out, run_command
from strokewise import OptionError


def error_of(data, image):
    return strokewise.unpack(data, image.shape[1::-1]).error_against(image)


def test_more_bytes_are_used_and_leave_less_error(photo):
    packed = {most: strokewise.pack(photo, max_bytes=most) for most in (16, 21, 64, 200, 500)}
    assert all(most - max(3, most / 50) <= len(data) <= most for most, data in packed.items())
    errors = [error_of(data, photo) for data in packed.values()]
    assert errors == sorted(errors, reverse=True)


def test_it_beats_webp(photo):
    webp = dict(zip(BUDGETS, codec_errors(Image.fromarray(photo), "WEBP"), strict=True))
    assert error_of(strokewise.pack(photo, effort="fast"), photo) < 0.95 * webp[200]
    assert error_of(strokewise.pack(photo), photo) < 1.03 * webp[400]


def test_the_largest_budget(photo):
    data = strokewise.pack(photo, max_bytes=4000, effort="fast")
    assert 3800 < len(data) <= 4000 and error_of(data, photo) < 12


def test_the_bytes_depend_on_the_seed_and_not_on_threads(photo):
    one, two = (
        strokewise.Engine(threads=n).pack(photo, max_bytes=30, effort="fast") for n in (1, 2)
    )
    assert one == two != strokewise.pack(photo, max_bytes=30, effort="fast", seed=1)


@pytest.mark.parametrize(
    "size", [(1, 1), (1, 90), (256, 171), (90, 160), (101, 100), (255, 128), (700, 9), (3000, 2)]
)
def test_any_shape_is_kept_in_the_fewest_bytes(size, photo):
    image = Image.fromarray(photo).resize(size)
    drawing = strokewise.unpack(data := strokewise.pack(image, max_bytes=16, effort="fast"))
    wanted = np.multiply(size, 256 / max(size))
    assert len(data) <= 16 and max(drawing.size) == 256
    assert (abs(drawing.size - wanted) <= np.maximum(0.5 + 0.004 * wanted, 1)).all()


@pytest.mark.parametrize("color", ["white", "black", "#c81e5a"])
def test_a_flat_image_takes_few_bytes_and_keeps_its_colour(color):
    image = np.asarray(Image.new("RGB", (60, 40), color))
    data = strokewise.pack(image)
    assert len(data) < 100 and error_of(data, image) <= (1 if color[0] == "#" else 0)


def test_transparency_is_kept_or_flattened(photo):
    image = cut_out(photo)
    drawing = strokewise.unpack(strokewise.pack(image), (164, 123))
    alpha = np.asarray(drawing.render())[..., 3]
    assert drawing.background is None and abs(alpha - image[..., 3].astype(int)).mean() < 20
    assert alpha[:8, :8].max() == 0
    flat = strokewise.unpack(strokewise.pack(image, background="red")).render()
    assert flat.mode == "RGB" and abs(np.subtract(flat.getpixel((2, 2)), (255, 0, 0))).max() < 12
    assert len(strokewise.unpack(strokewise.pack(np.zeros((9, 9, 4), np.uint8)))) == 0
    assert (
        strokewise.unpack(strokewise.pack(photo, background="none", effort="fast")).background
        is None
    )


@pytest.mark.parametrize("alpha", [20, 40, 128])
def test_a_veil_is_even(alpha):
    shown = strokewise.unpack(strokewise.pack(Image.new("RGBA", (90, 60), (0, 0, 0, alpha))))
    alphas = np.asarray(shown.render())[..., 3]
    assert alphas.std() < 5 and alphas.mean() == pytest.approx(alpha, rel=0.1, abs=6)


def test_weights_move_the_detail(photo):
    weights = np.full(photo.shape[:2], 0.02)
    weights[:, :60] = 1

    def left_error(**options):
        shown = strokewise.unpack(strokewise.pack(photo, max_bytes=80, **options), (164, 123))
        return np.std((np.asarray(shown.render(), float) - photo)[:, :60])

    assert left_error(weights=weights) < 0.9 * left_error()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bytes": 15}, "max_bytes"),
        ({"max_bytes": 4001}, "max_bytes"),
        ({"effort": "oneshot"}, "effort"),
        ({"count": 5}, "count does not apply"),
        ({"colour": 5}, "unknown option 'colour'"),
    ],
)
def test_bad_options_are_named(options, message, photo):
    with pytest.raises(OptionError, match=message):
        strokewise.pack(photo, **options)


def test_it_can_be_followed_and_stopped(photo):
    shares = []
    strokewise.pack(photo, max_bytes=50, effort="fast", progress=shares.append)
    assert shares[-1] == 1
    with pytest.raises(strokewise.Cancelled):
        strokewise.pack(photo, effort="best", max_bytes=4000, progress=lambda _: False)
    with pytest.raises(strokewise.TimedOut):
        strokewise.pack(photo, effort="best", max_bytes=4000, timeout=0.05)


def test_the_command(photo_path, tmp_path):
    def run(*arguments, **settings):
        return run_command(*arguments, cwd=tmp_path, **settings)

    data = strokewise.pack(photo_path, max_bytes=60, effort="fast")
    flags = "--max-bytes", 60, "--effort", "fast"
    assert run("fit", photo_path, *flags, "-o", "a.packed", "-o", "a.json").returncode == 0
    assert (tmp_path / "a.packed").read_bytes() == data
    assert strokewise.load(tmp_path / "a.json") == strokewise.unpack(data, (164, 123))
    assert run("fit", photo_path, *flags, "--format", "packed").stdout == data
    assert run("render", "a.packed").stdout.decode() == strokewise.unpack(data).to_svg()
    png = run("render", "-", "--format", "png", "--scale", 2, input=data).stdout
    assert Image.open(io.BytesIO(png)).size == (512, 384)
    for arguments, message in [
        (("fit", photo_path, "-n", 9), b"count does not apply"),
        (("render", "a.json"), b"only an image"),
        (("trace", photo_path), b"only an image"),
    ]:
        result = run(*arguments, "-o", "b.packed")
        assert result.returncode == 2 and message in result.stderr
    assert not (tmp_path / "b.packed").exists()


@pytest.fixture
def pack_folder(photos, tmp_path):
    (tmp_path / "in" / "x").mkdir(parents=True)
    for name, image in zip(("a.png", "x/<b>.jpg", "é.png"), photos, strict=True):
        Image.fromarray(image).save(tmp_path / "in" / name)

    def run(formats="packed", **options):
        options = {"max_bytes": 50, "effort": "fast", "threads": 1} | options
        return strokewise.run_batch(tmp_path / "in", tmp_path / "out", formats, **options)[1:4]

    return run


def test_a_batch_writes_one_manifest_and_resumes(pack_folder, tmp_path):
    (tmp_path / "in" / "bad.png").write_text("junk")
    assert pack_folder("packed,png") == (3, 0, 1)
    path = tmp_path / "out" / "manifest.json"
    manifest = json.loads(text := path.read_text())
    assert list(manifest) == ["a.png", "x/<b>.jpg", "é.png"] and "<" not in text
    for name, entry in manifest.items():
        data = strokewise.pack(tmp_path / "in" / name, max_bytes=50, effort="fast")
        width, height = Image.open(tmp_path / "out" / f"{name}.png").size
        assert Image.open(tmp_path / "in" / name).size == (width, height)
        assert entry == {
            "width": width,
            "height": height,
            "packed": base64.b64encode(data).decode(),
        }

    path.write_text(json.dumps(manifest, indent=4).replace("\n", "\r\n"), "utf-8-sig")
    shutil.copy(tmp_path / "in" / "a.png", tmp_path / "in" / "bad.png")
    (tmp_path / "in" / "é.png").unlink()
    assert pack_folder("packed,png") == (1, 2, 0)
    assert list(json.loads(path.read_text())) == ["a.png", "bad.png", "x/<b>.jpg"]
    (kept,) = (tmp_path / "out" / "earlier-drawings").iterdir()
    assert json.loads(kept.read_text())["packed"] == manifest["é.png"]["packed"]
    assert pack_folder(max_bytes=30) == (3, 0, 0)
    assert sorted(p.name for p in path.parent.glob("manifest*")) == ["manifest.json"]


def test_a_manifest_that_is_not_ours_is_kept(pack_folder, tmp_path, caplog):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "manifest.json").write_text(theirs := '{"name": "My web app"}')
    assert pack_folder() == (3, 0, 0) and pack_folder() == (0, 3, 0)
    assert (tmp_path / "out" / "manifest.json").read_text() == theirs
    assert "writing manifest-00001.json" in caplog.text
    assert len(json.loads((tmp_path / "out" / "manifest-00001.json").read_text())) == 3


def test_packed_work_outlives_an_interruption_and_another_run(pack_folder, tmp_path):
    with pytest.raises(strokewise.Cancelled):
        pack_folder(progress=lambda done: done < 1)
    assert pack_folder("jsonl", max_bytes=None, count=3) == (3, 0, 0)
    assert pack_folder() == (0, 3, 0)
    (tmp_path / "out" / "manifest.json").write_text("")
    assert pack_folder() == (3, 0, 0)


def test_a_batch_refuses_what_it_cannot_pack(pack_folder):
    for formats, options in [
        ("packed,jsonl", {}),
        ("packed", {"trace": True}),
        ("packed", {"count": 3}),
    ]:
        with pytest.raises(OptionError, match="pack"):
            pack_folder(formats, **options)
