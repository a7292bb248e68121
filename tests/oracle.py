"""Slow, plain NumPy versions of what the kernels compute."""

import numpy as np
from scipy.spatial import KDTree

SAMPLES = 24


def inside(basis, params, x, y):
    """Whether each point is in the shape."""
    if basis in ("stroke", "crayon"):
        t = np.linspace(0, 1, 600)[:, None]
        start, control, end = np.reshape(params[:6], (3, 2))
        curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
        points = np.stack(np.broadcast_arrays(x, y), -1)
        return (
            KDTree(curve, compact_nodes=False).query(points, distance_upper_bound=params[6] / 2)[0]
            < params[6] / 2
        )
    if basis == "line":
        start, along = complex(*params[:2]), complex(*params[2:4]) - complex(*params[:2])
        point = x + 1j * y - start
        return (
            abs(point - ((point / along).real.clip(0, 1) * along if along else 0)) < params[4] / 2
        )
    if basis in ("triangle", "quad"):
        corners = np.reshape(params, (-1, 2))
        winding = np.zeros(np.broadcast(x, y).shape, int)
        for (ax, ay), (bx, by) in zip(corners, np.roll(corners, -1, 0), strict=True):
            side = (bx - ax) * (y - ay) - (by - ay) * (x - ax)
            winding += (ay <= y) & (y < by) & (side > 0)
            winding -= (by <= y) & (y < ay) & (side < 0)
        return winding != 0
    if basis in ("rectangle", "ellipse"):
        x0, y0, x1, y1 = params
        params = (x0 + x1) / 2, (y0 + y1) / 2, abs(x1 - x0) / 2, abs(y1 - y0) / 2, 0
    elif basis == "circle":
        params = *params, params[2], 0
    cx, cy, rx, ry, degrees = params
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    u, v = (x - cx) * cos + (y - cy) * sin, (y - cy) * cos - (x - cx) * sin
    if basis.endswith("rectangle"):
        return (abs(u) < rx) & (abs(v) < ry)
    return (u * ry) ** 2 + (v * rx) ** 2 < (rx * ry) ** 2


def coverage(basis, params, width, height):
    """The share of a grid of points in each pixel. Only pixels near the outline are sampled."""
    y, x = np.mgrid[:height, :width] + 0.5
    near, mask = np.ones((height, width), bool), np.zeros((height, width))
    if basis in ("stroke", "crayon"):
        grown, shrunk = ([*params[:6], max(params[6] + change, 0)] for change in (1.5, -1.5))
        mask[:] = inside(basis, shrunk, x, y)
        near = inside(basis, grown, x, y) & (mask == 0)
    offsets = (np.arange(SAMPLES) + 0.5) / SAMPLES - 0.5
    xs, ys = x[near][:, None, None] + offsets, y[near][:, None, None] + offsets[:, None]
    mask[near] = inside(basis, params, xs, ys).mean((1, 2))
    return mask


def upright_coverage(params, width, height):
    """A polygon as scores see it: within each row, an edge stands upright at its middle."""
    corners, rows = np.reshape(params, (-1, 2)), np.arange(height)
    winding = np.zeros((height, width))
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, -1, 0), strict=True):
        if y0 != y1:
            first, last = np.clip(y0, rows, rows + 1), np.clip(y1, rows, rows + 1)
            x = x0 + (x1 - x0) * ((first + last) / 2 - y0) / (y1 - y0)
            winding += (last - first)[:, None] * (np.arange(1, width + 1) - x[:, None]).clip(0, 1)
    return winding * np.sign(winding.sum())


def paint(canvas, mask, color, alpha, blend="over"):
    change = np.subtract(color, canvas if blend == "over" else 128.0)
    return canvas + alpha * mask[..., None] * change


def render(drawing):
    canvas = np.full((drawing.height, drawing.width, 3), drawing.background, float)
    for basis, params, color, alpha in drawing:
        mask = coverage(basis, params, drawing.width, drawing.height)
        canvas = paint(canvas, mask, color, alpha, drawing.blend)
    return canvas.clip(0, 255)


def gain(target, canvas, mask, color, alpha):
    """The squared error that a shape removes, where `mask` is the share of each pixel it covers."""
    painted = paint(canvas, np.ones_like(mask), color, alpha)
    return (mask[..., None] * ((target - canvas) ** 2 - (target - painted) ** 2)).sum()


def best_gain(target, canvas, mask):
    """The most that any alpha gives, with its best colour in range."""
    if not mask.any():
        return 0

    def at(alpha):
        wanted = np.average((target - (1 - alpha) * canvas).reshape(-1, 3), 0, mask.ravel())
        return gain(target, canvas, mask, (wanted / alpha).clip(0, 255), alpha)

    return max(0, *map(at, np.linspace(0.1, 1, 46)))


def random_params(kinds, rng, width, height):
    """Ordinary, tiny, huge, off-canvas and degenerate shapes."""
    size = rng.choice([0.7, 5, 14, 14, 80])
    centre = {"x": rng.uniform(-5, width + 5), "y": rng.uniform(-5, height + 5)}
    params = np.array(
        [
            rng.uniform(-360, 360)
            if kind == "a"
            else rng.uniform(0, size)
            if kind in "rw"
            else centre[kind] + rng.uniform(-size, size)
            for kind in kinds
        ]
    )
    quirk = rng.integers(8)
    if quirk == 0:  # Edges along pixel borders, and right angles.
        params = np.where(np.array(list(kinds)) == "a", params // 90 * 90, params.round())
    elif quirk == 1:  # No width, or two corners in one column.
        params[2] = 0 if kinds[2] == "r" else params[0]
    elif quirk == 2 and kinds[2] == "x":  # Two corners in one place.
        params[2:4] = params[:2]
    return params
