"""Rebuilds the paper's Table 1, its comparison with OMP and its Table 2, beside its own figures."""

from functools import partial

import numpy as np
from PIL import Image

import strokewise
from benchmarks import measure, omp, tools
from strokewise.networks import bundle
from strokewise.networks.signal_controller import shipped_controller
from strokewise.signals.passes import raw_passes
from strokewise_trainer.functions.signals import LENGTH, random_signals

ENGINE = strokewise.Engine(threads=1)
TERMS = (5, 10, 15, 20)
PAPER_PASSES, PAPER_EXTRACTED, PAPER_REFITTED = (4.85, 3.94, 3.59, 3.44), 4.22, 3.43
PAPER_OMP = (5.9, 4.0, 3.2, 2.8)
SHAPES = {"bases": ["rectangle", "ellipse"], "blend": "add", "size": "full"}
# Images, commands in a pass, passes, whether refitted, and the paper's error.
TABLE_2 = [
    ("hard", 10, 1, False, 41.3),
    ("hard", 50, 1, False, 33.3),
    ("hard", 100, 1, False, 31.2),
    ("hard", 500, 1, False, 29.0),
    ("hard", 50, 10, False, 23.8),
    ("hard", 50, 10, True, 19.6),
    ("imagenet64", 50, 10, False, 15.1),
    ("imagenet64", 50, 10, True, 14.3),
]


def unseen_signals():
    return random_signals(1000, np.random.default_rng(20210202))  # Training never uses this seed.


def spread(residuals):
    """The mean RMSE, once each signal has its best offset."""
    return residuals.std(axis=1).mean()


def table_1():
    signals, controller = unseen_signals(), shipped_controller()
    network = bundle.Network(controller.bundle, bundle.GENERATOR)

    def generate(terms, _times):
        samples = network(terms.reshape(-1, 4)[:, :3].astype(np.float32))[0]
        return (samples.reshape(*terms.shape[:2], LENGTH) * terms[..., 3:]).sum(axis=1)

    passes = list(raw_passes(signals, controller, TERMS[-1], len(TERMS), generate))
    rows = [
        (f"Pass {n}, through the generators", spread(signals - generate(np.hstack(passes[:n]), 0)))
        for n in range(1, len(TERMS) + 1)
    ]
    extracted = [strokewise.Decomposition(LENGTH, 0, table) for table in np.hstack(passes)]
    rows.append(("Extracted", spread(signals - [each.evaluate() for each in extracted])))
    rows.append(("Refitted", np.mean([each.error for each in ENGINE.refit(extracted, signals)])))
    theirs = (*PAPER_PASSES, PAPER_EXTRACTED, PAPER_REFITTED)
    measure.print_table(
        "Table 1: 1,000 functions, five terms a pass as the controller gives them",
        ["Step", "Terms", "RMSE", "Of the first row", "The paper's error", "Of its first row"],
        (
            [name, n, f"{ours:.4f}", f"{ours / rows[0][1]:.1%}", paper, f"{paper / theirs[0]:.1%}"]
            for (name, ours), n, paper in zip(rows, (*TERMS, 20, 20), theirs, strict=True)
        ),
    )


def omp_rows(efforts=("oneshot", "fast", "normal", "best")):
    signals, dictionary = unseen_signals(), omp.make_dictionary(LENGTH)
    ENGINE.fit_functions(signals[:2])
    for count, paper, paper_omp in zip(TERMS, PAPER_PASSES, PAPER_OMP, strict=True):
        errors, omp_seconds = measure.timed(partial(omp.pursue, signals, dictionary, count))
        row = [
            count,
            f"{errors.mean():.4f}, {1000 * omp_seconds:.0f} ms",
            f"{paper / paper_omp:.2f}",
        ]
        for effort in efforts:
            fit = partial(ENGINE.fit_functions, signals, count=count, effort=effort)
            fits, seconds = measure.timed(fit, 1 if effort == "best" else 3)
            error = np.mean(
                [measure.rmse(f.evaluate(), s) for f, s in zip(fits, signals, strict=True)]
            )
            row.append(f"{error / errors.mean():.3f} in {seconds / omp_seconds:.2f}")
        yield row


def against_omp():
    measure.print_table(
        "1,000 functions, one thread: error and CPU time as shares of OMP's",
        ["Terms", "OMP's RMSE and time", "The paper", "`oneshot`", "`fast`", "`normal`", "`best`"],
        omp_rows(),
    )


def small_images(folder):
    images = (Image.fromarray(measure.read(path)) for path in measure.image_paths(folder))
    return [np.asarray(image.resize((64, 64), Image.Resampling.LANCZOS)) for image in images]


def mean_error(drawings, images):
    return np.mean([measure.rmse(d.render(), im) for d, im in zip(drawings, images, strict=True)])


def table_2_rows():
    for folder, per_pass, passes, refitted, paper in TABLE_2:
        images = small_images(folder)
        options = {"count": per_pass * passes, "passes": passes, "effort": "raw", **SHAPES}
        drawings = list(ENGINE.fit_many(images, **options))
        drawings = ENGINE.refit(drawings, images) if refitted else drawings
        error = mean_error(drawings, images)
        yield [folder, f"{per_pass} x {passes}", "yes" if refitted else "no", f"{error:.2f}", paper]


def table_2():
    measure.print_table(
        "Table 2: rectangles and ellipses at 64x64, as the controllers give them",
        ["Images", "Commands x passes", "Refitted", "RMSE", "The paper's"],
        table_2_rows(),
    )


def effort_rows():
    paths = measure.image_paths("imagenet64")[::100]
    primitive_seconds = np.mean([tools.primitive(path, 500)[1] for path in paths])
    for folder, paper in (("imagenet64", 14.3), ("hard", 19.6)):
        images = small_images(folder)
        for effort in ("oneshot", "fast", "normal"):
            fit = partial(ENGINE.fit, count=500, effort=effort, **SHAPES)
            drawings, seconds = measure.fit_all(fit, images, repeats=1)
            error = mean_error(drawings, images)
            ratio = f"{primitive_seconds / seconds:,.0f}" if folder == "imagenet64" else ""
            yield [folder, effort, f"{error:.2f}", paper, f"{1000 * seconds:.1f}", ratio]


def efforts():
    measure.print_table(
        "500 rectangles and ellipses at 64x64, added, one thread",
        ["Images", "Effort", "RMSE", "The paper's", "CPU ms", "Times as fast as primitive"],
        effort_rows(),
    )


if __name__ == "__main__":
    measure.run_parts(
        __doc__, {"table-1": table_1, "omp": against_omp, "table-2": table_2, "efforts": efforts}
    )
