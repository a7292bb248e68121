"""Every feature, as a library call and as the command's arguments, on a small and a large input."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

import strokewise
from benchmarks import measure
from strokewise.custom.names import NAMES
from strokewise.formats import encoding

ENGINE = strokewise.Engine(threads=1)
FOLDER = measure.OUT / "latency-inputs"
# The long side, the commands, and the samples of a signal.
SIZES = {"small": (256, 100, 500), "large": (2048, 1000, 50_000)}
INPUT_FORMATS = ("png", "jpg", "webp", "avif", "heic", "tiff", "bmp", "gif")


class Case(NamedTuple):
    name: str
    call: Callable[[], object]
    arguments: tuple = ()
    """For the command. A `fit` is also run as a batch."""


def prepare(size):
    """Writes the inputs, from a photo that nothing was trained or tuned on."""
    import pillow_heif

    (side, count, samples), folder = SIZES[size], FOLDER / size
    folder.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(measure.read(measure.image_paths("large")[0]))
    image.thumbnail((side, side))
    for suffix in INPUT_FORMATS:
        (pillow_heif.from_pillow(image) if suffix == "heic" else image).save(
            folder / f"photo.{suffix}"
        )
    centre = Image.radial_gradient("L").resize(image.size).point(lambda level: 255 * (level < 110))
    centre.point(lambda level: max(level, 25)).save(folder / "weights.png")
    image.save(folder / "opaque.png")
    Image.merge("RGBA", [*image.split(), centre]).save(folder / "cut-out.png")
    ENGINE.fit(image, count=count).save(folder / "drawing.json")
    ENGINE.fit(image, count=count // 2).save(folder / "half.json")
    t = np.linspace(0, 1, samples)
    np.savetxt(
        folder / "signal.csv", np.sin(40 * t**1.2) + (t * 7 % 1) + np.exp(-((t - 0.4) ** 2) * 900)
    )
    rng = np.random.default_rng(0)
    days = np.sort(rng.uniform(0, 1500, samples))
    sales = 0.1 * days + 30 * np.sin(days / 58) + 10 * (days % 7 > 5) + rng.normal(0, 5, samples)
    times = np.datetime64("2020-01-01") + (days * 86_400e6).astype("timedelta64[us]")
    np.savetxt(folder / "series.csv", np.column_stack([times.astype(str), sales]), "%s", ",")


def cases(size):
    count, folder = SIZES[size][1], FOLDER / size
    photo, saved = folder / "photo.jpg", folder / "drawing.json"
    drawing = strokewise.load(saved)

    def fit(name, source=photo, **options):
        options = {"count": count, **options}
        flags = [
            part for key, value in options.items() for part in ("--" + key.replace("_", "-"), value)
        ]
        return Case(name, functools.partial(ENGINE.fit, source, **options), ("fit", source, *flags))

    yield from (fit(f"basis {basis}", bases=basis) for basis in NAMES)
    yield from (fit(f"effort {effort}", effort=effort) for effort in ("oneshot", "fast", "best"))
    yield fit("effort raw", effort="raw", blend="add")
    yield fit("blend add", blend="add")
    yield fit("weights", weights=folder / "weights.png")
    yield fit("palette 8", palette=8)
    yield fit("palette 256", palette=256)
    yield fit("alpha", alpha=0.5)
    yield fit("sparsity", sparsity=1)
    yield fit("transparency", folder / "cut-out.png")
    yield fit("start", start=folder / "half.json")
    yield fit("target_error", target_error=1.1 * drawing.error_against(photo))
    yield fit("max_bytes", max_bytes=20 * count)
    yield fit("size full", size="full")
    for suffix in INPUT_FORMATS:
        yield fit(f"read {suffix}", folder / f"photo.{suffix}", effort="fast")

    for suffix in encoding.FORMATS:
        out = folder / f"out.{suffix}"
        yield Case(
            f"write {suffix}", functools.partial(drawing.save, out), ("render", saved, "-o", out)
        )
    yield Case("load", lambda: strokewise.load(saved))
    yield Case("render", drawing.render)
    yield Case("contributions", lambda: drawing.contributions(photo))
    yield Case("refit over", lambda: ENGINE.refit([drawing], [photo]))
    summed = functools.cache(lambda: ENGINE.fit(photo, count=count, blend="add"))
    yield Case("refit add", lambda: ENGINE.refit([summed()], [photo]))
    signal = np.loadtxt(folder / "signal.csv")
    yield Case(
        "function", lambda: ENGINE.fit_functions(signal), ("function", folder / "signal.csv")
    )
    times, values = np.loadtxt(folder / "series.csv", str, delimiter=",").T
    series = functools.partial(ENGINE.fit_functions, values.astype(float), times.astype("M8[us]"))
    yield Case("function, uneven dates", series, ("function", folder / "series.csv"))
