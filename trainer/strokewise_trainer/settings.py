"""The options of a training run."""

from functools import partial
from typing import Annotated, TypedDict

from strokewise.options import FIT_OPTIONS, Option, describe
from strokewise.support import checks


def _steps(value: object) -> int:
    return checks.whole(value, 1, 10**9)


class Settings(TypedDict, total=False):
    """
    generator_steps: Steps for the generator. Otherwise the task sets them.
    controller_steps: Steps for the controller. Otherwise the task sets them.
    parsimony: A penalty on the controller's alphas, so that it uses fewer commands.
    seed: The same seed gives the same bundle.
    """

    generator_steps: Annotated[int, Option(None, _steps, int)]
    controller_steps: Annotated[int, Option(None, _steps, int)]
    parsimony: Annotated[float, Option(0.0, partial(checks.real, low=0, high=100), float)]
    seed: Annotated[int, Option(0, FIT_OPTIONS["seed"].check, int)]


SETTINGS = describe(Settings)
