"""What all commands share: flags made from options, one-line errors and exit statuses."""

import argparse
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from strokewise.options import Option
from strokewise.support.errors import OptionError, StrokewiseError

FAILED, BAD_USAGE, INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation would break when a later option came to share it.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_USAGE, f"{self.prog}: {message} (see --help)\n")


def add_options(parser: argparse.ArgumentParser, options: Mapping[str, Option]) -> None:
    for name, option in options.items():
        if option.from_text is None:
            continue
        flags = [flag for flag in (option.short_flag, "--" + name.replace("_", "-")) if flag]
        text = option.help + " Put commas between several." * (
            name in ("bases", "palette", "colors", "pens")
        )
        parser.add_argument(*flags, type=option.from_text, help=text)


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)"
    )
    add_threads_option(parser)


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, help="the most threads (default: one a core)")


def given_options(arguments: argparse.Namespace, options: Mapping[str, Option]) -> dict[str, Any]:
    given = {name: getattr(arguments, name, None) for name in options}
    return {name: value for name, value in given.items() if value is not None}


def run(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    """Calls the `run` that the arguments select, and returns the exit status."""
    parsed = parser.parse_args(arguments)
    logger, handler = logging.getLogger("strokewise"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter(f"{parser.prog}: %(message)s"))
    logger.addHandler(handler)
    try:
        status: int = parsed.run(parsed) or 0
    except StrokewiseError as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return BAD_USAGE if isinstance(error, OptionError) else FAILED
    except MemoryError:
        print(f"{parser.prog}: out of memory", file=sys.stderr)
        return FAILED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Quiets the last flush.
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        logger.removeHandler(handler)
    return status
