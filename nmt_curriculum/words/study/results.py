"""What a search found: its trials, the orders that it chose on dev data, and their test scores."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from data_prep.runtime.records import RecordFormat

RECORD = RecordFormat(remedy="Delete it, and it is rebuilt from the trials.")
SHUFFLES = "shuffles"
MEDIAN_SHUFFLE, BEST_SHUFFLE = "shuffled, median", "shuffled, best"


@dataclass(frozen=True)
class Trial:
    """``group`` is a feature group, or ``SHUFFLES``. A trial that failed has an ``error`` and no score."""

    task: str
    group: str
    number: int
    weights: dict[str, float]
    dev: float | None
    error: str | None = None
    repeat: bool = False


@dataclass
class Results:
    """``test[mode][task][order]`` has a score for each seed, or None where that run failed."""

    tasks: list[str]
    groups: list[str]
    seeds: list[int]
    paragraphs: int
    tokens: int
    left_out: dict[str, str]
    trials: list[Trial] = field(default_factory=list)
    test: dict[str, dict[str, dict[str, list[float | None]]]] = field(default_factory=dict)

    def ranked(self, task: str, *groups: str) -> list[Trial]:
        """The scored trials, best on dev first. The earlier trial wins a tie."""
        scored = [t for t in self.trials if t.task == task and t.group in groups and t.dev is not None]
        return sorted(scored, key=lambda trial: (-(trial.dev or 0.0), trial.number, trial.group))

    def best(self, task: str) -> Trial | None:
        """The task's best weights on dev, over all groups."""
        return next(iter(self.ranked(task, *self.groups)), None)

    def save(self, path: Path) -> None:
        RECORD.write(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Results":
        return RECORD.build(path, lambda trials, **rest: cls(trials=[Trial(**trial) for trial in trials], **rest))
