"""What transparency, weights, a palette and a budget of bytes do to the error."""

import numpy as np
from PIL import Image

import strokewise
from benchmarks import measure, tools
from strokewise.fitting.efforts import EFFORTS

ENGINE = strokewise.Engine(threads=1)


def kodak():
    return [measure.read(path) for path in measure.image_paths("kodak256")]


def on_white(image):
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def transparency_row(effort):
    alphas, errors = [], []
    for path in measure.image_paths("transparent"):
        with Image.open(path) as file:
            image = file.convert("RGBA")
        picture, flat = measure.resvg(ENGINE.fit(path, effort=effort).to_svg()), on_white(image)
        alphas.append(np.asarray(picture)[np.asarray(image)[..., 3] == 0, 3].mean() / 255)
        flat_error = measure.svg_error(ENGINE.fit(flat, effort=effort), flat)
        errors.append((measure.rmse(on_white(picture), flat), flat_error))
    kept, flattened = np.transpose(errors)
    ratios = f"{kept.sum() / flattened.sum():.2f}", f"{max(kept / flattened):.2f}"
    return effort, f"{np.mean(alphas):.2%}", f"{max(alphas):.2%}", *ratios


def transparency():
    measure.print_table(
        "transparent, 100 triangles",
        [
            "Effort",
            "Alpha over empty pixels",
            "Worst",
            "Error over white, against a flat fit",
            "Worst",
        ],
        map(transparency_row, EFFORTS),
    )


def centre_errors(image, effort):
    height, width, _ = image.shape
    weights = np.ones((height, width))
    centre = np.s_[height // 4 : 3 * height // 4, width // 4 : 3 * width // 4]
    weights[centre] = 10
    drawings = (ENGINE.fit(image, effort=effort, weights=each) for each in (None, weights))
    return [measure.rmse(np.asarray(d.render())[centre], image[centre]) for d in drawings]


def snapped(drawing, palette):
    def nearest(color):
        return palette[np.square(np.subtract(palette, color)).sum(axis=1).argmin()]

    commands = [command._replace(color=nearest(command.color)) for command in drawing]
    size = drawing.width, drawing.height
    return strokewise.Drawing.from_commands(commands, *size, nearest(drawing.background))


def palette_errors(image, effort, given):
    palette = 8
    if given:
        levels = Image.fromarray(image).quantize(8).getpalette()
        palette = np.reshape(levels, (-1, 3))[:8].tolist()
    drawing = ENGINE.fit(image, effort=effort, palette=palette)
    used = palette if given else list({drawing.background, *(c.color for c in drawing)})
    free = ENGINE.fit(image, effort=effort)
    return snapped(free, used).error_against(image), drawing.error_against(image)


def change(pairs):
    before, after = np.mean(pairs, axis=0)
    return f"{after / before - 1:+.1%}"


def weights_and_palette():
    images = kodak()
    measure.print_table(
        "kodak256, 100 triangles: the change in error",
        [
            "Effort",
            "Centre quarter, at ten times the weight",
            "`palette=8`, against snapping",
            "8 median-cut colours, against snapping",
        ],
        (
            [
                effort,
                change([centre_errors(image, effort) for image in images]),
                *(
                    change([palette_errors(im, effort, given) for im in images])
                    for given in (False, True)
                ),
            ]
            for effort in EFFORTS
        ),
    )


def budget_rows(paths):
    images = [measure.read(path) for path in paths]
    theirs = [tools.primitive_svgs(path, 50) for path in paths]
    for budget in (1000, 2000):
        fitting = [[svg for svg in svgs if len(svg) <= budget] for svgs in theirs]
        assert max(map(len, fitting)) < 50
        base = np.mean(
            [
                measure.rmse(measure.resvg(svgs[-1]).convert("RGB"), image)
                for svgs, image in zip(fitting, images, strict=True)
            ]
        )
        yield (
            budget,
            "primitive and svgo, triangles",
            f"{np.mean(list(map(len, fitting))):.1f}",
            f"{base:.2f}",
            "",
        )
        for effort, basis in (("normal", "triangle"), ("best", "triangle"), ("normal", "quad")):
            options = {"max_bytes": budget, "effort": effort, "bases": basis}
            drawings = [ENGINE.fit(image, **options) for image in images]
            assert max(len(drawing.to_svg()) for drawing in drawings) <= budget
            error = np.mean(list(map(measure.svg_error, drawings, images)))
            count = np.mean(list(map(len, drawings)))
            yield (
                budget,
                f"strokewise {effort}, {basis}s",
                f"{count:.1f}",
                f"{error:.2f}",
                f"{error / base - 1:+.1%}",
            )


def budgets():
    measure.print_table(
        "kodak256, each SVG drawn by resvg",
        ["Bytes", "Tool", "Commands", "RMSE", "Against primitive"],
        budget_rows(measure.image_paths("kodak256")),
    )


if __name__ == "__main__":
    parts = {"transparency": transparency, "weights-palette": weights_and_palette, "bytes": budgets}
    measure.run_parts(__doc__, parts)
