"""A whole run: train the generator, freeze it, train the controller through it, export both."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from strokewise.networks import bundle
from strokewise.support.errors import OptionError, OutputError, reason
from strokewise_trainer.checkpoint import Checkpoint
from strokewise_trainer.export import to_onnx, write_bundle
from strokewise_trainer.loop import Stage, train
from strokewise_trainer.settings import Settings
from strokewise_trainer.task import Task

VALIDATION_EXAMPLES = 1000


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (number or "0").isdecimal()):
        raise OptionError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise OptionError(f"device {name!r} is not available: torch sees no such GPU")
    return torch.device(name)


def train_bundle(
    task: Task, folder: Path, settings: Settings, device: torch.device
) -> dict[str, float]:
    """Writes the bundle, and returns its report."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make {str(folder)!r}: {reason(error)}") from error
    description: dict[str, Any] = {**task.describe(), "training": settings}
    checkpoint = Checkpoint(folder / "checkpoint.pt", json.dumps(description))
    task.generator.to(device)
    task.controller.to(device)
    seed = settings["seed"]

    def held_out(trained: bool) -> tuple[torch.Tensor, ...]:
        rng = np.random.default_rng(seed)
        residuals = task.residuals(VALIDATION_EXAMPLES, rng, trained, validation=True)
        return tuple(tensor.to(device) for tensor in residuals)

    drawings = task.drawings(VALIDATION_EXAMPLES, np.random.default_rng(seed))
    params, drawn = (tensor.to(device) for tensor in drawings)
    generator = Stage(
        "generator",
        task.generator,
        settings["generator_steps"],
        batch_size=256,
        learning_rate=1e-2,
        uses=2,
        examples=lambda count, rng, _: task.drawings(count, rng),
        loss=task.generator_loss,
        validation=(params, drawn),
    )
    controller = Stage(
        "controller",
        task.controller,
        settings["controller_steps"],
        batch_size=48,
        learning_rate=1e-2,
        uses=1.5,
        examples=task.residuals,
        loss=lambda residuals: task.controller_loss(residuals, settings["parsimony"]),
        validation=held_out(trained=False),
    )
    for stage in (generator, controller):
        train(stage, checkpoint, seed, device)

    residuals = held_out(trained=True)
    report = {
        "generator_rmse": float((task.generator(params) - drawn).square().mean().sqrt()),
        **task.compare(residuals),
    }
    report["extraction_gap"] = report["extracted_rmse"] - report["generated_rmse"]
    report = {name: round(value, 4) for name, value in report.items()}
    models = {
        bundle.GENERATOR: to_onnx(task.generator, params[:2], ["drawn"]),
        bundle.CONTROLLER: to_onnx(task.controller, residuals[0][:2], ["params", "alphas"]),
    }
    write_bundle(folder, models, {**description, "report": report})
    checkpoint.path.unlink()
    return report
