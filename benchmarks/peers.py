"""Error against CPU time for 100 triangles, beside primitive and geometrizejs."""

import argparse
from functools import partial

import numpy as np

import strokewise
from benchmarks import measure, tools
from strokewise.fitting.efforts import EFFORTS

COUNT = 100
# `best` is also shown with fewer shapes, to find how few match primitive's hundred.
RUNS = [*((effort, COUNT) for effort in EFFORTS), ("best", 42), ("best", 40)]
STROKES = "strokewise normal, strokes"


def ours(images, effort, count, basis="triangle"):
    fit = partial(strokewise.Engine(threads=1).fit, effort=effort, count=count, bases=basis)
    drawings, seconds = measure.fit_all(fit, images, repeats=1 if effort == "best" else 5)
    return np.mean(list(map(measure.svg_error, drawings, images))), seconds


def plot(results):
    figure, axes = measure.new_figure()
    line = [results[f"strokewise {effort}", COUNT] for effort in EFFORTS]
    axes.plot([seconds for _, seconds in line], [error for error, _ in line], color="tab:blue")
    for (name, count), (error, seconds) in results.items():
        if name == STROKES:
            continue
        axes.plot(seconds, error, "o", color="tab:blue" if "strokewise" in name else "tab:red")
        label = name.removeprefix("strokewise ") + ("" if count == COUNT else f", {count} shapes")
        axes.annotate(label, (seconds, error), (6, 5), textcoords="offset points")
    axes.set(xscale="log", xlabel="CPU seconds an image", ylabel="RMSE", title=f"{COUNT} triangles")
    axes.margins(0.13)
    axes.grid(alpha=0.3)
    measure.save_figure(figure, "peers.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", default="kodak256", help="a folder, in the data or anywhere")
    parser.add_argument("--limit", type=int, help="use only the first so many images")
    arguments = parser.parse_args()
    paths = measure.image_paths(arguments.images)[: arguments.limit]
    images = [measure.read(path) for path in paths]

    results = {
        (name, COUNT): np.mean([tool(path, COUNT) for path in paths], axis=0)
        for name, tool in (("primitive", tools.primitive), ("geometrizejs", tools.geometrize))
    }
    for effort, count in RUNS:
        results[f"strokewise {effort}", count] = ours(images, effort, count)

    results[STROKES, COUNT] = ours(images, "normal", COUNT, "stroke")

    base_error, base_seconds = results["primitive", COUNT]
    measure.print_table(
        f"{arguments.images}, {len(images)} images, one thread",
        ["Tool", "Commands", "RMSE", "Against primitive", "CPU ms", "Times as fast"],
        (
            [
                *run,
                f"{error:.2f}",
                f"{error / base_error - 1:+.1%}",
                f"{1000 * seconds:,.1f}",
                f"{base_seconds / seconds:,.0f}",
            ]
            for run, (error, seconds) in results.items()
        ),
    )
    plot(results)


if __name__ == "__main__":
    main()
