"""Time fits of your own images on this machine, by device, effort and batch size."""

import argparse
import contextlib
import itertools
import json
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from strokewise.backends import cuda
from strokewise.backends.choice import why_unusable
from strokewise.backends.cuda.backend import stream_of
from strokewise.cli.parser import add_options, given_options
from strokewise.custom.names import search_here_too
from strokewise.engine import Engine
from strokewise.images.reading import read_target
from strokewise.kernels import INSTRUCTION_SET
from strokewise.options import FIT_OPTIONS, check_options, comma_separated, fit_settings
from strokewise.support import checks, timing
from strokewise.support.errors import ImageError, OptionError, reason
from strokewise.support.files import read_bytes, write_atomically
from strokewise.support.limits import MAX_IMAGE_BYTES
from strokewise.support.version import __version__

OPTIONS = {name: option for name, option in FIT_OPTIONS.items() if name != "effort"}
# It holds no more of the inputs than this, and by default tries no batch of more pixels.
MOST_IMAGES, MOST_PIXELS = 1024, 200_000_000
BATCH_SIZES = (1, 16, 256)
ERROR_IMAGES = 16  # Every row's error is of the same first images, so that rows compare.
FEWEST_CALLS, MOST_CALLS = 3, 100_000
# Each column's heading and format.
COLUMNS = {
    "device": ("device", ""),
    "effort": ("effort", ""),
    "batch_size": ("batch", ","),
    "calls": ("calls", ","),
    "p50_ms": ("p50 ms", ",.2f"),
    "p99_ms": ("p99 ms", ",.2f"),
    "images_per_second": ("images/s", ",.1f"),
    "error": ("error", ".2f"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="folders, globs, images or tar shards")
    add("--device", help="with commas between (default: cpu, and each GPU that works)")
    add(
        "--effort", default="oneshot,fast,normal", help="with commas between (default: %(default)s)"
    )
    add("--batch-size", help="with commas between (default: 1,16,256)")
    add("--seconds", type=float, default=1, help="for each row (default: %(default)s)")
    add("--decode", action="store_true", help="counts the time to decode the files too")
    add("--json", nargs="?", const="-", metavar="FILE", help="writes JSON there, or to stdout")
    add("--threads", type=int, help="the most threads (default: one a core)")
    add_options(parser, OPTIONS)


def run(arguments: argparse.Namespace) -> None:
    search_here_too(arguments.bases or ())
    options = check_options(given_options(arguments, OPTIONS), OPTIONS)
    efforts = comma_separated(arguments.effort)
    lacking = [fit_settings({**options, "effort": effort}).beyond_gpu() for effort in efforts]
    seconds = checks.named(OptionError, "seconds", checks.real, arguments.seconds, 0, 86_400)
    sizes = arguments.batch_size and list(map(_batch_size, comma_separated(arguments.batch_size)))
    if arguments.json not in (None, "-") and not arguments.json.lower().endswith(".json"):
        raise OptionError(f"--json takes a name that ends in .json, not {arguments.json!r}")
    if not os.path.isdir(os.path.dirname(arguments.json or "") or "."):
        raise OptionError(f"cannot write {arguments.json!r}: its folder does not exist")
    stdout, table = sys.stdout, sys.stderr if arguments.json == "-" else sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # onnxruntime-gpu prints what it cannot load.
        gpus = [] if arguments.device or any(lacking) else range(cuda.survey()[0])
        found = ["cpu", *(f"cuda:{number}" for number in gpus if not why_unusable(number))]
        devices = comma_separated(arguments.device) if arguments.device else found
        engines = [Engine(device, arguments.threads) for device in devices]
    images, pixels = _read(arguments.inputs, arguments.decode, options["max_pixels"])
    sizes = sizes or [size for size in BATCH_SIZES if size == 1 or size * pixels <= MOST_PIXELS]

    threads, rows = engines[0].threads, []
    print(
        f"{len(images):,} images of {pixels / 1e6:.3g} megapixels on average, "
        f"{'with' if arguments.decode else 'without'} decoding; "
        f"{threads} threads, {INSTRUCTION_SET}",
        file=table,
    )
    print("".join(f"{heading:>11}" for heading, _ in COLUMNS.values()), file=table, flush=True)
    for engine, effort in itertools.product(engines, efforts):
        its = {**options, "effort": effort}
        error = float(engine.fit_batch(images[:ERROR_IMAGES], **its).errors.mean())
        for size in sizes:
            rows.append(row := _row(engine, images, size, its, seconds) | {"error": error})
            cells = (f"{row[key]:>11{form}}" for key, (_, form) in COLUMNS.items())
            print("".join(cells), file=table, flush=True)

    on_gpu = {engine.device for engine in engines} - {"cpu"}
    report = {
        "strokewise": __version__,
        "threads": threads,
        "instruction_set": INSTRUCTION_SET,
        "gpus": {name: stream_of(int(name.partition(":")[2])).name for name in sorted(on_gpu)},
        "images": len(images),
        "mean_pixels": pixels,
        "decoding": arguments.decode,
        "options": options,
        "results": rows,
    }
    text = json.dumps(report, indent=1) + "\n"
    if arguments.json == "-":
        stdout.write(text)
    elif arguments.json:
        write_atomically({arguments.json: text.encode()})


def _batch_size(text: str) -> int:
    number = int(text) if text.isdecimal() else text
    return checks.named(OptionError, "batch size", checks.whole, number, 1, 1_000_000)


def _files(inputs: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    from strokewise.batch import archives
    from strokewise.batch.inputs import expand

    with contextlib.closing(archives.Archives()) as reader:
        for path in (path for each in inputs for path in sorted(expand(each, os.devnull)[1])):
            try:
                if not archives.is_archive(path):
                    yield path, read_bytes(path, MAX_IMAGE_BYTES)
                    continue
                for member in archives.members(path):
                    yield f"{path}/{member.name}", reader.read(path, member)
            except (OSError, ValueError) as error:
                raise ImageError(f"cannot read {path!r}: {reason(error)}") from error


def _read(inputs: Sequence[str], as_files: bool, most_pixels: int) -> tuple[list[Any], float]:
    """The images, and their mean number of pixels."""
    images, pixels = list[Any](), 0
    for name, data in _files(inputs):
        try:
            target = read_target(data, matte=None, most_pixels=most_pixels)
        except ImageError as error:
            raise ImageError(str(error).replace("the image", repr(name), 1)) from error
        image = target.pixels
        if target.transparent:  # A target is premultiplied, and an input is not.
            image = np.asarray(
                Image.frombytes("RGBa", target.size, image.tobytes()).convert("RGBA")
            )
        images.append(data if as_files else image)
        if (pixels := pixels + target.area) > MOST_PIXELS or len(images) == MOST_IMAGES:
            break
    if not images:
        raise ImageError("no images were found")
    return images, pixels / len(images)


def _row(
    engine: Engine, images: list[Any], size: int, options: dict[str, Any], seconds: float
) -> dict[str, Any]:
    """The calls take the images in turn. A batch of one is `fit`, and a larger one `fit_batch`."""
    turns = itertools.cycle(images)

    def call() -> object:
        if size == 1:
            return engine.fit(next(turns), **options)
        return engine.fit_batch(list(itertools.islice(turns, size)), **options)

    call()  # It loads the models.
    times = timing.repeat(call, seconds, FEWEST_CALLS, MOST_CALLS)
    return {
        "device": engine.device,
        "effort": options["effort"],
        "batch_size": size,
        "calls": len(times),
        **{f"{name}_ms": value for name, value in timing.percentiles_ms(times, 50, 99).items()},
        "images_per_second": size / float(np.mean(times)),
    }
