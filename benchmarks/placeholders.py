"""`pack` beside ThumbHash, WebP and AVIF, and the size and speed of the JavaScript decoder."""

import base64
import gzip
import io
import json
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import strokewise
from benchmarks import browser, measure
from benchmarks.tools import node_package
from strokewise.support.timing import timed

ENGINE = strokewise.Engine(threads=1)
DECODER = measure.ROOT / "js" / "unpack.js"
BUDGETS = (21, 100, 200, 400, 500, 1000)
SIDES = (8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112, 128)
QUALITIES = (0, 3, 6, 10, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80)


def enlarged_error(small, image):
    return measure.rmse(small.convert("RGB").resize(image.size, Image.Resampling.BICUBIC), image)


def codec_errors(image, file_format):
    """For each budget, the least error of any size and quality. AVIF's container is free."""
    points = []
    for side in SIDES:
        size = [max(1, round(each * side / max(image.size))) for each in image.size]
        small = image.resize(size, Image.Resampling.LANCZOS)
        for quality in QUALITIES:
            small.save(file := io.BytesIO(), file_format, quality=quality, method=6, max_threads=1)
            data = file.getvalue()
            counted = len(data.partition(b"mdat")[2] if file_format == "AVIF" else data)
            if counted > max(BUDGETS):
                break
            points.append((counted, enlarged_error(Image.open(file), image)))
    return [min((error for n, error in points if n <= most), default=np.nan) for most in BUDGETS]


def thumbhash_row(images):
    smalls = [image.convert("RGBA") for image in images]
    for small in smalls:
        small.thumbnail((100, 100))
    script, package = Path(__file__).with_name("thumbhash.mjs"), node_package("thumbhash@0.1.1")
    given = json.dumps([[*small.size, list(small.tobytes())] for small in smalls])
    results = json.loads(
        subprocess.check_output(["node", script, package / "thumbhash.js"], input=given.encode())
    )
    assert max(result[0] for result in results) <= BUDGETS[0]
    shown = (Image.frombytes("RGBA", (w, h), bytes(rgba)) for _, _, w, h, rgba in results)
    error = np.mean(list(map(enlarged_error, shown, images)))
    ms = np.median([result[1] for result in results])
    return "ThumbHash", f"{error:.2f} ({ms:.0f} ms)", *[""] * (len(BUDGETS) - 1)


def packed_cell(images, effort, budget):
    figures = []
    for image in images:
        data, seconds = timed(partial(ENGINE.pack, image, max_bytes=budget, effort=effort), 1)
        assert len(data) <= budget
        drawing = strokewise.unpack(data, image.size)
        figures.append((measure.svg_error(drawing, image), 1000 * seconds))
        drawing.save(measure.OUT / "packed" / f"{effort}-{budget}-{len(figures)}.png")
    return "{:.2f} ({:.0f} ms)".format(*np.mean(figures, axis=0))


def error_rows(images):
    yield thumbhash_row(images)
    for name in ("WebP", "AVIF"):
        errors = np.mean([codec_errors(image, name.upper()) for image in images], axis=0)
        yield name, *("" if np.isnan(error) else f"{error:.2f}" for error in errors)
    for effort in ("fast", "normal", "best"):
        yield f"`pack`, `{effort}`", *(packed_cell(images, effort, budget) for budget in BUDGETS)


def kodak():
    return [Image.fromarray(measure.read(path)) for path in measure.image_paths("kodak256")]


def errors():
    (measure.OUT / "packed").mkdir(parents=True, exist_ok=True)
    header = ["Bytes", *map(str, BUDGETS)]
    measure.print_table("kodak256: error at the input's size", header, error_rows(kodak()))
    print(f"\npictures: {measure.OUT / 'packed'}")


TIMES = """
const { toDataURL } = await import("./unpack.mjs");
const times = %s.map((packed) => {
  const start = performance.now();
  toDataURL(packed);
  return performance.now() - start;
});
"""


def decoder_rows(folder, texts):
    script = TIMES % json.dumps(texts * 20)
    Path(folder, "time.mjs").write_text(f"{script} console.log(JSON.stringify(times));")
    runs = {"Node": json.loads(subprocess.check_output(["node", "time.mjs"], cwd=folder))}
    for name in ("Chromium", "Firefox"):
        runs[name] = browser.run_module(name.lower(), folder, f"{script} return times;")
    for name, times in runs.items():
        means = times[0], np.mean(times[: len(texts)]), np.mean(times[len(texts) :])
        yield name, *(f"{ms:.2f}" for ms in means)


def decoder():
    terser = node_package("terser@5.39.0") / "bin" / "terser"
    small = subprocess.check_output(["node", terser, DECODER, "--module", "-c", "-m"])
    texts = [base64.b64encode(ENGINE.pack(image)).decode() for image in kodak()]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(DECODER, Path(folder, "unpack.mjs"))
        measure.print_table(
            f"200 bytes to a data URL. Minified and gzipped: {len(gzip.compress(small)):,} bytes",
            ["Engine", "First call, ms", "The first 12", "The next 228"],
            decoder_rows(folder, texts),
        )


if __name__ == "__main__":
    measure.run_parts(__doc__, {"errors": errors, "decoder": decoder})
