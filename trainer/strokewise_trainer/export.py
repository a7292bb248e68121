"""Writes a bundle."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from strokewise.networks import bundle
from strokewise.support.files import write_atomically


def to_onnx(network: nn.Module, example: Tensor, outputs: list[str]) -> bytes:
    """The network with a free batch axis. `example` has two rows or more."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It reports absent, unused packages.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            network.cpu().eval(),
            (example.cpu(),),
            input_names=["input"],
            output_names=outputs,
            dynamic_shapes=({0: "batch"},),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # Stack traces name the trainer's own paths.
    return bytes(program.model_proto.SerializeToString())


def write_bundle(folder: Path, models: dict[str, bytes], description: dict[str, Any]) -> None:
    document = {
        "format": bundle.FORMAT,
        "version": bundle.VERSION,
        **description,
        "sha256": {name: bundle.checksum(model) for name, model in models.items()},
    }
    files = {**models, bundle.DESCRIPTION: (json.dumps(document, indent=1) + "\n").encode()}
    write_atomically({folder / name: data for name, data in files.items()})
