"""What a batch does to each file, in a form that can be sent to another process."""

import functools
import hashlib
import json
import os
import sys
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from strokewise.backends import cuda
from strokewise.backends.choice import check_device
from strokewise.batch.archives import Member
from strokewise.batch.outputs import Receipt
from strokewise.batch.records import OK, UNREACHED, Record
from strokewise.batch.shard_kinds import SHARD_FORMATS
from strokewise.custom.basis import Basis
from strokewise.custom.names import choose
from strokewise.fitting.error_goal import is_missed, missed
from strokewise.fitting.settings import Settings, resolve
from strokewise.formats import encoding
from strokewise.formats.json_format import to_json
from strokewise.formats.packed import PACKED
from strokewise.formats.parquet import arrow
from strokewise.images.formats import SUFFIXES
from strokewise.images.reading import snapshot
from strokewise.images.weights import AnyWeights, Weights
from strokewise.options import (
    FIT_OPTIONS,
    check_options,
    fit_settings,
    pack_settings,
    trace_settings,
)
from strokewise.support import checks
from strokewise.support.errors import OptionError
from strokewise.support.files import FilePath, check_file_size
from strokewise.support.limits import MAX_IMAGE_BYTES
from strokewise.support.version import __version__

FORMATS = tuple(dict.fromkeys((*encoding.FORMATS, *SHARD_FORMATS)))
# These options may name a folder that has a file for each input, with one of these suffixes.
COMPANION_SUFFIXES = {"weights": SUFFIXES, "start": (".json",)}
TRACE_COMMANDS = 400  # A fit of so many takes about as long as a small trace.
PACKED_BYTE_COMMANDS = 8  # Likewise, for each byte that is packed.


class _Plan(NamedTuple):
    folders: dict[str, str]
    facts: object  # All in the options that can change an output.
    commands: int


class Item(NamedTuple):
    name: str
    """The input's path within the inputs, with forward slashes."""
    path: str
    member: Member | None
    key: str
    """Changes whenever the outputs might. Where it has not, the input need not be read."""
    settings: str
    """The same, leaving out the input itself."""
    source: str
    """A hash of its full path."""
    size: int
    companions: dict[str, str]
    ours: dict[str, list[Receipt]] = {}  # noqa: RUF012 - It is replaced, never changed.
    """For each format, the bytes that it may replace."""


@dataclass(frozen=True)
class Job:
    output: str
    formats: tuple[str, ...]
    shard: tuple[int, int]
    devices: tuple[str, ...]
    extras: encoding.Extras
    options: dict[str, Any]
    folders: dict[str, str]
    """The options that have a file for each input."""
    key: str
    commands: int
    """About how many each drawing has."""
    cwd: str
    search_path: tuple[str, ...]
    run: str
    """Tells this run from all others."""
    task: str
    """fit, trace or pack."""

    @property
    def tag(self) -> str:
        """Keeps apart the files of jobs that share an output folder."""
        return "" if self.shard[1] == 1 else "-{}-of-{}".format(*self.shard)

    @property
    def state(self) -> str:
        """A folder for unfinished files. It is removed at the end of a run."""
        return os.path.join(self.output, f".strokewise{self.tag}")

    @property
    def shard_formats(self) -> list[str]:
        return [kind for kind in self.formats if kind in SHARD_FORMATS]

    def settings(self, companions: Mapping[str, str]) -> Settings:
        settings = fit_settings({**self.options, **companions})
        return replace(settings, sent_as=encoding.longest_output(self.extras, self.formats))

    def has(self, name: str) -> bool:
        """By a hash of the name, so that a new file moves no other between parts."""
        return zlib.crc32(os.fsencode(name)) % self.shard[1] == self.shard[0]

    def judged(self, record: Record) -> Record:
        """The record of a drawing, with its status."""
        goal = self.options.get("target_error")
        if goal is None or not is_missed(record.error, goal):
            return record._replace(status=OK, cause=None)
        cause = missed(goal, record.commands, record.error)
        return record._replace(status=UNREACHED, cause=cause)

    def item(self, name: str, path: str, member: Member | None) -> Item:
        """Raises OSError or ValueError if the input or one of its companions is not there."""
        if member and member.fault:
            raise ValueError(member.fault)
        companions = {option: self._companion(option, name) for option in self.folders}
        stats = [os.stat(each) for each in (path, *companions.values())]
        # Tools that restore a file's time of modification cannot restore its time of change.
        own, *others = ((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)
        settings = _digest(repr((self.key, others)).encode()) if others else self.key
        key = _digest(repr((settings, own)).encode())
        folder, file = os.path.split(path)
        source = _digest(os.fsencode(os.path.join(_real_folder(self.run, folder), file)))
        return Item(
            name, path, member, key, settings, source, member.size if member else own[0], companions
        )

    def _companion(self, option: str, name: str) -> str:
        whole = os.path.join(self.folders[option], name)
        stems = whole, os.path.splitext(whole)[0]
        for path in (*(stem + end for stem in stems for end in COMPANION_SUFFIXES[option]), whole):
            if os.path.isfile(path):
                return path
        raise ValueError(f"the folder for {option} has no file for it")


@functools.lru_cache(maxsize=64)
def _real_folder(_run: str, folder: str) -> str:
    """Kept for one run only, since a link may change between runs."""
    return os.path.realpath(folder)


def content_of(source: str | bytes) -> str:
    """A hash of a file, or of its bytes."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()[:32]
    if not os.path.isfile(source):
        raise ValueError("it is not a regular file")
    check_file_size(os.path.getsize(source), MAX_IMAGE_BYTES)
    with open(source, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def new_job(
    output: FilePath,
    formats: str | Iterable[str] | None,
    shard: tuple[int, int],
    device: str,
    extras: encoding.Extras,
    given: Mapping[str, Any],
    traces: bool = False,
) -> Job:
    """Finds what is wrong with the options now, and not once for each file."""
    options: dict[str, Any] = {**given, "progress": None}
    if options.get("sent_as") is not None:
        raise OptionError("a batch takes no sent_as: max_bytes counts the outputs that it writes")
    blend = options.get("blend", "over")

    if formats is None:
        formats = ["svg" if blend == "over" else "json"]
    names = formats.split(",") if isinstance(formats, str) else list(formats)
    for name in names or [""]:
        checks.named(OptionError, "format", checks.one_of, name, FORMATS)
    task = "trace" if traces else "pack" if PACKED in names else "fit"
    if PACKED in names and traces:
        raise OptionError("a tracing cannot be packed; leave out trace, or the format packed")
    if PACKED in names and {"jsonl", "parquet"} & {*names}:
        raise OptionError("packed cannot share a run with jsonl or parquet; run each on its own")
    plan = {"fit": _plan_fits, "trace": _plan_traces, "pack": _plan_packs}[task]
    folders, facts, commands = plan(options, output)
    if "parquet" in names:
        arrow()
    encoding.check_extras(extras, names, blend)
    encoding.check_bases(names, options.get("bases", ["path"]))
    devices = tuple(map(check_device, device.split(",") if isinstance(device, str) else [device]))
    if len({name.partition(":")[0] for name in devices}) > 1:
        raise OptionError("several devices must all be GPUs, such as cuda:0,cuda:1")
    if devices == ("auto",):  # Files are decoded on the host.
        devices = ("cpu",)
    devices = tuple(dict.fromkeys("cuda:0" if name == "cuda" else name for name in devices))
    on_gpu = devices[0] != "cpu"
    if on_gpu and task != "fit":
        lacking = cuda.PATHS if traces else cuda.SOFT
        raise OptionError(f"device {device!r} has no kernels for {lacking}; use auto or cpu")
    settings = sorted(set(names)), extras, sorted(folders), on_gpu
    return Job(
        os.path.abspath(output),
        tuple(dict.fromkeys(names)),
        _checked_shard(shard),
        devices,
        extras,
        options,
        folders,
        _digest(repr((__version__, settings, facts)).encode()),
        commands,
        os.getcwd(),
        tuple(sys.path),
        os.urandom(8).hex(),
        task,
    )


def _take_folders(options: dict[str, Any], output: FilePath) -> dict[str, str]:
    """It also changes the weights into a form that can be sent."""
    folders = {
        name: os.path.abspath(options.pop(name))
        for name in COMPANION_SUFFIXES
        if isinstance(options.get(name), str | os.PathLike) and os.path.isdir(options[name])
    }
    for name, folder in folders.items():
        if os.path.realpath(folder) == os.path.realpath(output):
            raise OptionError(f"the outputs would replace the files for {name}; use another folder")
    if options.get("weights") is not None and hasattr(options["weights"], "read"):
        options["weights"] = snapshot(options["weights"])[0]
    return folders


def _plan_fits(options: dict[str, Any], output: FilePath) -> _Plan:
    """It also changes the options into a form that can be sent."""
    folders = _take_folders(options, output)
    checked = check_options(options, FIT_OPTIONS)
    if any(isinstance(basis, Basis) for basis in checked["bases"]):
        raise OptionError("a batch runs in other processes, so name a basis as module:function")
    fit = resolve(checked)
    options["bases"] = checked["bases"]
    if fit.start is not None:
        options["start"] = fit.start
    return _Plan(folders, _facts(checked, fit), fit.likely_count)


def _plan_traces(options: dict[str, Any], _output: FilePath) -> _Plan:
    return _Plan({}, replace(trace_settings(options), timeout=None), TRACE_COMMANDS)


def _plan_packs(options: dict[str, Any], output: FilePath) -> _Plan:
    folders = _take_folders(options, output)
    settings = pack_settings(options | dict.fromkeys(folders))
    facts = replace(settings, timeout=None, weights=None), _weights_facts(settings.weights)
    return _Plan(folders, facts, PACKED_BYTE_COMMANDS * settings.max_bytes)


def _checked_shard(shard: Any) -> tuple[int, int]:
    try:
        index, count = shard
        count = checks.whole(count, 1, 10**6)
        return checks.whole(index, 0, count) % count, count  # Schedulers count from 0 or from 1.
    except (TypeError, ValueError):
        raise OptionError(f"shard must be i of n, with i from 0 to n, not {shard!r}") from None


def _facts(options: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """The options, with the contents of whatever they name in place of the names."""
    facts = {**options, "count": settings.count, "timeout": None}
    facts["bases"] = list(map(_basis_facts, options["bases"]))
    if settings.start is not None:
        facts["start"] = to_json(settings.start)
    if isinstance(settings.weights, Weights):
        facts["weights"] = _weights_facts(settings.weights)
    return facts


def _weights_facts(weights: AnyWeights | None) -> object:
    if isinstance(weights, Weights):
        return weights.image.size, _digest(np.asarray(weights.image).tobytes())
    return weights is not None


def _basis_facts(name: str) -> list[Any]:
    basis, controller = choose(name)
    facts: list[Any] = [basis.name, controller and json.dumps(controller.bundle.description)]
    if isinstance(basis, Basis):
        module = sys.modules.get(name.partition(":")[0]) if basis.function else None
        source = getattr(module, "__file__", None) or name
        content = os.path.isfile(source) and _digest(Path(source).read_bytes())
        facts += [content, basis.grid.describe()]
    return facts


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=10).hexdigest()
