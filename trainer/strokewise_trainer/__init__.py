"""Trains the generators and controllers that strokewise runs."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # torch's exporter may import ONNX Runtime.
