import copy
import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import strokewise
from helpers import ROOT, run_command
from strokewise.bases.descriptor import BUILT_IN
from strokewise.networks import bundle
from strokewise.networks.signal_controller import SignalController
from strokewise_trainer import loop, pipeline
from strokewise_trainer.checkpoint import Checkpoint
from strokewise_trainer.export import to_onnx
from strokewise_trainer.functions.ramp import RampTask
from strokewise_trainer.functions.task import FunctionTask
from strokewise_trainer.quantise import quantise
from strokewise_trainer.shapes.task import ShapeTask

CPU = torch.device("cpu")
TINY = {"generator_steps": 30, "controller_steps": 30, "parsimony": 0.0, "seed": 0}


@pytest.fixture(scope="module")
def images(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for index, photo in enumerate(photos):
        Image.fromarray(photo).save(folder / f"{index}.png")
    return folder


def new_task(images, name="triangle"):
    torch.manual_seed(0)
    return ShapeTask(BUILT_IN[name], images, seed=0)


def same_weights(a, b):
    return all(map(torch.equal, a.state_dict().values(), b.state_dict().values()))


def test_train_export_fit(images, photo, tmp_path, monkeypatch):
    task, frozen = new_task(images), []

    def train(stage, *arguments):
        loop.train(stage, *arguments)
        frozen.append(copy.deepcopy(task.generator))

    monkeypatch.setattr(pipeline, "train", train)
    settings = TINY | {"generator_steps": 300, "controller_steps": 150}
    report = pipeline.train_bundle(task, tmp_path, settings, CPU)

    assert not same_weights(frozen[0], new_task(images).generator)
    assert same_weights(frozen[0], task.generator)
    assert report["generator_rmse"] < 0.12
    assert report["extracted_rmse"] < 0.9 * report["residual_rmse"]
    assert {path.name for path in tmp_path.iterdir()} == {
        "bundle.json",
        "controller.onnx",
        "generator.onnx",
    }
    assert not any(str(ROOT).encode() in path.read_bytes() for path in tmp_path.iterdir())

    params, _ = task.drawings(50, np.random.default_rng(0))
    (drawn,) = bundle.Network(bundle.Bundle(tmp_path), bundle.GENERATOR)(params.numpy())
    assert drawn == pytest.approx(task.generator(params).numpy(), abs=1e-4)

    drawing = strokewise.fit(photo, count=50, bases=tmp_path, effort="oneshot")
    assert len(drawing) == 50
    assert drawing.error < 0.6 * photo.std()


@pytest.mark.parametrize("name", ["quad", "circle", "rotated-ellipse"])
def test_onnx_agrees_with_torch(name, images):
    task = new_task(images, name)
    features, _ = task.residuals(100, np.random.default_rng(0), trained=False)
    for _ in range(30):  # Settles the normalisation, which spreads the outputs.
        task.controller(features)
    task.controller.trunk.head[-1].weight.data *= 10
    model = to_onnx(task.controller, features[:2], ["params", "alphas"])
    session = bundle.onnxruntime().InferenceSession(model)
    outputs = session.run(None, {session.get_inputs()[0].name: features.numpy()})
    with torch.no_grad():
        expected = task.controller(features)
    steps = task.black_box.steps.numpy(), 1 / 64
    for ours, theirs, step in zip(outputs, expected, steps, strict=True):
        assert ours.std() > 0.01
        assert np.array_equal(ours / step, np.round(ours / step))
        apart = abs(ours - theirs.numpy()) / step
        assert apart.max() <= 1  # A value on the edge between two steps may round either way.
        assert apart.mean() < 0.002


def test_gradients_pass_straight_through_quantisation():
    values = torch.tensor([0.26, -0.7], requires_grad=True)
    rounded = quantise(values, 0.25, training=True)
    rounded.sum().backward()
    assert (rounded.tolist(), values.grad.tolist()) == ([0.25, -0.75], [1, 1])


def test_a_resumed_run_ends_with_the_same_weights(images, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "ROUND_STEPS", 10)
    monkeypatch.setattr(pipeline, "to_onnx", lambda *_: b"")
    whole = new_task(images)
    pipeline.train_bundle(whole, tmp_path / "whole", TINY, CPU)

    save, saves = Checkpoint.save, []

    def save_then_stop(*arguments):
        save(*arguments)
        saves.append(1)
        if len(saves) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        pipeline.train_bundle(new_task(images), tmp_path / "cut", TINY, CPU)
    with pytest.raises(strokewise.BundleError, match="other images or settings"):
        pipeline.train_bundle(new_task(images), tmp_path / "cut", TINY | {"seed": 1}, CPU)
    resumed = new_task(images)
    pipeline.train_bundle(resumed, tmp_path / "cut", TINY, CPU)
    assert len(saves) == 6
    assert same_weights(resumed.controller, whole.controller)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_command_trains_and_reports(device, images, tmp_path):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("torch sees no GPU")
    flags = ["--generator-steps", 5, "--controller-steps", 5, "--device", device]
    result = run_command(
        "circle", "--images", images, "-o", tmp_path, *flags, module="strokewise_trainer"
    )
    assert (result.returncode, result.stderr) == (0, b"")
    assert json.loads(result.stdout).keys() >= {"generator_rmse", "extraction_gap"}
    assert bundle.Bundle(tmp_path).description["images"] == {"training": 2, "validation": 1}


def test_line_can_be_trained_again_beside_its_bundle(tmp_path):
    shutil.copytree(bundle.SHIPPED / "line", tmp_path / "line")
    flags = ["-o", "again", "--generator-steps", 2, "--controller-steps", 2]
    result = run_command("line", *flags, module="strokewise_trainer", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, b"")
    assert "figures" not in bundle.Bundle(tmp_path / "again").description


@pytest.mark.parametrize(
    ("basis", "status", "message"), [("hexagon", 2, "unknown basis"), ("circle", 1, "has 0")]
)
def test_the_command_refuses_bad_input(basis, status, message, tmp_path):
    arguments = [basis, "--images", tmp_path, "-o", tmp_path / "out"]
    result = run_command(*arguments, module="strokewise_trainer", text=True)
    assert (result.returncode, result.stderr.count("\n")) == (status, 1)
    assert message in result.stderr


def test_the_function_task_trains_and_exports(tmp_path):
    torch.manual_seed(0)
    task = FunctionTask()
    report = pipeline.train_bundle(task, tmp_path, TINY | {"generator_steps": 400}, CPU)
    assert report["generator_rmse"] < 0.15
    assert abs(report["extraction_gap"]) < 0.05 * report["extracted_rmse"]

    exported, rng = bundle.Bundle(tmp_path), np.random.default_rng(1)
    anchors, _ = task.residuals(50, rng, trained=True)
    for ours, theirs in zip(
        SignalController(exported)(anchors.numpy()), task.controller(anchors), strict=True
    ):
        assert np.isclose(ours, theirs.numpy(), rtol=1e-4, atol=1e-3).mean() > 0.99
    params, _ = task.drawings(20, rng)
    (drawn,) = bundle.Network(exported, bundle.GENERATOR)(params.numpy())
    assert drawn == pytest.approx(task.generator(params).numpy(), abs=1e-3)


def test_the_ramp_task_trains_through_its_generator(tmp_path):
    torch.manual_seed(0)
    settings = TINY | {"generator_steps": 1200, "controller_steps": 100}
    report = pipeline.train_bundle(RampTask(), tmp_path, settings, CPU)
    assert report["generator_rmse"] < 0.05 and abs(report["extraction_gap"]) < 0.02
    assert report["extracted_rmse"] < 0.8 * report["residual_rmse"]
    anchors = np.zeros((3, 8, 34), np.float32)
    assert SignalController(bundle.Bundle(tmp_path))(anchors)[0].shape == (3, 8, 2)


def test_parsimony_makes_the_controller_use_fewer_commands(images, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "to_onnx", lambda *_: b"")
    settings = TINY | {"controller_steps": 120}
    free, frugal = (
        pipeline.train_bundle(new_task(images), tmp_path, settings | {"parsimony": p}, CPU)
        for p in (0, 5)
    )
    assert frugal["commands_used"] < 0.7 * free["commands_used"]
