import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

import strokewise
from strokewise.images import read_target, scaled
from support import encoded, rmse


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
    for path in paths:
        assert strokewise.fit(path, count=3, effort="fast").error < 128, path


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
