"""Who each command is, and how it comes and goes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strokewise.commands.table import Rows

# The share of its alpha that a command has at each stage of its life, a frame each. It stays at
# SETTLED until it is sent off. Those that go are the least useful, so they are faint already.
PRESENCES = np.array([0.4, 0.75, 1, 1, 1, 0.45, 0])
NEW, SETTLED, SENT_OFF, GONE = 0, 3, 4, 6


class Cast(NamedTuple):
    ids: NDArray[np.int64]
    stages: NDArray[np.int64]
    next_id: int

    @classmethod
    def empty(cls, next_id: int) -> "Cast":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), next_id)

    @property
    def are_arriving(self) -> NDArray[np.bool_]:
        return self.stages < SETTLED

    @property
    def are_leaving(self) -> NDArray[np.bool_]:
        return self.stages > SETTLED

    @property
    def presences(self) -> NDArray[np.float64]:
        return PRESENCES[self.stages]

    def take(self, rows: Rows) -> "Cast":
        return Cast(self.ids[rows], self.stages[rows], self.next_id)

    def with_more(self, count: int, stage: int = NEW) -> "Cast":
        ids = np.r_[self.ids, self.next_id : self.next_id + count].astype(np.int64)
        return Cast(ids, np.r_[self.stages, np.full(count, stage)], self.next_id + count)

    def renewed(self, rows: NDArray[np.bool_]) -> "Cast":
        """With new ids for those, in their places."""
        ids = np.where(rows, self.next_id + rows.cumsum() - 1, self.ids)
        return Cast(ids, self.stages, self.next_id + int(rows.sum()))

    def a_frame_on(self) -> "Cast":
        return self._replace(stages=self.stages + (self.stages != SETTLED))

    def sending_off(self, rows: Rows) -> "Cast":
        stages = self.stages.copy()
        stages[rows] = SENT_OFF
        return self._replace(stages=stages)
