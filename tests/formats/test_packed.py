"""The packed format: its vectors, and our decoder beside the script's."""

import base64
import io
import json
import random
import re
import shutil
import subprocess

import numpy as np
import pytest

import strokewise
from benchmarks.browser import FIREFOX, run_module
from helpers import ROOT, resvg, rmse
from strokewise import DrawingError, OptionError
from strokewise.kernels import kernels

VECTORS = json.loads((ROOT / "tests" / "stored" / "packed-1.json").read_text())
TEXTS = [vector["packed"] for vector in VECTORS]
needs_node = pytest.mark.skipif(not shutil.which("npm"), reason="Node and npm are not installed")


def described(data):
    """As the script's unpack() gives it, or None."""
    try:
        width, height = strokewise.unpack(data).size
    except DrawingError:
        return None
    _, (columns, rows), background, numbers = kernels.unpack(data)
    ellipses = [
        {"params": row[:6], "color": row[6:9], "alpha": row[9]}
        for row in numbers.reshape(-1, 10).tolist()
    ]
    canvas = {"width": width, "height": height, "columns": columns, "rows": rows}
    return canvas | {"background": background, "ellipses": ellipses}


def damaged_copies(count):
    rng = random.Random(0)
    for _ in range(count):
        data = bytearray(base64.b64decode(rng.choice(TEXTS)))
        if rng.random() < 0.3:
            data[1:] = rng.choice([rng.randbytes(40), b"\xff" * 40, bytes(40)])[: rng.randrange(40)]
        for _ in range(rng.randrange(2)):
            data[rng.choice([rng.randrange(len(data)), -1])] ^= 1 << rng.randrange(8)
        yield bytes(data[: rng.choice([None, None, -1, -2])] + rng.randbytes(rng.random() < 0.2))


@pytest.mark.parametrize("vector", VECTORS, ids=range(len(VECTORS)))
def test_version_1_still_decodes_to_its_vectors(vector):
    assert described(base64.b64decode(vector["packed"])) == vector["picture"]


def test_the_docs_have_the_tables_and_a_true_example():
    page = (ROOT / "docs" / "formats.md").read_text()
    words = re.findall(r"^\d+ +(\S+)$", page.partition("### Tables")[2], re.MULTILINE)
    assert " ".join(words) == kernels.PACKING_TABLES
    example = re.search(r"`(\S+)` in base64", page)[1]
    rows = re.findall(r"^\| (\d[\d., ]+) \| ([\d, ]+) \| ([\d.]+) \|$", page, re.MULTILINE)
    listed = [json.loads(f"[{', '.join(row)}]") for row in rows]
    found = kernels.unpack(base64.b64decode(example))[3].reshape(-1, 10)
    assert np.allclose(listed, found, atol=0.006) and len(listed) > 2


def test_every_kind_of_source_gives_the_same_drawing(tmp_path):
    data = base64.b64decode(text := TEXTS[0])
    (path := tmp_path / "a.packed").write_bytes(data)
    sources = data, bytearray(data), memoryview(data), path, io.BytesIO(data)
    drawings = map(strokewise.unpack, (*sources, text, f" {text.rstrip('=')}\r\n"))
    assert set(drawings) == {strokewise.load(path)}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\xc0" * 20, "later release"),
        (b'{"format": 1}', "not packed"),
        (b"\x89PNG\r\n", "not packed"),
        (b"\x80" * 4001, "larger than 4,000"),
        (base64.b64decode(TEXTS[1])[:-9], "cut short"),
        (base64.b64decode(TEXTS[1]) + b"junk", "damaged"),
        ("a.packed", "pathlib.Path"),
        (None, "NoneType"),
    ],
    ids=range(9),
)
def test_bad_data_is_named(data, message):
    with pytest.raises(DrawingError, match=message):
        strokewise.unpack(data)


@pytest.mark.parametrize("size", [256, (0, 5), (5, 5, 5), "ab", (2.5, 3)])
def test_a_bad_size_is_refused(size):
    with pytest.raises(OptionError, match="size"):
        strokewise.unpack(TEXTS[0], size)


def test_another_shape_stretches_the_picture():
    own, tall = strokewise.unpack(TEXTS[1]), strokewise.unpack(TEXTS[1], (300, 900))
    assert tall.size == (300, 900)
    assert rmse(tall.render(2).resize(own.size, 4), own.render(4).reduce(4)) < 1.5


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which the package is installed, as `npm pack` built it."""
    folder = tmp_path_factory.mktemp("site")
    offline = "--offline", "--no-audit", "--no-update-notifier", "--cache", folder / "cache"
    archive = subprocess.check_output(["npm", "pack", ROOT / "js", *offline], cwd=folder, text=True)
    (folder / "package.json").write_text('{"type": "module"}')
    subprocess.run(["npm", "install", archive.split()[-1], *offline], cwd=folder, check=True)
    assert (folder / "node_modules" / "strokewise-unpack" / "unpack.d.ts").exists()
    return folder


DECODE_ALL = """texts.map((text) => { try { return unpack(text); } catch (error) {
  if (!error.message.includes("damaged")) throw error;
  return null;
} })"""


def fuzzed(count):
    copies = [*map(base64.b64decode, TEXTS), *damaged_copies(count)]
    wanted = list(map(described, copies))
    assert count / 10 < wanted.count(None) < count * 0.9
    return [base64.b64encode(data).decode() for data in copies], wanted


@needs_node
def test_node_decodes_and_refuses_just_what_we_do(site):
    texts, wanted = fuzzed(1500)
    (site / "all.js").write_text(f"""import {{ unpack, toSVG }} from "strokewise-unpack";
      const texts = {json.dumps(texts)};
      const bytes = Uint8Array.from(Buffer.from(texts[1], "base64"));
      const svgs = [texts[1], bytes, bytes.buffer, Buffer.from(bytes)].map(toSVG);
      console.log(JSON.stringify([{DECODE_ALL}, svgs]));""")
    found, svgs = json.loads(subprocess.check_output(["node", "all.js"], cwd=site))
    assert found == wanted
    assert len(set(svgs)) == 1
    assert rmse(resvg(svgs[0]).convert("RGB"), strokewise.unpack(texts[1]).render()) < 2


@needs_node
@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_browsers_decode_and_show_what_we_do(browser, site):
    if not (FIREFOX if browser == "firefox" else shutil.which(browser)):
        pytest.skip(f"{browser} is not installed")
    texts, wanted = fuzzed(200)
    body = f"""
      const {{ unpack, toDataURL }} = await import("./node_modules/strokewise-unpack/unpack.js");
      const texts = {json.dumps(texts)};
      const shown = texts.slice(0, 3).map(async (text) => {{
        const image = Object.assign(new Image(), {{ src: toDataURL(text) }});
        await image.decode();
        const {{ width, height }} = image;
        const canvas = Object.assign(document.createElement("canvas"), {{ width, height }});
        const context = canvas.getContext("2d");
        Object.assign(context, {{ fillStyle: "#000" }}).fillRect(0, 0, width, height);
        context.drawImage(image, 0, 0);
        return [...context.getImageData(0, 0, width, height).data];
      }});
      return [{DECODE_ALL}, await Promise.all(shown)];"""
    found, shown = run_module(browser, site, body)
    assert found == wanted
    for text, pixels in zip(texts, shown, strict=False):
        ours = np.asarray(strokewise.unpack(text).render().convert("RGBA").convert("RGBa"))
        assert rmse(np.reshape(pixels, ours.shape)[..., :3], ours[..., :3]) < 2.5
