"""What earlier runs wrote in an output folder, and for which input.

An output is replaced only if a record has its very bytes, and is of an input with the same full
path or the same content. So records outlive their run's report, for as long as their outputs do.
"""

import contextlib
import functools
import glob
import os
import re
from collections.abc import Mapping
from typing import IO, NamedTuple

from strokewise.batch.archives import Archives, Member
from strokewise.batch.index import Index
from strokewise.batch.job import Item, Job, content_of
from strokewise.batch.lines import LEFTOVERS, ORPHANS, Shards
from strokewise.batch.outputs import Receipt, kept, move_into_place, receipt_at
from strokewise.batch.records import FAILED, Record, Result
from strokewise.batch.shard_kinds import SHARD_FORMATS, parse_shard_name
from strokewise.support.errors import BatchError, reason

EARLIER = "earlier-records"
PART = re.compile(r"-\d+-of-(\d+)")


class Row(NamedTuple):
    """One input, between looking it up and recording it."""

    work: Item | Result
    earlier: list[Record]
    changed_shards: Mapping[str, str | None] = {}
    """The formats whose line stays in a shard that the user has changed, with any failure."""


class _Claim(NamedTuple):
    record: Record
    name: str  # A format, or a shard.
    receipt: Receipt


def _claims(records: list[Record], kind: str) -> list[_Claim]:
    return [
        _Claim(record, name, receipt)
        for record in records
        for name, receipt in record.outputs.items()
        if _kind(name, receipt) == kind
    ]


def _kind(name: str, receipt: Receipt) -> str:
    shard = parse_shard_name(name) if len(receipt) == 3 else None
    return shard.kind if shard else name


class Ledger:
    def __init__(self, job: Job, index: Index) -> None:
        self._job, self._index, self._archives = job, index, Archives()
        self.report = os.path.join(job.output, f"report{job.tag}.jsonl")
        self._earlier_path = os.path.join(job.output, f"{EARLIER}{job.tag}.jsonl")
        for name in glob.glob("*.tmp", root_dir=job.state):
            os.remove(os.path.join(job.state, name))
        self._read_records()
        journals = glob.glob("journal-*", root_dir=job.state)
        number = int(max(journals)[-6:]) + 1 if journals else 0
        self._shards = Shards(job, number, index) if job.shard_formats else None
        if not self._shards and glob.glob(LEFTOVERS, root_dir=job.state):
            Shards(job, number, index).keep_leftovers()
        self._journal = self._create(f"journal-{number:06}")
        self._earlier = self._create("earlier.tmp")

    def _create(self, name: str) -> IO[str]:
        return open(os.path.join(self._job.state, name), "w", encoding="ascii")

    def _read_records(self) -> None:
        """Oldest first. A part of another split of the inputs may have had some of ours."""
        job = self._job
        for pattern in (f"{EARLIER}*.jsonl", "report*.jsonl", ".strokewise*/[cj]*-*"):
            for name in sorted(glob.glob(pattern, root_dir=job.output)):
                part = PART.search(name.partition(os.sep)[0])
                ours = (part[0] if part else "") == job.tag
                path = os.path.join(job.output, name)
                if ours or not part or int(part[1]) != job.shard[1]:
                    try:
                        whole = self._index.add_records(path, ours, job.has)
                    except (FileNotFoundError, IsADirectoryError):  # That run has just ended.
                        continue
                    is_replaced = path in (self.report, self._earlier_path)
                    if is_replaced and not whole and os.path.getsize(path):
                        raise BatchError(f"{path!r} is in the way, and is not ours to replace")

    def look_up(self, name: str, path: str, member: Member | None) -> Row:
        found = self._index.take_records(name)
        records, earlier = [each for each, _ in found], [each for each, ours in found if ours]
        try:
            item = self._job.item(name, path, member)
            return self._plan(item, records, earlier) if records else Row(item, earlier)
        except (OSError, ValueError) as error:
            cause = f"cannot read the image: {reason(error)}"
            return Row((Record.failure(name, cause), None), earlier)

    def _plan(self, item: Item, records: list[Record], earlier: list[Record]) -> Row:
        @functools.cache
        def content() -> str:
            return content_of(
                self._archives.read(item.path, item.member) if item.member else item.path
            )

        def is_same_input(claim: _Claim) -> bool:
            # Version 1 named no folder.
            return claim.record.source in (None, item.source) or claim.record.content == content()

        def is_current(claim: _Claim) -> bool:
            record = claim.record
            if record.settings != item.settings:
                return False
            is_untouched = (record.source, record.key) == (item.source, item.key)
            return is_untouched or record.content == content()

        current: dict[str, _Claim] = {}
        ours: dict[str, list[Receipt]] = {}
        changed, changed_shards = [], dict[str, str | None]()
        for kind in self._job.formats:
            claims = _claims(records, kind)
            name, intact = self._intact(item, kind, claims)
            if name is None or not claims:
                continue
            if not any(map(is_same_input, intact or claims)):
                place = (
                    f"a line in {ORPHANS}/ or in a shard" if kind in SHARD_FORMATS else repr(name)
                )
                cause = f"{place} is of another input of this name; use another output folder"
                return Row((Record.failure(item.name, cause), None), earlier)
            ours[kind] = [claim.receipt for claim in filter(is_same_input, intact or claims)]
            if claim := next(filter(is_current, intact), None):
                current[kind] = claim
            if kind in SHARD_FORMATS and self._shards and name in self._shards.changed:
                changed_shards[kind] = None if kind in current else kept(name, True)
                if kind not in current:
                    changed.append(name)
            elif not intact:
                changed.append(name)

        if len(current) + len(changed) < len(self._job.formats):
            return Row(item._replace(ours=ours), earlier, changed_shards)
        line, record = None, Record.failure(item.name, "")
        if current:
            record = self._job.judged(next(iter(current.values())).record)._replace(
                key=item.key,
                source=item.source,
                outputs={claim.name: claim.receipt for claim in current.values()},
            )
        lines = [current[k] for k in SHARD_FORMATS if k in current and k not in changed_shards]
        if lines and self._shards:
            line = self._shards.earlier_line(lines[0].receipt)
            if line is None:
                return Row(item._replace(ours=ours), earlier, changed_shards)
        if changed:
            record = record._replace(status=FAILED, cause=kept(changed[0], True))
        return Row((record, line), earlier, changed_shards)

    def _intact(
        self, item: Item, kind: str, claims: list[_Claim]
    ) -> tuple[str | None, list[_Claim]]:
        """The name of the file that is there, if one is, and the claims that have its bytes."""
        if kind not in SHARD_FORMATS:
            path = os.path.join(self._job.output, f"{item.name}.{kind}")
            found = receipt_at(path, [claim.receipt for claim in claims])
            intact = [claim for claim in claims if claim.receipt == found]
            return os.path.basename(path) if found else None, intact
        assert self._shards
        intact = [claim for claim in claims if self._shards.has_line(claim.receipt)]
        if claims and claims[0].name in self._shards.changed:
            return claims[0].name, intact
        return intact[0].name if intact else None, intact

    def record(self, row: Row, result: Result) -> Record:
        record, line = result
        if line is not None and self._shards:
            for kind in self._job.shard_formats:
                if kind not in row.changed_shards:
                    others = {n: r for n, r in record.outputs.items() if _kind(n, r) != kind}
                    record = record._replace(outputs=others | self._shards.add(line, kind))
                elif cause := row.changed_shards[kind]:
                    record = record._replace(status=FAILED, cause=cause)
        self._journal.write(record.to_line())
        replaced = {_kind(*output) for output in record.outputs.items()}
        for earlier in reversed(row.earlier):
            self._keep(earlier, replaced)
        return record

    def _keep(self, record: Record, replaced: set[str]) -> None:
        def is_there(name: str, receipt: Receipt) -> bool:
            if len(receipt) == 2:
                return os.path.lexists(os.path.join(self._job.output, f"{record.input}.{name}"))
            if not self._shards or _kind(name, receipt) not in self._job.formats:
                return True
            return name in self._shards.changed or self._shards.has_line(receipt)

        outputs = {
            name: receipt
            for name, receipt in record.outputs.items()
            if _kind(name, receipt) not in replaced and is_there(name, receipt)
        }
        if outputs:
            self._earlier.write(record._replace(outputs=outputs).to_line())

    def save(self) -> None:
        if self._shards:
            self._shards.flush()
        self._journal.flush()
        if self._shards:
            self._shards.publish()

    def finish(self) -> None:
        self.save()
        for record in self._index.records_left():
            self._keep(record, set())
        for file in (self._earlier, self._journal):
            file.flush()
            os.fsync(file.fileno())
        if self._shards:
            self._shards.finish()
        has_earlier = self._earlier.tell() > 0
        self.close()
        if has_earlier:
            move_into_place(self._earlier.name, self._earlier_path)
        elif os.path.exists(self._earlier_path):
            os.remove(self._earlier_path)
        move_into_place(self._journal.name, self.report)

    def close(self) -> None:
        self._archives.close()
        if self._shards:
            self._shards.close()
        for file in (self._earlier, self._journal):
            with contextlib.suppress(OSError):  # Only after a failure, which is being raised.
                file.close()
