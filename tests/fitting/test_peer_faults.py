"""Each of these is a fault that has been reported in another shape fitter."""

import io
import os
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageDraw

import strokewise
from helpers import BASES, cut_out, encoded, resvg, rmse, run_command


def logo(color):
    """A ring and a bar, whose shape is only in the alpha."""
    alpha = Image.new("L", (128, 96))
    ImageDraw.Draw(alpha).ellipse((20, 14, 84, 78), outline=255, width=14)
    ImageDraw.Draw(alpha).rectangle((96, 20, 110, 80), 255)
    return np.dstack([np.full((96, 128, 3), color, np.uint8), alpha])


def test_a_transparent_png_does_not_turn_black(photo):
    drawing = strokewise.fit(encoded(cut_out(photo), "PNG"))
    assert drawing.background is None
    for picture in (resvg(drawing.to_svg()), drawing.render()):
        assert picture.getpixel((1, 1))[3] == 0 and picture.getpixel((82, 60))[3] > 200


@pytest.mark.parametrize("color", [0, 128, 255])
def test_a_logo_in_the_alpha_keeps_its_shape(color):
    image = logo(color)
    assert rmse(resvg(strokewise.fit(image).to_svg()).getchannel("A"), image[..., 3]) < 15


@pytest.mark.parametrize("basis", ["triangle", "rotated-ellipse", "stroke", "blob"])
def test_no_shapes_stray_into_the_empty_area(basis):
    image = logo((200, 30, 30))
    alpha = np.asarray(strokewise.fit(image, bases=basis).render())[..., 3]
    assert alpha[image[..., 3] == 0].mean() < 0.02 * 255


def test_a_wide_image_keeps_its_extent(photo):
    drawing = strokewise.fit(Image.fromarray(photo).resize((1920, 720)), effort="fast")
    svg = ElementTree.fromstring(drawing.to_svg())
    assert (svg.get("width"), svg.get("height"), svg.get("viewBox")) == (
        "1920",
        "720",
        "0 0 1920 720",
    )
    assert rmse(resvg(drawing.to_svg()).convert("RGB"), drawing.render()) < 3


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1), (64, 64)])
def test_an_image_of_one_colour_does_not_hang(shape):
    drawing = strokewise.fit(np.full((*shape, 3), (9, 200, 77), np.uint8), effort="best")
    assert (len(drawing), drawing.error) == (0, 0)


def test_an_empty_image_stays_empty():
    drawing = strokewise.fit(np.zeros((9, 9, 4), np.uint8))
    assert (len(drawing), drawing.background, drawing.error) == (0, None, 0)


def test_rectangles_on_a_tiny_image_do_not_hang():
    tiny = np.random.default_rng(0).integers(0, 256, (2, 3, 3), np.uint8)
    assert strokewise.fit(tiny, bases="rectangle", count=500).error < 2


def test_sums_do_not_overflow_on_a_very_large_photo():
    image = np.full((4000, 6000, 3), 255, np.uint8)
    image[:, 3000:] = 0
    drawing = strokewise.fit(image, count=5, bases="rectangle", size=90)
    assert drawing.error_against(image) < 10
    assert drawing[:0].error_against(image) > 127


def test_an_animation_of_60000_shapes_holds_no_frame_for_each(drawing, tmp_path):
    many = strokewise.Drawing.from_commands(list(drawing) * 2000, 164, 123, drawing.background)
    tracemalloc.start()
    many.save(tmp_path / "a.gif", scale=0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6 and 10 < Image.open(tmp_path / "a.gif").n_frames <= 60


def test_a_gif_needs_no_other_program(photo_path):
    result = run_command(
        "fit", photo_path, "-n", 5, "--format", "gif", env={**os.environ, "PATH": ""}
    )
    assert Image.open(io.BytesIO(result.stdout)).n_frames == 6


def test_webp_and_heif_are_read(photo):
    heif = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(photo)).save(heif, quality=95)
    for data in (encoded(photo, "WEBP", quality=95), heif.getvalue()):
        assert strokewise.fit(data).error_against(photo) < 1.1 * strokewise.fit(photo).error


@pytest.mark.parametrize("background", ["#ffffff00", "transparent", "none", "rgba(0, 0, 0, 0.0)"])
def test_a_background_with_no_alpha_is_not_drawn(background, photo):
    for image in (photo, cut_out(photo)):
        drawing = strokewise.fit(image, background=background, count=20)
        assert drawing.background is None and "<rect" not in drawing.to_svg()


def test_the_width_of_strokes_is_fitted(photo):
    widths = [command.params[6] for command in strokewise.fit(photo, bases="stroke")]
    assert len(set(widths)) > 30 and max(widths) > 5 * min(widths)


@pytest.mark.parametrize("basis", BASES)
def test_saved_commands_give_the_same_picture(basis, photo):
    drawing = strokewise.fit(photo, bases=basis, count=20, effort="fast")
    assert (
        strokewise.load(drawing.to_json().encode()).render().tobytes() == drawing.render().tobytes()
    )
