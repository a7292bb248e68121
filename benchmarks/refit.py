"""The joint refit beside SciPy's LSQR on the same system, and what `sparsity` drops."""

import dataclasses
from functools import partial

import numpy as np
from PIL import Image, ImageOps
from scipy import sparse
from scipy.sparse.linalg import lsqr

import strokewise
from benchmarks import measure
from strokewise.bases.descriptor import BUILT_IN
from strokewise.kernels import kernels

ENGINE = strokewise.Engine(threads=1)
CLOSE = 1.001
SPARSITIES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1)


def linear_system(drawing, image):
    """A column for each rectangle or ellipse and a row for each pixel's channel, and the goal."""
    height, width, _ = image.shape
    scale = np.tile([width / drawing.width, height / drawing.height], 2)
    rows, values = [], []
    for basis, params, color, _ in drawing:
        box = params * scale
        x0, y0 = np.clip(box[:2], 0, [width - 1, height - 1]).astype(int)
        x1, y1 = np.clip(box[2:], 0, [width - 1, height - 1]).astype(int) + 1
        moved = box - [x0, y0, x0, y0]
        (mask,) = kernels.coverage(BUILT_IN[basis].native, [moved], x1 - x0, y1 - y0)
        y, x = np.nonzero(mask > 1e-5)
        rows.append((3 * ((y + y0) * width + x + x0)[:, None] + [0, 1, 2]).astype(np.int32).ravel())
        values.append(np.outer(mask[y, x], np.subtract(color, 128.0)).ravel())
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns = (np.concatenate(values), np.concatenate(rows), starts)
    matrix = sparse.csc_array(columns, shape=(image.size, len(drawing)))
    return matrix, (image - np.array(drawing.background, float)).ravel()


def compare(drawing, image):
    """Our error over LSQR's, our seconds, and LSQR's steps and seconds to come within 0.1%.

    Both start from alphas of zero. LSQR's time leaves out building its matrix.
    """
    matrix, goal = linear_system(drawing, image)
    solve = partial(lsqr, matrix, goal, atol=0, btol=0, conlim=0)
    blank = dataclasses.replace(
        drawing, paints=drawing.paints._replace(alphas=np.zeros(len(drawing)))
    )
    repeats = 7 if image.size < 1e6 else 1
    (refitted,), seconds = measure.timed(partial(ENGINE.refit, [blank], [image]), repeats)
    ours = np.linalg.norm(matrix @ refitted.paints.alphas - goal)

    # LSQR's residuals follow from the Gram matrix alone, so its steps are quick to find.
    gram, correlations = (matrix.T @ matrix).tocsr(), matrix.T @ goal
    errors = []

    def record(x):
        errors.append(np.sqrt(goal @ goal - x @ (2 * correlations - gram @ x)))

    sparse.linalg.cg(gram, correlations, rtol=1e-10, maxiter=10_000, callback=record)
    steps = 1 + int(np.argmax(np.array(errors) <= CLOSE * min(errors)))
    # A long run is timed over its first steps, since each costs the same.
    timed_steps = steps if repeats > 1 else min(steps, 20)
    _, lsqr_seconds = measure.timed(partial(solve, iter_lim=timed_steps), repeats)
    return ours / min(errors), seconds, steps, lsqr_seconds * steps / timed_steps


def lsqr_rows():
    shapes = {"bases": ["rectangle", "ellipse"], "blend": "add", "effort": "oneshot"}
    small = [measure.read(path) for path in measure.image_paths("imagenet64")[::20]]
    large = Image.fromarray(measure.read(measure.image_paths("large")[0]))
    for images, count in ((small, 500), ([np.asarray(ImageOps.fit(large, (2048, 2048)))], 10_000)):
        results = np.array([compare(ENGINE.fit(im, count=count, **shapes), im) for im in images])
        _, seconds, steps, lsqr_seconds = results.mean(axis=0)
        yield [
            f"{count:,} at {len(images[0])}²",
            f"{results[:, 0].max() - 1:+.4%}",
            f"{1000 * seconds:,.1f}",
            f"{1000 * lsqr_seconds:,.1f} ({steps:.0f} steps)",
            f"{lsqr_seconds / seconds:.1f}",
        ]


def against_lsqr():
    measure.print_table(
        "Refit of the alphas of rectangles and ellipses, added, one thread",
        ["Shapes", "Error over the optimum, at worst", "CPU ms", "LSQR's", "Times as fast"],
        lsqr_rows(),
    )


def sparsity_rows():
    images = [measure.read(path) for path in measure.image_paths("kodak256")]

    def error(drawings):
        return np.mean([d.error_against(im) for d, im in zip(drawings, images, strict=True)])

    for blend in ("over", "add"):
        fit = partial(
            ENGINE.fit_many, images, count=500, effort="oneshot", size="full", blend=blend
        )
        whole = list(fit())
        for sparsity in SPARSITIES:
            thinned = list(fit(sparsity=sparsity))
            cut = [full[: len(thin)] for full, thin in zip(whole, thinned, strict=True)]
            rivals = (thinned, cut, ENGINE.refit(cut, images, colors=True))
            dropped = 1 - sum(map(len, thinned)) / sum(map(len, whole))
            growth = (f"{error(each) / error(whole) - 1:+.1%}" for each in rivals)
            yield [blend, sparsity, f"{dropped:.1%}", *growth]


def sparsity():
    measure.print_table(
        "kodak256, 500 `oneshot` triangles",
        ["Blend", "`sparsity`", "Dropped", "Error", "Dropping the last instead", "And refitting"],
        sparsity_rows(),
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, {"lsqr": against_lsqr, "sparsity": sparsity})
