"""Show the devices, the instruction set and the bundles."""

import argparse

from strokewise.backends import cuda
from strokewise.backends.choice import why_unusable
from strokewise.backends.cuda.backend import controller_on, stream_of
from strokewise.custom.names import NAMES, choose
from strokewise.kernels import INSTRUCTION_SET
from strokewise.networks.signal_controller import BUNDLE, RAMP_BUNDLE, shipped_controller
from strokewise.support.threads import available_cores
from strokewise.support.version import __version__


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bundles", nargs="*", metavar="BUNDLE", help="bundles to check (default: the shipped ones)"
    )


def run(arguments: argparse.Namespace) -> None:
    from importlib import metadata  # Slow to import, and only this command needs it.

    builds = metadata.packages_distributions().get("onnxruntime", [])
    print(f"strokewise       {__version__}")
    print(f"cpu              {available_cores()} threads")
    _print_gpus()
    print(f"instruction set  {INSTRUCTION_SET}")
    print(f"inference        {', '.join(f'{name} {metadata.version(name)}' for name in builds)}")
    if len(builds) > 1:
        print("                 these builds clash: uninstall both, and install one")
    print("bundles")
    for name in arguments.bundles or NAMES:
        basis, controller = choose(name)
        print(f"  {basis.name:<19}{controller.bundle.folder if controller else 'not trained'}")
    for name in () if arguments.bundles else (BUNDLE, RAMP_BUNDLE):
        print(f"  {name:<19}{shipped_controller(name).bundle.folder}")


def _print_gpus() -> None:
    for device in range(max(cuda.survey()[0], 1)):
        label = f"cuda:{device}".ljust(17)
        if why := why_unusable(device):
            print(f"{label}not available: {why}")
            continue
        controller = choose("triangle").controller
        assert controller
        provider = controller_on(device, controller).provider
        print(f"{label}{stream_of(device).name}: kernels on the GPU, controllers by {provider}")
        others = ", ".join([*cuda.CPU_OPTIONS, "effort raw", "signals", cuda.PATHS, cuda.OWN_BASES])
        print(f"{'':17}on the CPU only: {others}")
