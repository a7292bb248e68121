import json
import shutil

import onnx
import pytest

import strokewise
from helpers import BASES
from strokewise.networks import bundle


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(bundle.SHIPPED / "ellipse", tmp_path / "copy")


def describe(folder, **changes):
    path = folder / bundle.DESCRIPTION
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def replace_controller(folder, model):
    (folder / bundle.CONTROLLER).write_bytes(model)
    describe(
        folder, sha256={p.name: bundle.checksum(p.read_bytes()) for p in folder.glob("*.onnx")}
    )


def test_a_bundle_is_used_by_its_path(folder, photo):
    assert strokewise.fit(photo, bases=[folder]) == strokewise.fit(photo, bases="ellipse")


def test_the_shipped_bundles_are_small_and_hold_only_their_three_files():
    files = [path for path in bundle.SHIPPED.rglob("*") if path.is_file()]
    assert {path.name for path in files} == {"bundle.json", "generator.onnx", "controller.onnx"}
    assert sum(path.stat().st_size for path in files) < 15e6


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "bundle.json").unlink(), "bundle.json: No such file"),
        (lambda f: (f / "generator.onnx").unlink(), "generator.onnx: No such file"),
        (lambda f: (f / "bundle.json").write_text("{"), "bundle.json is damaged"),
        (lambda f: (f / "bundle.json").write_text("[]"), "bundle.json is damaged"),
        (lambda f: (f / "controller.onnx").write_bytes(b"x"), "does not match its checksum"),
        (lambda f: describe(f, version=99), "version 99"),
        (lambda f: describe(f, basis="os:system"), "not a shape"),
        (lambda f: describe(f, basis="triangle"), "output has the shape"),
        (lambda f: describe(f, input={}), "takes an input"),
        (lambda f: replace_controller(f, b"junk"), "not a usable model"),
        (lambda f: replace_controller(f, (f / "generator.onnx").read_bytes()), "failed"),
    ],
)
def test_a_damaged_bundle_names_the_cause(damage, message, folder, photo, capfd):
    strokewise.fit(photo, count=1, bases=folder)
    damage(folder)
    with pytest.raises(strokewise.BundleError, match=message) as raised:
        strokewise.fit(photo, count=1, bases=folder)
    assert "\n" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


# onnxruntime-gpu 1.32 has a kernel for each. Check any other, since it may run on the host.
ON_CUDA = {
    *("Add", "Concat", "Conv", "Cos", "Div", "Exp", "Gemm", "MatMul", "Max", "Min", "Mul", "Neg"),
    *("Relu", "Reshape", "Round", "Sigmoid", "Sin", "Slice", "Split", "Sqrt", "Sub", "Tanh"),
    "Transpose",
}


@pytest.mark.parametrize("name", BASES)
def test_the_cuda_provider_has_every_operator_of_a_controller(name):
    model = onnx.load(bundle.SHIPPED / name / bundle.CONTROLLER)
    assert {node.op_type for node in model.graph.node} <= ON_CUDA
