"""What a batch has done."""

from typing import NamedTuple


class BatchSummary(NamedTuple):
    total: int
    fitted: int
    skipped: int
    """Those that an earlier run had finished."""
    failed: int
    report: str
    """The path of the report, which has a row for each input."""
    unreached: int = 0
    """Of those fitted and skipped, the ones that fall short of `target_error`."""
