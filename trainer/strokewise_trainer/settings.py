"""The options of a training run."""

from functools import partial
from typing import Annotated, TypedDict

from strokewise.options import FIT_OPTIONS, Option, describe
from strokewise.support import checks


def _steps(value: object) -> int | None:
    """None stands for the task's own default."""
    return None if value is None else checks.whole(value, 1, 10**9)


class Settings(TypedDict, total=False):
    generator_steps: Annotated[int, Option(None, _steps, "steps for the generator", int)]
    controller_steps: Annotated[int, Option(None, _steps, "steps for the controller", int)]
    parsimony: Annotated[
        float,
        Option(
            0.0,
            partial(checks.real, low=0, high=100),
            "a penalty on the controller's alphas, so that it uses fewer commands",
            float,
        ),
    ]
    seed: Annotated[
        int, Option(0, FIT_OPTIONS["seed"].check, "the same seed gives the same bundle", int)
    ]


SETTINGS = describe(Settings)
