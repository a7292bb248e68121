"""Latency, throughput, memory and stages, for every feature through every interface."""

import argparse
import json
import multiprocessing
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import latency_cases, measure, stages
from strokewise.support import timing
from strokewise.support.timing import repeat

MOST_RUNS, FEWEST_RUNS = 300, 2


def result(times, peak, rate=None, shares=None):
    rate = rate or 1 / np.mean(times)
    return {
        "runs": len(times),
        **timing.percentiles_ms(times, 50, 95, 99),
        "rate": rate,
        "peak": peak,
        "stages": shares,
    }


def library(size, name, seconds):
    """In a process of its own, so that the peak is this case's."""
    (case,) = (case for case in latency_cases.cases(size) if case.name == name)
    case.call()
    times = timing.repeat(case.call, seconds, FEWEST_RUNS, MOST_RUNS)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
    return result(times, peak, shares=stages.shares(case.call))


def command(arguments, runs=FEWEST_RUNS):
    times, peaks = zip(
        *(measure.run_command(*map(str, arguments)) for _ in range(runs)), strict=True
    )
    return result(times, max(peaks))


def batch(arguments, files):
    """Latency is the report's time for each file, and the rate is that of the whole command."""
    _, source, *flags = arguments
    with tempfile.TemporaryDirectory() as scratch:
        for n in range(files):
            shutil.copy(source, f"{scratch}/{n}{source.suffix}")
        seconds, peak = measure.run_tree("batch", scratch, "-o", f"{scratch}/out", *map(str, flags))
        report = Path(scratch, "out", "report.jsonl").read_text().splitlines()
    return result([json.loads(row)["time"] for row in report], peak, files / seconds)


def results(sizes, pattern, seconds):
    importing = [sys.executable, "-c", "import strokewise"]
    yield (
        ("import", "", "library"),
        result(repeat(lambda: subprocess.run(importing, check=True), 3), np.nan),
    )
    yield ("info", "", "command"), command(["info"])
    for size in sizes:
        latency_cases.prepare(size)
        for case in latency_cases.cases(size):
            if not re.search(pattern, case.name):
                continue
            with multiprocessing.get_context("spawn").Pool(1) as process:
                warm = process.apply(library, (size, case.name, seconds))
            yield (case.name, size, "library"), warm
            if case.arguments:
                yield (case.name, size, "command"), command(case.arguments)
            if case.arguments[:1] == ("fit",):
                files = int(np.clip(4 * seconds * warm["rate"], 2, 400))
                yield (case.name, size, "batch"), batch(case.arguments, files)


def plot(found, sizes):
    figure, panels = measure.new_figure(1, len(sizes), size=(6 * len(sizes), 11))
    for axes, size in zip(np.atleast_1d(panels), sizes, strict=True):
        names = [name for name, at, interface in found if (at, interface) == (size, "library")]
        for interface in ("library", "batch", "command"):
            rows = [
                (found[n, size, interface], y)
                for y, n in enumerate(names)
                if (n, size, interface) in found
            ]
            p50, p99 = (np.array([row[key] for row, _ in rows]) for key in ("p50", "p99"))
            axes.errorbar(
                p50, [y for _, y in rows], xerr=[0 * p50, p99 - p50], fmt="o", label=interface
            )
        axes.set_yticks(range(len(names)), names)
        axes.set(
            xscale="log", xlabel="ms: p50, with a line to p99", title=size, ylim=(len(names), -1)
        )
        axes.grid(alpha=0.3)
        axes.legend()
    measure.save_figure(figure, "latency.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of the cases")
    parser.add_argument("--size", choices=latency_cases.SIZES)
    parser.add_argument("--seconds", type=float, default=1, help="for each library case")
    arguments, found = parser.parse_args(), {}
    sizes = [arguments.size] if arguments.size else list(latency_cases.SIZES)

    def rows():
        for key, row in results(sizes, arguments.only, arguments.seconds):
            found[key] = row
            shares = ", ".join(
                f"{n} {s:.0%}" for n, s in (row["stages"] or {}).items() if s > 0.045
            )
            numbers = (f"{row[name]:,.1f}" for name in ("p50", "p95", "p99", "rate"))
            yield *key, row["runs"], *numbers, f"{row['peak']:.0f}", shares

    header = [
        "Case",
        "Size",
        "Interface",
        "Runs",
        "p50 ms",
        "p95",
        "p99",
        "A second",
        "Peak MB",
        "Stages",
    ]
    measure.print_table("The library on one thread; the command and batch on all", header, rows())
    cases = [
        dict(zip(("case", "size", "interface"), key, strict=True)) | row
        for key, row in found.items()
    ]
    text = json.dumps({"machine": measure.machine(), "cases": cases}, indent=1)
    (measure.OUT / "latency.json").write_text(text.replace("NaN", "null"))
    plot(found, sizes)


if __name__ == "__main__":
    main()
