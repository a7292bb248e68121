import base64
import io
import re
import sys

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms
from skimage import data as samples

import strokewise
from helpers import cut_out, encoded, rmse, run_command
from strokewise.formats.encoding import FORMATS
from strokewise.images.reading import read_target
from strokewise.support.pixels import scaled


def pixels(source):
    return read_target(source).pixels


def test_every_kind_of_source_gives_the_same_pixels(photo, photo_path):
    data = photo_path.read_bytes()
    sources = [photo_path, str(photo_path), data, bytearray(data), io.BytesIO(data)]
    sources += [Image.fromarray(photo), np.asfortranarray(photo), photo / 255]
    sources += [photo.astype(np.uint16) * 257, np.dstack([photo, np.full_like(photo[..., 0], 255)])]
    for source in sources:
        assert np.array_equal(pixels(source), photo)


def test_grey_at_8_and_16_bits(photo):
    grey = photo[..., 1]
    for source in (grey, grey[..., None], encoded(grey.astype(np.uint16) * 257, "PNG")):
        assert np.array_equal(pixels(source), np.dstack([grey] * 3))


@pytest.mark.parametrize("scale", [1, 0.1])
def test_exif_orientation_is_applied(scale, photo):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    stored = encoded(np.rot90(photo), "JPEG", exif=exif, quality=95, subsampling=0)
    for source in (stored, Image.open(io.BytesIO(stored))):
        target, clean = (read_target(s, lambda size: scaled(size, scale)) for s in (source, photo))
        assert target.size == (164, 123)
        assert rmse(target.pixels, clean.pixels) < 5


def test_transparent_parts_show_the_matte():
    logo = np.zeros((4, 4, 4), np.uint8)
    logo[:2, :, 3] = 255
    assert pixels(encoded(logo, "PNG"))[:, 0, 0].tolist() == [0, 0, 255, 255]
    assert read_target(logo, matte=(9, 8, 7)).pixels[3, 3].tolist() == [9, 8, 7]


def test_an_srgb_or_damaged_profile_changes_nothing(photo):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (srgb, b"damaged"):
        assert rmse(pixels(encoded(photo, "PNG", icc_profile=profile)), photo) < 0.5


def test_the_format_samples_open(data_folder):
    paths = [path for path in data_folder("formats").rglob("*.*") if path.suffix != ".tsv"]
    assert len(paths) > 100
    shares = []
    for path in paths:
        target = read_target(path, matte=None)
        flat, drawing = target.pixels[..., :3], strokewise.fit(path, count=30, effort="fast")
        assert (drawing.background is None) == target.transparent, path
        # With no background, it must beat drawing nothing.
        plain = drawing[:0].error_against(path) if target.transparent else flat.std((0, 1)).max()
        shares.append(drawing.error / plain if plain else 0)
        assert shares[-1] < 0.99, path
    assert np.mean(shares) < 0.3


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF"])
def test_a_truncated_file_is_refused(file_format, photo):
    data = encoded(photo, file_format)
    with pytest.raises(strokewise.ImageError, match="cannot read the image"):
        strokewise.fit(data[: len(data) // 2])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("no/such/file.png", "No such file"),
        (".", "Is a directory"),
        (b"", "empty"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "is none of PNG"),
        (None, "not NoneType"),
        (io.StringIO("text"), "opened as text"),
        (np.zeros((0, 4, 3), np.uint8), "no pixels"),
        (np.zeros((3, 20, 20), np.uint8), "channels last"),
        (np.zeros((4, 4), np.int64), "not int64"),
        (np.full((4, 4), 255.0), "from 0 to 1"),
        (np.full((4, 4), np.nan), "NaN"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "the limits are"),
    ],
)
def test_bad_images_name_the_cause(source, message):
    with pytest.raises(strokewise.ImageError, match=message):
        strokewise.fit(source)


def test_colour_under_zero_alpha_has_no_effect(photo):
    image = cut_out(photo)
    other = np.where(image[..., 3:] == 0, np.uint8([255, 0, 255, 0]), image)
    assert strokewise.fit(other, count=20, size=50) == strokewise.fit(image, count=20, size=50)


def test_the_error_of_a_transparent_drawing_is_that_over_black_and_white(photo):
    image = Image.fromarray(cut_out(photo))
    drawing = strokewise.fit(image, size="full", count=30)
    grounds = [Image.new("RGBA", image.size, name) for name in ("black", "white")]
    errors = [
        rmse(*(Image.alpha_composite(g, each).convert("RGB") for each in (image, drawing.render())))
        for g in grounds
    ]
    assert (
        drawing.error
        == drawing.error_against(image)
        == pytest.approx(np.hypot(*errors) / 2**0.5, 0.002)
    )


def test_an_icc_profile_is_applied(photo):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")
    assert rmse(pixels(encoded(photo[..., ::-1], "PNG", icc_profile=swapped)), photo) < 1


@pytest.mark.parametrize(
    ("mode", "file_format", "settings"),
    [
        ("1", "PNG", {}),
        ("P", "GIF", {"save_all": True, "append_images": [Image.new("P", (164, 123))]}),
        ("P", "BMP", {}),
        ("CMYK", "TIFF", {}),
        ("L", "TIFF", {"compression": "tiff_lzw"}),
        ("RGB", "WEBP", {"lossless": True}),
    ],
)
def test_a_file_gives_the_drawing_of_a_clean_copy(mode, file_format, settings, photo, tmp_path):
    image = Image.fromarray(photo).convert(mode)
    (tmp_path / "WRONG.JPG").write_bytes(encoded(image, file_format, **settings))
    assert strokewise.fit(tmp_path / "WRONG.JPG", count=9) == strokewise.fit(
        np.asarray(image.convert("RGB")), count=9
    )


def test_a_jpeg_decoded_at_reduced_size_gives_nearly_the_same_error():
    data = encoded(
        Image.fromarray(samples.astronaut()).resize((2003, 1901)), "JPEG", progressive=True
    )
    clean = np.asarray(Image.open(io.BytesIO(data)))
    reduced, whole = (
        np.mean(
            [strokewise.fit(s, effort="fast", seed=seed).error_against(clean) for seed in range(12)]
        )
        for s in (data, clean)
    )
    assert reduced == pytest.approx(whole, rel=0.01)


@pytest.mark.parametrize("order", "<>")
def test_cmyk_with_alpha(order, photo):
    image, data = cut_out(photo), io.BytesIO()
    inks = np.dstack([255 - photo, 0 * photo[..., 0], image[..., 3]])
    settings = {"extrasamples": [2], "compression": "zlib", "predictor": True, "byteorder": order}
    tifffile.imwrite(data, inks, photometric="separated", planarconfig="contig", **settings)
    assert np.array_equal(pixels(data.getvalue()), pixels(image))


def test_heic_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(strokewise.ImageError, match=r"strokewise\[heic\]"):
        strokewise.fit(b"\0\0\0\x18ftypheic" + bytes(40))


def test_no_metadata_or_path_reaches_an_output(photo, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "a-secret"
    path = tmp_path / "a-secret" / "photo.jpg"
    path.parent.mkdir()
    path.write_bytes(encoded(photo, "JPEG", exif=exif, comment="a-secret"))
    outputs = [tmp_path / f"out.{suffix}" for suffix in FORMATS]
    (packed,) = (output for output in outputs if output.suffix == ".packed")
    flags = [flag for output in outputs if output != packed for flag in ("-o", output)]
    assert run_command("fit", path, "-n", 3, "--include-original", *flags).returncode == 0
    assert run_command("fit", path, "-o", packed).returncode == 0
    embedded = re.search(r"jpeg;base64,([^\"]+)", (tmp_path / "out.html").read_text())[1]
    for data in (base64.b64decode(embedded), *(output.read_bytes() for output in outputs)):
        assert b"a-secret" not in data
