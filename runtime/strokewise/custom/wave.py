"""The public class for a user's own basis of signals."""

import json
from collections.abc import Callable
from typing import Any

from strokewise.bases.waves import PAPER_WAVES, Sampled
from strokewise.custom.parameters import Ranges
from strokewise.custom.user_function import UserFunction, checked_values
from strokewise.support.files import FilePath


class Wave(UserFunction):
    """A shape that fits stretch, shift and scale, given by `function(params, length)`.

    The function returns `length` samples at u = 0, 1 / length, ...: one period, or with
    `periodic=False` the whole of something that happens once.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        params: Ranges | None = None,
        *,
        periodic: bool = True,
        name: str | None = None,
        resolution: int = 256,
        bundle: FilePath | None = None,
    ) -> None:
        super().__init__(function, params, name, resolution, bundle)
        self.periodic = bool(periodic)

    def sampled(self, index: int) -> Sampled:
        """One variant, as a decomposition keeps it: with a largest magnitude of 1."""

        def draw() -> Sampled:
            size = (self.resolution,)
            values = self.call(index, size, lambda result: checked_values(result, size))
            is_numbered = len(self) > 1 or self.name in PAPER_WAVES
            name = f"{self.name}#{index}" if is_numbered else self.name
            samples = tuple((values / abs(values).max()).round(6).tolist())
            return Sampled(name, samples, self.periodic, json.dumps(self.grid[index]))

        return self.once(index, draw)
