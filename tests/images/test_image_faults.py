"""Files that viewers show rightly, and that a plain call of a decoder gets wrong."""

import base64
import io
import logging
import shutil
import struct
import threading
import warnings
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageFilter, PngImagePlugin

import strokewise
from benchmarks.browser import open_page
from helpers import cut_out, encoded, resvg, rmse
from strokewise.images.quiet import quietly
from strokewise.images.reading import read_target

pytestmark = pytest.mark.filterwarnings("error")
# Linear sRGB in the primaries of BT.2020 and of Display P3.
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])


def pixels(source):
    return read_target(source, matte=None).pixels


def linear(photo):
    level = photo / 255
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def srgb_curve(light):
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def pq(light):
    power = (light * 203 / 10_000) ** (2610 / 16384)
    return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)


def hlg(light):
    light = light * 0.203
    scene = light / np.maximum(light @ [0.2627, 0.678, 0.0593], 1e-12)[..., None] ** (1 / 6)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def words(values):
    return np.rint(65535 * values).astype(np.uint16)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(samples, *chunks):
    data = imagecodecs.png_encode(np.ascontiguousarray(samples))
    return data[:33] + b"".join(chunks) + data[33:]


def tiff(*pages, **common):
    with tifffile.TiffWriter(data := io.BytesIO(), **common) as writer:
        for samples, settings in pages:
            writer.write(samples, **settings)
    return data.getvalue()


def exif(*entries):
    fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + fields + bytes(4)


SIDEWAYS = 274, 3, 1, b"\x06"


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    ("metadata", "turns"),
    [
        (b"Exif\0\0junk that is no TIFF", 0),
        (b"Exif\0\0II*\0\xff\xff\xff\x7f", 0),
        (exif(SIDEWAYS, (282, 2, 3, b"ab")), 1),
        (exif(SIDEWAYS, (305, 2, 9999, b"\x20")), 1),
        (exif((274, 2, 2, b"x")), 0),
    ],
)
def test_odd_exif_costs_nothing_but_itself(metadata, turns, file_format, photo):
    stored = np.rot90(photo, turns)
    data = encoded(stored, file_format, exif=metadata)
    wanted = np.rot90(pixels(encoded(stored, file_format)), -turns)
    assert np.array_equal(pixels(data), wanted)
    assert strokewise.fit(data, count=1, size=9).width == 164
    with quietly:
        opened = Image.open(io.BytesIO(data))
    assert next(strokewise.Engine().fit_many([opened], count=1)).width == 164


def test_large_or_damaged_png_metadata_is_passed_over(photo):
    long = zlib.compress(bytes(2 * PngImagePlugin.MAX_TEXT_CHUNK))
    for extra in (
        chunk(b"zTXt", b"Comment\0\0" + long),
        chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + long),
        chunk(b"iCCP", b"x\0\0" + long),
        chunk(b"gAMA", b"\1"),
        chunk(b"gAMA", bytes(4)),
        chunk(b"gAMA", (45455).to_bytes(4)) + chunk(b"cHRM", (5).to_bytes(4) * 8),
        chunk(b"pHYs", b""),
        chunk(b"tEXt", b"Title\0x")[:-1] + b"?",
    ):
        assert np.array_equal(pixels(png(photo, extra)), photo), extra[:20]


def test_a_large_profile_is_still_applied(photo):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"####").replace(b"bXYZ", b"rXYZ").replace(b"####", b"bXYZ")
    profile = chunk(b"iCCP", b"x\0\0" + zlib.compress(swapped + bytes(2_000_000)))
    assert rmse(pixels(png(photo[..., ::-1], profile)), photo) < 1


def test_gamma_is_applied(photo):
    one, usual = (chunk(b"gAMA", value.to_bytes(4)) for value in (100_000, 45_455))
    assert rmse(pixels(png(words(linear(photo)), one)), photo) < 0.5
    assert rmse(pixels(png(words(linear(photo[..., 0])), one))[..., 1], photo[..., 0]) < 0.5
    shallow = png(np.uint8(255 * linear(photo) + 0.5), one)
    assert rmse(pixels(shallow), photo) < 2
    assert np.array_equal(pixels(Image.open(io.BytesIO(shallow))), pixels(shallow))
    for chunks in ([usual], [one, chunk(b"sRGB", b"\0")]):
        assert np.array_equal(pixels(png(photo, *chunks)), photo)


CODED = {
    "pq": (9, 16, lambda light: pq(light @ TO_2020.T)),
    "hlg": (9, 18, lambda light: hlg(light @ TO_2020.T)),
    "p3": (12, 13, lambda light: srgb_curve(light @ TO_P3.T)),
    "2020": (9, 1, lambda light: srgb_curve(light @ TO_2020.T)),
}


@pytest.mark.parametrize(("primaries", "transfer", "encode"), CODED.values(), ids=CODED)
def test_colour_codes_are_applied(primaries, transfer, encode, photo):
    signal = encode(linear(photo))
    coded = png(words(signal), chunk(b"cICP", bytes([primaries, transfer, 0, 1])))
    assert rmse(pixels(coded), photo) < 0.6
    shallow = np.uint8(255 * signal + 0.5)
    codes = struct.pack(">HH", primaries, transfer)
    avif = encoded(shallow, "AVIF", quality=100, subsampling="4:4:4")
    place = avif.index(b"colrnclx") + 8
    heic = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(shallow)).save(
        heic, quality=-1, chroma=444, color_primaries=primaries, transfer_characteristics=transfer
    )
    for data in (avif[:place] + codes + avif[place + 4 :], heic.getvalue()):
        # Eight bits of PQ are coarse: a step is about three levels.
        assert rmse(pixels(data), photo) < 4 < rmse(shallow, photo)


def test_highlights_past_white_keep_their_order_and_hue():
    light = np.geomspace(0.01, 8, 64)[None, :, None] * [1, 0.5, 0.25]
    shown = pixels(png(words(pq(light)), chunk(b"cICP", bytes([1, 16, 0, 1]))))[0]
    assert (np.diff(shown[::4, 0].astype(int)) > 0).all() and shown[-1, 0] == 255
    assert linear(shown[-1]) == pytest.approx([1, 0.5, 0.25], abs=0.01)
    assert linear(shown[30]) == pytest.approx(light[0, 30], abs=0.01)


def test_tiffs_variants(photo):
    rgb, small = {"photometric": "rgb"}, (photo[::8, ::8], {"photometric": "rgb", "subfiletype": 1})
    deep, floats = photo.astype(np.uint16) * 257, photo / 255
    for data in (
        tiff(small, (photo, rgb)),
        tiff((small[0], small[1] | {"subifds": 1}), (photo, rgb)),
        tiff((floats, rgb)),
        tiff((floats.astype(np.float32), rgb | {"compression": "lzw", "predictor": True})),
        tiff((deep, rgb | {"tile": (32, 32), "compression": "zstd"}), byteorder=">", bigtiff=True),
        tiff((deep.transpose(2, 0, 1), rgb | {"planarconfig": "separate"})),
        tiff((deep >> 4, rgb | {"bitspersample": 12})),
        tiff((photo.view(np.int8), rgb)),
        tiff((np.rot90(photo), rgb | {"extratags": [(700, 1, 20, b'tiff:Orientation="6"')]})),
        tiff((deep.astype(np.uint32) * 65537, rgb)),
        tiff((np.dstack([photo, photo[..., :2]]), rgb | {"extrasamples": [0, 0]})),
        tiff((np.rot90(photo), rgb | {"extratags": [(274, 3, 1, 6)]})),
    ):
        assert np.array_equal(pixels(data), photo)
    for grey, white in ((photo[..., 0], 255), (deep[..., 0], 65535), (floats[..., 0], 1)):
        data = tiff((white - grey, {"photometric": "miniswhite"}))
        assert np.array_equal(pixels(data)[..., 2], photo[..., 0])
    bilevel = tiff(small, (photo[..., 0] > 99, {"photometric": "minisblack"}))
    assert np.array_equal(pixels(bilevel)[..., 0] > 0, photo[..., 0] > 99)
    half = np.dstack([deep // 2, np.full_like(deep[..., 0], 32768)])
    assert rmse(pixels(tiff((half, rgb | {"extrasamples": [1]}))), half / 257) < 1


def test_a_webp_animation_gives_its_first_frame(photo):
    frames = [Image.fromarray(cut_out(each)) for each in (photo, 255 - photo)]
    data = encoded(frames[0], "WEBP", save_all=True, append_images=frames[1:], lossless=True)
    assert np.array_equal(pixels(data), pixels(frames[0]))


def test_a_large_image_is_converted_in_strips_to_the_same_pixels(photo, monkeypatch):
    whole = pixels(cut_out(photo))
    monkeypatch.setattr("strokewise.images.color.STRIP_PIXELS", 1700)
    assert np.array_equal(pixels(cut_out(photo)), whole)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_pngsuite_looks_as_in_chromium(data_folder):
    script = """async (uri) => {
      const image = new Image();
      image.src = uri;
      await image.decode();
      const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
      context.fillStyle = "#0050a0";
      context.fillRect(0, 0, image.width, image.height);
      context.drawImage(image, 0, 0);
      return context.getImageData(0, 0, image.width, image.height).data.join();
    }"""
    with open_page() as page:
        for path in sorted((data_folder("formats") / "pngsuite").glob("*.png")):
            uri = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
            ours = read_target(path, matte=(0, 0x50, 0xA0)).pixels
            theirs = np.array(page.evaluate(script, uri).split(","), int).reshape(len(ours), -1, 4)
            assert rmse(ours, theirs[..., :3]) < 2, path.name


@pytest.mark.parametrize(("depth", "row"), [(2, b"\x1b"), (4, b"\x05\xaf")])
def test_a_transparent_grey_at_a_small_depth(depth, row):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 4, 1, depth, 0, 0, 0, 0))
    rest = chunk(b"tRNS", (2**depth - 1).to_bytes(2)) + chunk(b"IDAT", zlib.compress(b"\0" + row))
    data = b"\x89PNG\r\n\x1a\n" + header + rest + chunk(b"IEND", b"")
    assert pixels(data)[0, :, 3].tolist() == [255, 255, 255, 0]


def test_no_decoder_warns_of_an_image_within_our_limits(photo, monkeypatch, caplog):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 15_000)  # It now warns at this photo's size.
    filters = list(warnings.filters)
    for file_format in ("PNG", "JPEG", "TIFF", "GIF", "WEBP"):
        strokewise.fit(encoded(photo, file_format), count=1)
    odd_tag = tiff((photo, {"extratags": [(274, 3, 1, 99)]}))
    assert strokewise.fit(odd_tag, count=1).width == 164
    assert warnings.filters == filters and not caplog.text


def test_other_threads_keep_their_warnings(caplog):
    def complain():
        logging.getLogger("tifffile").warning("theirs")
        with pytest.raises(UserWarning):
            warnings.warn("theirs", stacklevel=1)

    with quietly:
        (thread := threading.Thread(target=complain)).start()
        thread.join()
    assert "theirs" in caplog.text


def test_alpha_that_nobody_can_see_is_dropped(photo):
    wanted = strokewise.fit(photo, count=9, bases="crayon")
    for where, alpha in ((np.s_[5, 5], 254), (np.s_[:], 252), (np.s_[0, 0], 0), (np.s_[-1], 90)):
        image = np.dstack([photo, np.full_like(photo[..., 0], 255)])
        image[..., 3][where] = alpha
        assert strokewise.fit(image, count=9, bases="crayon") == wanted
    image[50:53, 50:53, 3] = 0
    assert strokewise.fit(image, count=9).background is None


def test_faint_alpha_is_kept():
    image = np.zeros((200, 300, 4), np.uint8)
    image[50:150, 50:250, 3] = 12
    assert strokewise.fit(image).render().getpixel((150, 100)) == (0, 0, 0, 12)


def test_a_soft_shadow_is_built_up_in_faint_layers():
    alpha = Image.new("L", (300, 200))
    alpha.paste(90, (50, 50, 250, 150))
    image = Image.new("RGBA", alpha.size)
    image.putalpha(alpha.filter(ImageFilter.GaussianBlur(10)))
    assert strokewise.fit(image, count=1000).error < 1


@pytest.fixture(scope="module")
def sprite():
    radius = np.hypot(*np.mgrid[-7.5:8, -7.5:8])[..., None]
    image = np.where(radius < 6, [250, 200, 0, 255], [90, 40, 0, 255]) * (radius < 7.2)
    image[6, [5, 10], :3] = image[11, 6:10, :3] = 0
    return image.astype(np.uint8)


def test_a_tiny_sprite_goes_on_while_the_error_can_fall(sprite):
    few, many = (strokewise.fit(sprite, count=count) for count in (100, 3000))
    assert many.error == many.error_against(sprite) < min(2, few.error) and few.error < 5
    assert many.error_against(sprite.repeat(8, 0).repeat(8, 1)) < 6
    assert strokewise.fit(sprite, count=3000, size="full").error < 2


def test_crayon_on_a_sprite_is_no_hairline(sprite):
    drawing = strokewise.fit(sprite, bases="crayon")
    assert min(command.params[6] for command in drawing) > 1
    assert rmse(resvg(drawing.to_svg()).convert("RGBa"), drawing.render().convert("RGBa")) < 4


def test_the_shared_faults_give_their_right_values(data_folder):
    folder = data_folder("faults")
    scene = pixels(folder / "scene.png")
    for name in ("long_comment.png", "thumbnail_first.tif", "float_rgb.tif", "almost_opaque.png"):
        assert np.array_equal(pixels(folder / name), scene), name
    for name in ("exif_junk.jpg", "exif_odd_tag.jpg", "gamma_1.png", "hdr_pq.avif"):  # Lossy.
        assert np.median(abs(pixels(folder / name) - scene.astype(int))) <= 3, name
    assert strokewise.fit(folder / "faint.png").render().getpixel((150, 100)) == (0, 0, 0, 12)
    assert strokewise.fit(folder / "shadow.png", count=1000).error <= 1
    assert strokewise.fit(folder / "sprite.png", count=3000).error < 2.5
