"""The `strokewise` command."""

from collections.abc import Sequence

from strokewise.cli import batch, bench, fit, function, info, plot, render, trace, video
from strokewise.cli.parser import Parser, run
from strokewise.support.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="strokewise",
        description="Turns an image or a signal into a short list of drawing commands.",
    )
    parser.add_argument("--version", action="version", version=f"strokewise {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (fit, trace, plot, video, render, batch, function, bench, info):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return run(parser, arguments)
