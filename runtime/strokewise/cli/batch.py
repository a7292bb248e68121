"""Fit many files, and resume where an earlier run stopped."""

import argparse
import io
import itertools
import os
import re
import sys
from collections.abc import Iterator

from strokewise.batch import run_batch
from strokewise.batch.summary import BatchSummary
from strokewise.cli import streams
from strokewise.cli.parser import FAILED, add_device_options, add_options, given_options
from strokewise.custom.names import search_here_too
from strokewise.options import FIT_OPTIONS, TRACE_OPTIONS
from strokewise.support.errors import BatchError, OptionError, reason
from strokewise.support.files import read_maybe_empty, to_text

OPTIONS = FIT_OPTIONS | {name: TRACE_OPTIONS[name] for name in ("colors", "detail")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="folders, globs, images or tar shards")
    add("--list", metavar="FILE", help="a file of inputs, one a line, or - for stdin")
    add("-o", "--output", required=True, metavar="FOLDER", help="where to write")
    add(
        "--format",
        action="append",
        help="any of fit's, jsonl or parquet, with commas between (default: svg; json with add). "
        "packed writes one manifest",
    )
    add("--shard", default="0/1", metavar="I/N", help="does one Nth of the inputs")
    add("--scheduler", metavar="ADDRESS", help="runs on this Dask cluster")
    streams.add_extra_arguments(parser)
    streams.add_page_arguments(parser)
    add("--trace", action="store_true", help="traces each image, with the options of trace")
    add_options(parser, OPTIONS)
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm  # Late, because the other commands should not wait for it.

    if not arguments.inputs and not arguments.list:
        raise OptionError("give folders, globs or images, or --list")
    if not (shard := re.fullmatch(r"(\d+)/(\d+)", arguments.shard)):
        raise OptionError(f"shard must be I/N, such as 3/8, not {arguments.shard!r}")
    search_here_too(arguments.bases or ())
    with tqdm(unit="file", disable=None, leave=False, delay=0.5) as bar:

        def show(summary: BatchSummary) -> None:
            bar.total = summary.total - summary.skipped  # So that the rate is of real work.
            bar.set_postfix(skipped=summary.skipped, failed=summary.failed, refresh=False)
            bar.update(summary.fitted + summary.failed - bar.n)

        summary = run_batch(
            itertools.chain(arguments.inputs, _listed(arguments.list) if arguments.list else ()),
            arguments.output,
            arguments.format and ",".join(arguments.format).replace(" ", "").lower(),
            trace=arguments.trace,
            shard=(int(shard[1]), int(shard[2])),
            scheduler=arguments.scheduler,
            device=arguments.device,
            threads=arguments.threads,
            scale=arguments.scale,
            blur=arguments.blur,
            outlines=arguments.outlines,
            page=arguments.page,
            margin=arguments.margin,
            bleed=arguments.bleed,
            include_original=arguments.include_original,
            on_progress=show,
            **given_options(arguments, OPTIONS),
        )
    print(
        f"{summary.fitted:,} fitted, {summary.skipped:,} already done, {summary.failed:,} failed; "
        f"see {os.path.join(arguments.output, os.path.basename(summary.report))}",
        file=sys.stderr,
    )
    return FAILED if summary.failed or summary.unreached else 0


def _listed(name: str) -> Iterator[str]:
    try:
        for line in io.StringIO(to_text(read_maybe_empty(streams.source(name))), newline=None):
            path = line.rstrip("\n")
            # Windows copies a path in quotes.
            if path := path if os.path.lexists(path) else path.strip().strip('"'):
                yield path
    except (OSError, ValueError) as error:
        raise BatchError(f"cannot read the list {name!r}: {reason(error)}") from error
