"""Each controller against random proposals, in the same engine and on the same windows.

The random sampler is tuned first, for each basis and each test, on training images: where and how
large its shapes are, how many it keeps, how many windows it is shown and how long it polishes.
"""

import argparse
import dataclasses

import numpy as np
from PIL import Image, ImageOps

from benchmarks import measure
from strokewise.backends.cpu import ONE_THREAD
from strokewise.bases.descriptor import BUILT_IN
from strokewise.fitting.efforts import Effort
from strokewise.fitting.proposers import RandomProposer
from strokewise.fitting.settings import Context
from strokewise.fitting.streaming import fit_each
from strokewise.options import fit_settings
from strokewise.support.monitor import Monitor

SAMPLER_CHOICES = {
    "smallest": [0.08, 0.2, 0.35],
    "largest": [0.5, 0.8, 1.1, 1.5],
    "thinnest": [0.05, 0.2, 0.5],
    "spread": [0.5, 0.7, 0.9],
    "keep": [4, 10, 20, 40],
}
EFFORT_FACTORS = {
    "windows_per_command": [0.6, 1, 1.7, 3],
    "placing_trials": [0.6, 1, 1.5, 2.2],
    "sweep_trials": [0, 1, 2],
}
# The proposals are scored and selected, and no more.
UNPOLISHED = Effort("unpolished", passes=8, windows_per_command=1)
# With no polish, the sampler is tuned for this many times the controller's time.
UNPOLISHED_ALLOWANCE = 4
MOST_PER_WINDOW = 8192


def run(settings, images, seeds=1):
    """The mean error, and the CPU seconds an image."""
    errors, times = [], []
    for seed in range(seeds):
        context = Context(dataclasses.replace(settings, seed=seed), ONE_THREAD, Monitor())
        drawings, seconds = measure.fit_all(lambda im, c=context: fit_each([im], c)[0], images, 1)
        errors += [drawing.error for drawing in drawings]
        times.append(seconds)
    return np.mean(errors), np.median(times)


def with_sampler(settings, choice, per_window):
    usual, effort = RandomProposer(*settings.bases), settings.effort
    sampler = tuple(map(choice.get, ("spread", "smallest", "largest", "thinnest"), usual.sampler))
    proposer = RandomProposer(
        usual.basis, max(1, round(per_window)), choice.get("keep", usual.keep), sampler
    )
    effort = dataclasses.replace(
        effort,
        windows_per_command=effort.windows_per_command * choice.get("windows_per_command", 1),
        placing_trials=round(effort.placing_trials * choice.get("placing_trials", 1)),
        sweep_trials=effort.sweep_trials * choice.get("sweep_trials", 1),
    )
    return dataclasses.replace(settings, proposers=(proposer,), effort=effort)


def affordable(settings, choice, images, seconds):
    """How many proposals a window can have in `seconds`. Time is close to linear in them."""
    few, many = (run(with_sampler(settings, choice, n), images)[1] for n in (16, 272))
    return max(4, 16 + 256 * (seconds - few) / max(many - few, 1e-5))


def tune(settings, images, seconds):
    """One round of coordinate descent. Returns the choice, and its proposals a window."""
    best, per_window = {}, affordable(settings, {}, images, seconds)
    best_error = run(with_sampler(settings, best, per_window), images)[0]
    for name, values in (SAMPLER_CHOICES | EFFORT_FACTORS).items():
        if name.endswith("trials") and settings.effort == UNPOLISHED:
            continue
        for value in values:
            choice = best | {name: value}
            changes_time = name == "keep" or name in EFFORT_FACTORS
            count = (
                affordable(settings, choice, images[:12], seconds) if changes_time else per_window
            )
            error, spent = run(with_sampler(settings, choice, count), images)
            if error < best_error and spent < 1.1 * seconds:
                best, best_error, per_window = choice, error, count
    return best, per_window


def error_at_equal_time(basis, tuning, images):
    settings = fit_settings({"bases": basis, "effort": "fast"})
    choice, per_window = tune(settings, tuning, run(settings, tuning)[1])
    error, seconds = run(settings, images, seeds=8)
    counts = [per_window * factor for factor in (0.3, 0.6, 1, 1.6, 2.5)]
    curve = sorted(run(with_sampler(settings, choice, n), images, seeds=8)[::-1] for n in counts)
    rival = np.interp(seconds, *zip(*curve, strict=True))
    ceiling, _ = run(with_sampler(settings, choice, 16 * per_window), images, seeds=3)
    return [f"{error:.2f}", f"{rival:.2f}", *(f"{1 - e / rival:.1%}" for e in (error, ceiling))]


def time_to_equal_error(basis, tuning, images):
    settings = dataclasses.replace(fit_settings({"bases": basis}), effort=UNPOLISHED)
    choice, _ = tune(settings, tuning, UNPOLISHED_ALLOWANCE * run(settings, tuning)[1])
    error, seconds = run(settings, images, seeds=4)
    curve, per_window = [], 16
    while per_window <= MOST_PER_WINDOW and (not curve or curve[0][0] > error):
        curve.insert(0, run(with_sampler(settings, choice, per_window), images, seeds=2))
        per_window *= 2
    needed = np.exp(np.interp(error, [e for e, _ in curve[:2]], np.log([t for _, t in curve[:2]])))
    return [f"{error:.2f}", ("over " if curve[0][0] > error else "") + f"{needed / seconds:.1f}"]


def tuning_images():
    photos = [path for path in measure.image_paths("train") if path.suffix == ".jpg"][::14]
    return [np.asarray(ImageOps.fit(Image.fromarray(measure.read(p)), (256, 171))) for p in photos]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bases", nargs="*", default=list(BUILT_IN))
    images = [measure.read(path) for path in measure.image_paths("kodak256")]
    tuning = tuning_images()
    measure.print_table(
        "kodak256, 100 shapes, one thread",
        [
            "Basis",
            "`fast` RMSE",
            "Sampler's, in the same time",
            "Controller lower by",
            "Sampler with 16 times the proposals lower by",
            "Unpolished RMSE",
            "Sampler's time to reach it, as a multiple",
        ],
        (
            [
                basis,
                *error_at_equal_time(basis, tuning, images),
                *time_to_equal_error(basis, tuning, images),
            ]
            for basis in parser.parse_args().bases
        ),
    )


if __name__ == "__main__":
    main()
