"""``--max-minutes``: how many updates fit the time, estimated before a run and corrected as it goes."""

import math
from collections import deque
from time import monotonic

import numpy as np

from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.evaluation import split_sources
from nmt_curriculum.hardware import ranks
from nmt_curriculum.options import SearchOptions, Setup, TrainOptions
from nmt_curriculum.training.start import start_environment
from nmt_curriculum.training.validation import scored_splits
from nmt_curriculum.translation import translate_ids

TRIAL_UPDATES, TRIAL_SHARE = 20, 0.02  # the first estimate takes at most so many updates, and this share of the time
TRAINING_SHARE = 0.8  # it leaves the rest for starting, validating and the final translations
SPEED_WINDOW = 0.15  # the share of the time over which speed is measured; it spans a validation
DECODING_TRIALS = (0.5, 0.85)  # the progress at which a sample is translated, to time the final translations
DECODING_GUESS, DECODING_MOST = 0.08, 0.5  # the share of the time that is kept for them: before that, and at most
SAMPLE_SHARE, SMALLEST_SAMPLE = 0.1, 16


def _on_first_rank(value: float) -> float:
    return float(ranks.from_first_rank(np.array([value]))[0])


class Clock:
    """The wall time of a run, over all the commands that have worked on it."""

    def __init__(self, started: float | None = None) -> None:
        self._started = monotonic() if started is None else started
        self.earlier = 0.0

    def seconds(self) -> float:
        return self.earlier + monotonic() - self._started


def updates_that_fit(options: TrainOptions, setup: Setup, minutes: float) -> int:
    """From a few updates of a learner that is then thrown away. The warm-up and the intervals follow this number."""
    env, _ = start_environment(options, setup)
    env.begin(env.mixture)
    clock, times = Clock(), [0.0]
    while len(times) < 3 or (len(times) <= TRIAL_UPDATES and times[-1] < TRIAL_SHARE * 60 * minutes):
        env.update()
        env.losses()  # waits for the device
        times.append(_on_first_rank(clock.seconds()))
    # The first update also allocates memory and chooses kernels.
    return max(1, int(TRAINING_SHARE * 60 * minutes / max(1e-6, np.median(np.diff(times)[1:]))))


class Deadline:
    """Keeps the environment's budget at what the remaining time allows. All ranks go by the first one's clock."""

    def __init__(self, env: CurriculumEnv, clock: Clock, minutes: float, most_updates: int | None) -> None:
        self._env, self._clock, self._limit = env, clock, 60 * minutes
        self.most_updates = most_updates or math.inf
        self._marks: deque[tuple[int, float]] = deque()  # updates, and the time less that of the decoding trials
        self._trials, self._in_trials = list(DECODING_TRIALS), 0.0
        self._decoding = DECODING_GUESS * self._limit
        self._next_plan = 0

    def _time_decoding(self) -> None:
        env, began = self._env, self._clock.seconds()
        sources = sorted((ids for name in scored_splits(env) for ids in split_sources(env.corpus, name)), key=len)
        size = min(len(sources), max(SMALLEST_SAMPLE, round(SAMPLE_SHARE * len(sources))))
        sample = [sources[int((number + 0.5) * len(sources) / size)] for number in range(size)]
        mine = sample[ranks.rank() :: ranks.world_size()]
        translate_ids(env.learner, mine, SearchOptions(), env.setup.batches.max_source_positions)
        spent = self._clock.seconds() - began
        self._in_trials += spent
        self._decoding = min(DECODING_MOST * self._limit, spent * len(sources) / size)

    def replan(self, closing: float) -> None:
        """Call this before each update. ``closing`` is the time that the last validation and saving took."""
        env, updates = self._env, self._env.tally.updates
        if self._trials and self._marks and env.progress >= self._trials[0]:
            self._trials = [progress for progress in self._trials if progress > env.progress]
            self._time_decoding()
        elif updates < self._next_plan:
            return
        now = self._clock.seconds()
        self._marks.append((updates, now - self._in_trials))
        while len(self._marks) > 2 and self._marks[-1][1] - self._marks[1][1] > SPEED_WINDOW * self._limit:
            self._marks.popleft()
        count, spent = np.subtract(self._marks[-1], self._marks[0])
        left = self._limit - now - self._decoding - closing
        if not count:  # this command has not trained yet
            count, spent = (updates, self._clock.earlier) if self._clock.earlier else (env.budget - updates, left)
        fitting = left * count / max(spent, 1e-6)
        env.replan(int(min(self.most_updates, updates + max(1, _on_first_rank(fitting)))))
        self._next_plan = updates + max(2, (env.budget - updates) // 20)
