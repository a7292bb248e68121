"""How time and memory grow, how soon input past a limit is refused, and the inspector's frames."""

import contextlib
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import strokewise
from benchmarks import measure
from benchmarks.browser import open_page

ENGINE = strokewise.Engine(threads=1)


def poster():
    return Image.fromarray(measure.read(measure.image_paths("large")[0]))


def growth_rows(scratch):
    photo = poster()
    for side in (632, 2000, 6325):
        photo.resize((side, side * 2 // 3)).save(f"{scratch}/{side}.bmp")

    def cost(side, count, size):
        flags = ["-n", str(count), "--size", size, "--effort", "fast", "--threads", "1"]
        path = f"{scratch}/{side}.bmp"
        fit = partial(ENGINE.fit, path, count=count, size=size, effort="fast")
        return measure.timed(fit)[1], measure.run_command("fit", path, *flags)[1]

    for name, steps in {
        "Pixels, from 0.27 million": [(side, 1000, "full") for side in (632, 2000, 6325)],
        "Commands, from 100": [(6325, 10**n, "auto") for n in range(2, 6)],
    }.items():
        costs = np.array([cost(*step) for step in steps])
        yield (
            name,
            *(", ".join(f"{r:.1f}" for r in ratios) for ratios in (costs[1:] / costs[:-1]).T),
        )


def growth():
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Ten times the", "Times the time", "Times the memory"]
        measure.print_table(
            "`fast` triangles, one thread, a step at a time", header, growth_rows(scratch)
        )


def files():
    drawing = strokewise.fit(poster(), count=100_000, effort="oneshot")
    with tempfile.TemporaryDirectory() as scratch:
        works = [partial(drawing.save, f"{scratch}/a.{suffix}") for suffix in ("svg", "json")]
        works.append(partial(strokewise.load, f"{scratch}/a.json"))
        row = [f"{measure.timed(work, 5, time.perf_counter)[1]:.2f}" for work in works]
    measure.print_table(
        f"{len(drawing):,} commands, seconds", ["Save SVG", "Save JSON", "Load"], [row]
    )


def memory():
    image, held = measure.read(measure.image_paths("kodak256")[0]), []
    for done in range(10_001):
        ENGINE.fit(image, effort="fast", seed=done).to_svg()
        if done in (100, 1000, 10_000):
            held.append(f"{psutil.Process().memory_info().rss / 1e6:.0f}")
    measure.print_table("Megabytes held after so many fits", ["100", "1,000", "10,000"], [held])


def refusals():
    with tempfile.TemporaryDirectory() as scratch:
        Image.new("1", (13_300, 13_300)).save(f"{scratch}/wide.png")
        command = '{"basis":"circle","params":[1,1,1],"color":[1,1,1],"alpha":1},'
        Path(scratch, "many.json").write_text(command * 4_000_000)
        strokewise.fit(np.eye(9)).save(f"{scratch}/small.json")
        with open(f"{scratch}/long.png", "wb") as file:
            file.truncate(3_000_000_000)
        cases = {
            "Pixels": ["fit", "wide.png"],
            "File size": ["fit", "long.png"],
            "Commands": ["render", "many.json"],
            "Render size": ["render", "small.json", "--scale", "9999", "-o", "a.png"],
        }
        with contextlib.chdir(scratch):
            rows = [
                (name, *measure.run_command(*flags, failing=True)) for name, flags in cases.items()
            ]
    rows = [(name, f"{seconds:.2f}", f"{peak:.0f}") for name, seconds, peak in rows]
    measure.print_table("The command, refusing", ["Past the limit on", "Seconds", "Peak MB"], rows)


def interrupt():
    """From Ctrl-C to the command's exit, at several moments of a poster's fit."""
    command = [Path(sys.executable).with_name("strokewise"), "fit", measure.image_paths("large")[0]]
    listen, waits = partial(signal.signal, signal.SIGINT, signal.SIG_DFL), []
    for delay in (0.7, 1.3, 2, 3, 4, 5):
        process = subprocess.Popen([*command, "-n", "100000", "--size", "full"], preexec_fn=listen)
        time.sleep(delay)
        process.send_signal(signal.SIGINT)
        status, seconds = measure.timed(process.wait, 1, time.perf_counter)
        assert status == 130
        waits.append(seconds)
    measure.print_table("Seconds to stop after Ctrl-C", ["Slowest"], [[f"{max(waits):.2f}"]])


FRAMES = """async (kind) => {
  const scrub = document.getElementById("scrub"), times = [];
  const frame = () => new Promise(requestAnimationFrame);
  for (let i = 1; i <= 100; ++i) {
    const start = performance.now();
    if (kind === "scrub") {
      scrub.value = Math.abs(50 - i) * scrub.max / 50;
      scrub.dispatchEvent(new Event("input"));
    } else {
      const where = { clientX: 50 + 7 * i, clientY: 100 + 4 * i };
      document.getElementById("overlay").dispatchEvent(new PointerEvent(kind, where));
    }
    await frame();
    times.push(performance.now() - start);
  }
  return times;
}"""


def inspector_rows(page, scratch):
    photo = poster()
    for basis, blend in (("triangle", "over"), ("stroke", "over"), ("triangle", "add")):
        drawing = strokewise.fit(photo, count=10_000, effort="fast", bases=basis, blend=blend)
        drawing.save(path := Path(scratch, "page.html"), image=photo, include_original=True)
        page.goto(path.as_uri())
        page.wait_for_selector("#shown:not(:empty)")
        times = [page.evaluate(FRAMES, kind) for kind in ("scrub", "pointermove", "click")]
        page.screenshot(path=measure.OUT / f"inspector-{basis}-{blend}.png")
        yield basis, blend, *("{:.0f}, {:.0f}".format(*np.percentile(t, [50, 95])) for t in times)


def inspector():
    with open_page() as page, tempfile.TemporaryDirectory() as scratch:
        measure.print_table(
            "10,000 commands in headless Chromium: ms to the next frame, p50 and p95 (17 is 60 Hz)",
            ["Basis", "Blend", "Scrubbing", "Pointing", "Switching"],
            inspector_rows(page, scratch),
        )


if __name__ == "__main__":
    parts = (growth, files, memory, refusals, interrupt, inspector)
    measure.run_parts(__doc__, {part.__name__: part for part in parts})
