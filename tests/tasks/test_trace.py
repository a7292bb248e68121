"""`trace`, on pictures whose true outlines are known."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

import strokewise
from benchmarks.tracing import drawn, input_of, segments_of, truth_of
from helpers import encoded, resvg, rmse, run_command
from strokewise import OptionError, trace

BADGE = """<path d="M20 30H150V200H20Z" fill="#d22"/>
<circle cx="150" cy="110" r="62.3" fill="#fc0"/><path d="M100 60L240 150L120 236Z" fill="#248"/>
<path d="M30 215q30 -22 60 0t-10 30z" fill="#2a5"/>"""


def svg(body):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256">{body}</svg>'


def picture(body):
    return drawn(svg(body), 1024).reduce(4)


def enlarged_error(drawing, body):
    return rmse(drawn(drawing.to_svg(), 1024), drawn(svg(body), 1024))


def codes(drawing, row=0):
    geometry = drawing[row : row + 1].geometry
    return geometry.numbers[geometry.kinds() == ord("k")].tolist()


@pytest.mark.parametrize(
    ("element", "basis", "params"),
    [
        ('circle cx="120.3" cy="131" r="80.6"', "circle", (120.3, 131, 80.6)),
        ('ellipse cx="128" cy="100" rx="90" ry="40"', "ellipse", (38, 60, 218, 140)),
        ('path d="M30.4 50H200V180.7H30.4Z"', "path", None),
    ],
)
def test_a_plain_shape_is_one_exact_command(element, basis, params):
    drawing = trace(picture(f'<{element} fill="#d2281e"/>'))
    (command,) = drawing
    assert (command.basis, command.color, command.alpha) == (basis, (210, 40, 30), 1)
    assert drawing.background == (255, 255, 255)
    if params:
        assert command.params == pytest.approx(params, abs=0.08)
    else:
        steps, xs, ys = np.reshape(command.params, (4, 3)).T
        assert steps.tolist() == [0, 1, 1, 1]
        assert [*np.unique(xs), *np.unique(ys)] == pytest.approx([30.4, 200, 50, 180.7], abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_a_star_has_straight_sides_and_sharp_corners(seed):
    turns = (np.arange(10) + np.random.default_rng(seed).uniform(0, 0.5, 10)) * np.pi / 5
    corners = 128 + np.tile([115, 50], 5)[:, None] * np.c_[np.cos(turns), np.sin(turns)]
    drawing = trace(picture(f'<polygon points="{" ".join(map(str, corners.ravel()))}"/>'))
    assert len(drawing) == 1 and codes(drawing) == [0] + [1] * 9
    found = np.reshape(drawing[0].params, (10, 1, 3))[..., 1:]
    assert np.linalg.norm(found - corners, axis=2).min(axis=0).max() < 0.3


def test_a_curve_has_smooth_joins():
    body = '<path d="M40 128C40 20 120 90 170 40S250 200 170 200S40 236 40 128Z"/>'
    drawing = trace(picture(body))
    assert set(codes(drawing)[1:]) == {3} and len(codes(drawing)) <= 9
    points = np.reshape(drawing[0].params[3:], (-1, 7))[:, 1:].copy().view(complex)
    leaving, arriving, ends = points.T
    assert abs(np.angle((np.roll(leaving, -1) - ends) / (ends - arriving))).max() < 0.02
    assert enlarged_error(drawing, body) < 1.5


def test_regions_are_stacked_with_no_seam():
    drawing = trace(picture(BADGE))
    colors = [(34, 68, 136), (34, 170, 85), (221, 34, 34), (255, 204, 0)]
    assert sorted({c.color for c in drawing}) == colors and len(drawing) <= 5
    assert enlarged_error(drawing, BADGE) < 1.5
    bare = strokewise.Drawing.from_commands(drawing, 256, 256)
    inside = ndimage.binary_erosion(np.asarray(resvg(svg(BADGE)))[..., 3] == 255, iterations=2)
    assert np.asarray(resvg(bare.to_svg()))[inside, 3].min() >= 250


def test_a_transparent_ground_and_its_holes_are_kept():
    ring = '<circle cx="128" cy="128" r="80" fill="none" stroke="#fff" stroke-width="30"/>'
    image = resvg(svg(ring + '<path d="M4 4H40V40H4Z" fill="#00f" opacity=".4"/>'))
    drawing = trace(image)
    assert drawing.background is None and len(drawing) == 2
    assert sorted((c.color, c.alpha) for c in drawing) == [((0, 0, 255), 0.4), ((255,) * 3, 1)]
    assert drawing.render().getpixel((128, 128))[3] == 0 and drawing.error < 2
    assert trace(image, background="black").background == (0, 0, 0)


def test_a_gradient_is_one_path():
    body = """<linearGradient id="g" x2="1" y2="1"><stop stop-color="#f80"/>
    <stop offset="1" stop-color="#20c"/></linearGradient>
    <path d="M30 30H220V220H30Z" fill="url(#g)"/>"""
    drawing = trace(picture(body))
    assert len(drawing) == 1 and codes(drawing) == [0, 1, 1, 1, 4]
    assert enlarged_error(drawing, body) < 1.5
    assert "Gradient" not in trace(picture(body), colors=8).to_svg()


def test_jpeg_noise_adds_no_paths():
    clean, noisy = (trace(encoded(picture(BADGE), name, quality=75)) for name in ("PNG", "JPEG"))
    assert len(noisy) <= len(clean) and enlarged_error(noisy, BADGE) < 3.5
    assert segments_of(noisy.to_svg()) <= 1.25 * segments_of(clean.to_svg())


def lettering(size):
    image = Image.new("L", (7 * size, 2 * size), 255)
    ImageDraw.Draw(image).text((size / 2, size / 3), "Bag 8 on", 0, ImageFont.load_default(size))
    return image


@pytest.mark.parametrize("size", [18, 60])
def test_text_has_a_path_for_each_letter_with_its_holes(size):
    drawing = trace(lettering(size))
    contours = sorted(codes(drawing, n).count(0) for n in range(len(drawing)))
    # In small print, an opening of under a pixel may close.
    assert contours in ([1, 2, 2, 2, 3, 3], size < 20 and [1, 2, 2, 3, 3, 3])
    assert len({c.color for c in drawing}) == 1


def test_a_scan_is_ink_on_paper():
    clean = np.asarray(lettering(120).filter(ImageFilter.GaussianBlur(1.2)))
    noise = np.random.default_rng(0).normal(0, 5, clean.shape)
    drawing = trace(encoded(np.uint8(35 + 0.78 * clean + noise), "JPEG", quality=85))
    assert len(drawing) == 6 and len({c.color for c in drawing}) == 1
    assert segments_of(drawing.to_svg()) < 120


def test_a_large_copy_gets_about_the_same_segments():
    small, large = trace(picture(BADGE)), trace(drawn(svg(BADGE), 4000))
    assert (large.width, len(large)) == (4000, len(small))
    assert segments_of(large.to_svg()) <= 1.3 * segments_of(small.to_svg())
    assert enlarged_error(large, BADGE) < 1.5


def test_detail_colors_and_count_steer_it(photo):
    coarse, usual, fine = (trace(photo, detail=detail) for detail in (0.4, 1, 2))
    assert len(coarse) < len(usual) < len(fine) and coarse.error > usual.error > fine.error
    assert {c.alpha for c in usual} == {1} and usual.error < strokewise.fit(photo, count=50).error
    few = trace(photo, colors=5)
    assert len({few.background, *(c.color for c in few)}) == 5
    given = trace(photo, colors=["black", "white", "red"])
    assert {given.background, *(c.color for c in given)} <= {(0, 0, 0), (255,) * 3, (255, 0, 0)}
    assert 5 < len(trace(photo, count=12)) <= 12


def test_threads_change_nothing(photo):
    image = Image.fromarray(photo).resize((400, 300))
    assert strokewise.Engine(threads=1).trace(image) == strokewise.Engine(threads=2).trace(image)


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 50, 3), (30, 2, 3), (20, 20, 3), (20, 20, 4)])
def test_a_flat_image_needs_no_path(shape):
    drawing = trace(np.zeros(shape, np.uint8))
    assert (len(drawing), drawing.error) == (0, 0)


def test_it_can_be_cancelled_and_timed_out(photo):
    with pytest.raises(strokewise.Cancelled):
        trace(photo, progress=lambda share: False)
    with pytest.raises(strokewise.TimedOut):
        trace(photo, timeout=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bases": "quad"}, "unknown option 'bases'"),
        ({"detail": 0}, "detail"),
        ({"colors": 0}, "colors"),
        ({"colors": 2, "palette": 2}, "not both"),
    ],
)
def test_bad_options_are_named(options, cause, photo):
    with pytest.raises(OptionError, match=cause):
        trace(photo, **options)


def test_the_command_and_a_batch_give_what_the_library_does(tmp_path):
    (tmp_path / "in").mkdir()
    picture(BADGE).save(source := tmp_path / "in" / "badge.png")
    (tmp_path / "in" / "bad.png").write_bytes(b"junk")
    wanted, flags = trace(source, colors=3, detail=0.5), ["--colors", 3, "--detail", 0.5]
    assert run_command("trace", source, *flags).stdout.decode() == wanted.to_svg()
    batch = "batch", "in", "-o", "out", "--format", "svg,parquet", *flags
    assert run_command(*batch, "--trace", cwd=tmp_path).returncode == 1
    assert (tmp_path / "out" / "badge.png.svg").read_text() == wanted.to_svg()
    rows = map(json.loads, (tmp_path / "out" / "report.jsonl").read_text().splitlines())
    assert [row["status"] for row in rows] == ["failed", "ok"]
    assert list(strokewise.load_many(tmp_path / "out")) == [wanted]
    for wrong, name in (([], b"colors"), (["--trace", "--effort", "fast"], b"effort")):
        refusal = run_command(*batch, *wrong, cwd=tmp_path)
        assert refusal.returncode == 2 and name in refusal.stderr


def test_the_targets_on_logos(data_folder):
    truths = list(map(truth_of, sorted((data_folder("vectors") / "test").glob("*.svg"))))

    def figures(file_format):
        svgs = [trace(input_of(truth, file_format)).to_svg() for truth in truths]
        errors = [rmse(drawn(each, 1024), truth) for each, truth in zip(svgs, truths, strict=True)]
        return np.mean(errors), np.mean(list(map(segments_of, svgs)))

    (error, segments), (lossy_error, lossy_segments) = figures("PNG"), figures("JPEG")
    assert error < 12.1 / 5 and segments < 143 / 2  # vtracer's
    assert lossy_error < 12.1 / 3 and lossy_segments < 1.25 * segments
