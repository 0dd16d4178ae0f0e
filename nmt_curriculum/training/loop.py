"""The one loop through which every policy drives the environment, with its validation, saving and log."""

import dataclasses
import json
import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from agents.policy import Policy
from data_prep.runtime.atomic import write_text
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.files.checkpoint import BY_EPOCH, BY_UPDATE, numbered, save_checkpoint
from nmt_curriculum.learners.protocol import DivergedError
from nmt_curriculum.runs import rundir
from nmt_curriculum.training.progress import Progress

STOP_CHECK_INTERVAL = 10  # updates between the ranks' agreements on whether a signal came


@dataclass
class Standing:
    """Where a run stands, beside the environment and the policy."""

    decisions: int = 0
    seconds: float = 0.0
    best_nll: float = math.inf
    best_update: int = 0
    stale_validations: int = 0
    saved_epochs: int = 0
    record: dict[str, Any] = field(default_factory=dict)  # of the decision under way; empty between decisions
    start: dict[str, Any] = field(default_factory=dict)  # the totals when it began


class Run:
    def __init__(self, env: CurriculumEnv, policy: Policy, directory: Path) -> None:
        self.env, self.policy, self.directory = env, policy, directory
        self.standing = Standing()
        self.stop_requested = False
        self.writes = ranks.rank() == 0
        self._progress: Progress | None = None
        self._clock = time.perf_counter()

    def restore(self, state: dict[str, Any]) -> None:
        self.env.learner.load_weights(state["weights"])
        self.env.load_state_dict(state["environment"])
        self.policy.load_state_dict(state["policy"])
        self.standing = Standing(**state["standing"])

    @property
    def finished(self) -> bool:
        return self.env.progress >= 1 or 0 < self.env.setup.budget.patience <= self.standing.stale_validations

    def go(self) -> None:
        """Train until the run is finished, or until it has saved itself after ``stop_requested`` was set."""
        if self.writes:
            # Decisions made after the last checkpoint are about to be made again.
            kept = rundir.read_log(self.directory)[: self.standing.decisions]
            write_text(self.directory / rundir.LOG, "".join(json.dumps(record) + "\n" for record in kept))
            self._progress = Progress(self.env, self.directory)
        self._clock = time.perf_counter()
        try:
            while not self.finished:
                self._update()
                if self._should_stop():
                    self._save([])
                    return
        finally:
            if self._progress:
                self._progress.close()

    def _should_stop(self) -> bool:
        if not ranks.joined():
            return self.stop_requested
        due = self.env.tally.updates % STOP_CHECK_INTERVAL == 0
        return due and bool(ranks.add_up_array(np.array([float(self.stop_requested)]))[0])

    def _update(self) -> None:
        env, options = self.env, self.env.setup.output
        if not self.standing.record:
            self._begin_decision()
        env.update()
        if self._progress:
            self._progress.updated()
        updates, epochs = env.tally.updates, sum(env.tally.sentences) // int(env.bins.edges[-1])
        names = []
        if options.save_interval_updates and updates % options.save_interval_updates == 0:
            names.append(f"checkpoint_{epochs + 1}_{updates}.pt")
        if options.keep_last_epochs and not options.no_epoch_checkpoints and epochs > self.standing.saved_epochs:
            names.append(f"checkpoint{epochs}.pt")
        self.standing.saved_epochs = epochs
        due = bool(names) or updates % options.validate_interval_updates == 0 or env.progress >= 1
        if due and self._validate():
            names.append(rundir.BEST)
        if updates >= env.decision_end or self.finished:
            self._end_decision()
        if due:
            self._save(names)

    def _totals(self) -> dict[str, Any]:
        tally = self.env.tally
        return {"sentences": tally.sentences, "tokens": tally.target_tokens, "nll": float(self.env.losses()[1])}

    def _begin_decision(self) -> None:
        env = self.env
        if self.policy.wants_reward and env.tally.likelihood is None:
            env.reward()
        choice = self.policy.choose(env)
        env.begin(choice.mixture)
        intervals = zip(
            env.mixture.starts.tolist(), env.mixture.stops.tolist(), env.mixture.weights.tolist(), strict=True
        )
        self.standing.start = self._totals()
        self.standing.record = {
            "decision": self.standing.decisions,
            "requested": env.mixture.shares(env.bins.edges).tolist(),
            "intervals": [list(interval) for interval in intervals],
            **choice.notes,
        }

    def _end_decision(self) -> None:
        env, standing, now = self.env, self.standing, self._totals()
        record, start = standing.record, standing.start
        if self.policy.wants_reward:
            record["reward"] = env.reward()
            self.policy.learn(record["reward"], env)
        sentences = np.subtract(now["sentences"], start["sentences"])
        record.update(
            update=env.tally.updates,
            seconds=self._seconds(),
            target_tokens=now["tokens"],
            sentences=sentences.tolist(),
            realised=(sentences / sentences.sum()).tolist(),
            epochs=env.epochs.tolist(),
            loss=(now["nll"] - start["nll"]) / (now["tokens"] - start["tokens"]),
            lr=env.learner.learning_rate(),
        )
        standing.decisions, standing.record = standing.decisions + 1, {}
        if self._progress:
            with (self.directory / rundir.LOG).open("a", encoding="utf-8", newline="\n") as log:
                log.write(json.dumps(record) + "\n")
            self._progress.decided(record)

    def _validate(self) -> bool:
        """Whether this is the best model so far. As in fairseq, a tie counts."""
        standing, nll = self.standing, self.env.signals.valid_nll()
        standing.record.update(valid_nll=nll, valid_update=self.env.tally.updates, valid_seconds=self._seconds())
        in_last_stage = self.env.progress > self.policy.last_stage
        standing.stale_validations = standing.stale_validations + 1 if nll >= standing.best_nll and in_last_stage else 0
        if nll <= standing.best_nll:
            standing.best_nll, standing.best_update = nll, self.env.tally.updates
        if self._progress:
            self._progress.validated(nll, standing.best_nll)
        return standing.best_update == self.env.tally.updates

    def _seconds(self) -> float:
        earlier, self._clock = self._clock, time.perf_counter()
        self.standing.seconds += self._clock - earlier
        return self.standing.seconds

    def _save(self, names: list[str]) -> None:
        """The last checkpoint is written last: a kill before it replays these updates and writes the others again."""
        env, options = self.env, self.env.setup.output
        self._seconds()
        environment = env.state_dict()
        if not self.writes:
            return
        model: dict[str, Any] = {
            "setup": env.setup.flat(),
            "codec": env.corpus.codec.state_dict(),
            "languages": [env.corpus.source_lang, env.corpus.target_lang],
            "weights": env.learner.weights(),
        }
        if not all(weight.isfinite().all() for weight in model["weights"].values()):
            raise DivergedError
        rest = {
            "environment": environment,
            "policy": self.policy.state_dict(),
            "standing": dataclasses.asdict(self.standing),
        }
        for name in [*names, rundir.LAST]:
            save_checkpoint(self.directory / name, {**model, **rest})
        for pattern, keep in ((BY_UPDATE, options.keep_interval_updates), (BY_EPOCH, options.keep_last_epochs)):
            for old in numbered(self.directory, pattern)[:-keep] if keep > 0 else []:
                old.unlink()
