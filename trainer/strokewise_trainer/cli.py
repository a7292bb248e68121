"""Train a generator and a controller for a basis, and write them as a bundle.

If a run is interrupted, the same command resumes it.
"""

import argparse
import importlib.util
import json
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from strokewise.bases.descriptor import BUILT_IN
from strokewise.cli.parser import Parser, add_options, given_options, run
from strokewise.custom.basis import CHARACTERS, Basis
from strokewise.custom.names import (
    NAMES,
    PAINT_MARKS,
    SHIPPED_OWN,
    find_basis,
    find_code,
    is_shipped,
    search_here_too,
)
from strokewise.custom.user_function import UserFunction
from strokewise.custom.wave import Wave
from strokewise.networks.signal_controller import BUNDLE as FUNCTIONS
from strokewise.networks.signal_controller import RAMP_BUNDLE as RAMP
from strokewise.options import check_options
from strokewise.support.errors import OptionError, StrokewiseError
from strokewise.support.threads import checked_threads
from strokewise_trainer.settings import SETTINGS, Settings


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="strokewise-train", description=__doc__)
    parser.add_argument(
        "basis",
        metavar="BASIS",
        help=f"a file, module:function, or one of {', '.join([*NAMES, FUNCTIONS, RAMP])}",
    )
    parser.add_argument("--characters", help="those of a font to use (default: letters and digits)")
    parser.add_argument("--upright", action="store_true", help="never turn a file's variants")
    parser.add_argument(
        "--images", type=Path, help="a folder of training images (default: made-up ones)"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the bundle's folder")
    add_options(parser, SETTINGS)
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--threads", type=int, help="the most threads (default: torch's choice)")
    parser.set_defaults(run=_train)
    return run(parser, arguments)


def _train(arguments: argparse.Namespace) -> None:
    name = arguments.basis
    own: UserFunction | None = None
    if name in (FUNCTIONS, RAMP) and arguments.images:
        raise OptionError("functions are trained without --images")
    # A bundle is nothing to train from, so a folder of that name is only an earlier output.
    is_built_in = name in BUILT_IN and (is_shipped(name) or Path(name).is_dir())
    if name in SHIPPED_OWN and (is_shipped(name) or Path(name).is_dir()):
        name = f"strokewise_trainer.{'marks' if name in PAINT_MARKS else 'examples'}:{name}"
    if arguments.characters or arguments.upright:
        own = Basis.from_file(name, arguments.characters or CHARACTERS, not arguments.upright)
    elif not is_built_in and name not in (FUNCTIONS, RAMP):
        search_here_too([name])
        own = find_code(name, UserFunction) or find_basis(name)
    settings = cast(Settings, check_options(given_options(arguments, SETTINGS), SETTINGS))
    for package in ("torch", "onnxscript"):
        if importlib.util.find_spec(package) is None:
            raise StrokewiseError(f'{package} is missing; run pip install ".[train]" in the source')

    import torch

    from strokewise_trainer.functions.own import WaveTask
    from strokewise_trainer.functions.ramp import RampTask
    from strokewise_trainer.functions.task import FunctionTask
    from strokewise_trainer.own.task import OwnTask
    from strokewise_trainer.pipeline import pick_device, train_bundle
    from strokewise_trainer.shapes.task import ShapeTask
    from strokewise_trainer.task import Task

    device = pick_device(arguments.device)
    if arguments.threads is not None:
        torch.set_num_threads(checked_threads(arguments.threads))
    torch.set_flush_denormal(True)  # The tails of the generator's sigmoids are otherwise slow.
    torch.manual_seed(settings["seed"])
    task: Task
    if isinstance(own, Basis):
        task = OwnTask(own, arguments.images, settings["seed"])
    elif isinstance(own, Wave):
        task = WaveTask(own)
    elif name == FUNCTIONS:
        task = FunctionTask()
    elif name == RAMP:
        task = RampTask()
    else:
        task = ShapeTask(BUILT_IN[name], arguments.images, settings["seed"])
    settings["generator_steps"] = settings["generator_steps"] or task.generator_steps
    settings["controller_steps"] = settings["controller_steps"] or task.controller_steps
    print(json.dumps(train_bundle(task, arguments.output, settings, device), indent=1))
