"""Show the devices, the instruction set and the bundles."""

import argparse

import strokewise
from strokewise.custom.names import BUILT_IN, choose
from strokewise.functions.controller import BUNDLE, shipped_controller
from strokewise.kernels import INSTRUCTION_SET
from strokewise.threads import available_cores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bundles", nargs="*", metavar="BUNDLE", help="bundles to check (default: the shipped ones)"
    )


def run(arguments: argparse.Namespace) -> None:
    from importlib import metadata  # Slow to import, and only this command needs it.

    builds = metadata.packages_distributions().get("onnxruntime", [])
    print(f"strokewise       {strokewise.__version__}")
    print(f"devices          cpu ({available_cores()} threads)")
    print(f"instruction set  {INSTRUCTION_SET}")
    print(f"inference        {', '.join(f'{name} {metadata.version(name)}' for name in builds)}")
    print("bundles")
    for name in arguments.bundles or BUILT_IN:
        basis, controller = choose(name)
        print(f"  {basis.name:<19}{controller.bundle.folder if controller else 'not trained'}")
    if not arguments.bundles:
        print(f"  {BUNDLE:<19}{shipped_controller().bundle.folder}")
