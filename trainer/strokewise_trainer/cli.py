"""Train a generator and a controller for a basis, and write them as a bundle.

If a run is interrupted, the same command resumes it.
"""

import argparse
import importlib.util
import json
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from strokewise import bases, checks
from strokewise.cli.parser import Parser, add_options, given_options, run
from strokewise.errors import OptionError, StrokewiseError
from strokewise.functions.controller import BUNDLE as FUNCTIONS
from strokewise.options import check_options
from strokewise_trainer.settings import SETTINGS, Settings

NAMES = [*bases.BY_NAME, FUNCTIONS]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="strokewise-train", description=__doc__)
    parser.add_argument("basis", metavar="BASIS", help=", ".join(NAMES))
    parser.add_argument("--images", type=Path, help="a folder of training images, for shapes")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the bundle's folder")
    add_options(parser, SETTINGS)
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--threads", type=int, help="the most threads (default: torch's choice)")
    parser.set_defaults(run=_train)
    return run(parser, arguments)


def _train(arguments: argparse.Namespace) -> None:
    name = checks.named(OptionError, "basis", checks.one_of, arguments.basis, NAMES)
    if (arguments.images is None) != (name == FUNCTIONS):
        raise OptionError("shapes need --images, and functions are trained without")
    settings = cast(Settings, check_options(given_options(arguments, SETTINGS), SETTINGS))
    for package in ("torch", "onnxscript"):
        if importlib.util.find_spec(package) is None:
            raise StrokewiseError(f'{package} is missing; run pip install ".[train]" in the source')

    import torch

    from strokewise_trainer.functions.task import FunctionTask
    from strokewise_trainer.pipeline import pick_device, train_bundle
    from strokewise_trainer.shapes.task import ShapeTask

    device = pick_device(arguments.device)
    if arguments.threads is not None:
        torch.set_num_threads(
            checks.named(OptionError, "threads", checks.whole, arguments.threads, 1, 4096)
        )
    torch.set_flush_denormal(True)  # The tails of the generator's sigmoids are otherwise slow.
    torch.manual_seed(settings["seed"])
    task = (
        FunctionTask()
        if name == FUNCTIONS
        else ShapeTask(bases.BY_NAME[name], arguments.images, settings["seed"])
    )
    settings["generator_steps"] = settings["generator_steps"] or task.generator_steps
    settings["controller_steps"] = settings["controller_steps"] or task.controller_steps
    print(json.dumps(train_bundle(task, arguments.output, settings, device), indent=1))
