"""Applies a fit's options: reads images at the work size, runs the passes, extracts drawings."""

import dataclasses
import math
from collections.abc import Sequence
from typing import cast

from strokewise.drawing import Drawing
from strokewise.efforts import EFFORTS
from strokewise.errors import OptionError
from strokewise.extract import extract, measured
from strokewise.images import WHITE, ImageSource, Size, Target, read_target, scaled
from strokewise.limits import MAX_WORK_PIXELS
from strokewise.options import FitOptions
from strokewise.passes import pixel_budget, run_passes, run_raw_passes
from strokewise.proposers import Proposer, load_controller
from strokewise.refit import refit

# However many commands there are, "auto" works at no more pixels than this.
MOST_AUTO_PIXELS = 4_000_000


class FitJob:
    """`options` are checked and complete. `proposers` replace the bases' controllers."""

    def __init__(self, options: FitOptions, proposers: Sequence[Proposer] = ()) -> None:
        self.options = options
        self.effort = EFFORTS["oneshot" if options["effort"] == "raw" else options["effort"]]
        if options["passes"] is not None:
            self.effort = dataclasses.replace(self.effort, passes=options["passes"])
        names = cast(Sequence[str], options["bases"])
        self.controllers = [load_controller(name) for name in names if not proposers]
        self.proposers = proposers or self.controllers
        self.background = None if isinstance(options["background"], str) else options["background"]

    def work_size(self, size: Size) -> Size:
        wanted, pixels = self.options["size"], size[0] * size[1]
        if wanted == "auto":
            budget = pixel_budget(self.options["count"], self.effort.work_pixels)
            scale = max(math.sqrt(min(budget, MOST_AUTO_PIXELS) / pixels), 1 / min(size))
        else:
            scale = 1 if wanted == "full" else wanted / max(size)
        width, height = scaled(size, min(scale, 1))
        if width * height > MAX_WORK_PIXELS:
            raise OptionError(
                f"cannot work at {width} by {height} pixels; choose a size with at most "
                f"{MAX_WORK_PIXELS:,}"
            )
        return width, height

    def read(self, image: ImageSource) -> Target:
        return read_target(image, self.work_size, self.background or WHITE)

    def fit(self, targets: Sequence[Target]) -> list[Drawing]:
        count, blend, seed = self.options["count"], self.options["blend"], self.options["seed"]
        if self.options["effort"] == "raw":
            passes = self.effort.passes
            batch = run_raw_passes(targets, self.controllers, count, passes, self.background, seed)
        else:
            batch = run_passes(
                targets, self.proposers, self.effort, count, blend, self.background, seed
            )
        return [self._finish(extract(batch, i, t, blend), t) for i, t in enumerate(targets)]

    def _finish(self, drawing: Drawing, target: Target) -> Drawing:
        # With `over`, the sweeps have already done what a refit without sparsity would.
        sparsity = self.options["sparsity"]
        if sparsity or (drawing.blend == "add" and self.options["effort"] != "raw"):
            return refit(drawing, target, sparsity, colors=True)
        return measured(drawing, target)
