"""What each effort spends its time on. The figures were tuned on the training images."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    passes: int
    windows_per_command: float
    placing_trials: int
    """Scores spent on polishing each shape before it is painted."""
    placing_pixels: int
    """Pixels for each command while shapes are placed."""
    work_pixels: int
    """Pixels for each command in the last sweeps, where `size` is "auto"."""
    sweep_trials: int
    """Scores spent on polishing each shape in each sweep of the refit."""
    sweeps: int
    exchanges: int = 0
    """Rounds in which new shapes take the places of the least useful."""
    annealed_sweeps: int = 0
    """Sweeps before each exchange in which shapes may also move for the worse."""
    temperature: float = 0
    """How much worse at first, as a share of the error that is left for each command."""


EFFORTS = {
    "oneshot": Effort(8, 1.0, 0, 110, 110, 0, 1),
    "fast": Effort(6, 0.6, 56, 110, 110, 0, 1),
    "normal": Effort(12, 1.5, 60, 200, 450, 36, 2, 2, 0, 0.0),
    "best": Effort(16, 2.0, 60, 450, 1000, 36, 4, 50, 3, 0.06),
}
