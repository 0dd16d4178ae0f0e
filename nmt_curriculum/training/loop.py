"""The one loop through which every policy drives the environment, with its validation, saving and log."""

import dataclasses
import json
import logging
import time
from pathlib import Path
from typing import Any

import numpy as np

from agents.policy import Policy
from nmt_curriculum.environment.decisions import begin_decision, end_decision
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.files.checkpoint import BY_EPOCH, BY_UPDATE, numbered, save_checkpoint
from nmt_curriculum.learners.protocol import DivergedError
from nmt_curriculum.options import RestoreOptions
from nmt_curriculum.runs import rundir
from nmt_curriculum.training.directory import BY_SCORE
from nmt_curriculum.training.progress import Progress
from nmt_curriculum.training.standing import Standing
from nmt_curriculum.training.timing import Clock, Deadline
from nmt_curriculum.training.validation import metric_value, validate

logger = logging.getLogger(__name__)

STOP_CHECK_INTERVAL = 10  # updates between the ranks' agreements on whether a signal came


def _multiple(count: int, interval: int) -> bool:
    return interval > 0 and count % interval == 0


class Run:
    def __init__(
        self, env: CurriculumEnv, policy: Policy, directory: Path, config: dict[str, Any], clock: Clock
    ) -> None:
        self.env, self.policy, self.directory, self.config, self.clock = env, policy, directory, config, clock
        self.standing = Standing(metric=env.setup.validation.best_checkpoint_metric)
        minutes = config["setup"]["max_minutes"]
        self.deadline = Deadline(env, clock, minutes, config["setup"]["max_update"]) if minutes else None
        self.stop_requested = False
        self.writes = ranks.rank() == 0
        self._progress: Progress | None = None
        self._counted_until = time.perf_counter()
        self._closing_seconds = 0.0

    def restore(self, state: dict[str, Any], resets: RestoreOptions) -> None:
        env, metric, stored = self.env, self.standing.metric, state["environment"]
        self.standing = standing = Standing(**state["standing"])
        env.learner.load_weights(state["weights"])
        if resets.reset_lr_scheduler:
            stored["learner"].pop("schedule", None)
        if resets.reset_dataloader:
            env.learner.load_state_dict(stored["learner"])
            env.tally.updates, standing.record, standing.saved_epochs = stored["tally"]["updates"], {}, 0
        else:
            env.load_state_dict(stored)
            self.policy.load_state_dict(state["policy"])
        if standing.metric != metric:
            logger.info("From here on, the best model is chosen anew by %s, not by %s.", metric, standing.metric)
        if standing.metric != metric or resets.reset_meters:
            standing.metric = metric
            standing.forget_best()
        if resets.reset_meters:
            standing.seconds = standing.wall_seconds = 0.0
        self.clock.earlier = standing.wall_seconds

    @property
    def ended_by(self) -> str:
        """The option that has ended training; empty while it goes on."""
        env, budget = self.env, self.env.setup.budget
        if env.progress >= 1:
            return "max_minutes" if self.deadline and env.budget < self.deadline.most_updates else "max_update"
        if 0 < budget.patience <= self.standing.stale_validations:
            return "patience"
        return "stop_min_lr" if self.standing.epoch_lr <= budget.stop_min_lr else ""

    def go(self) -> None:
        """Train until the run has ended, or until it has saved itself after ``stop_requested`` was set."""
        env = self.env
        if self.writes:
            # Decisions made after the last checkpoint are about to be made again.
            kept = [record for record in rundir.read_log(self.directory) if record["update"] <= env.tally.updates]
            rundir.write_log(self.directory, kept)
            self._progress = Progress(env, self.directory)
        self._counted_until = time.perf_counter()
        try:
            if env.setup.finetune_from_model and not env.tally.updates and self.standing.validated_at is None:
                names = self._validate()  # the model as it came may stay the best
                self.standing.before_training = dict(self.standing.validations[-1])
                self.save(names)
            while not self.ended_by:
                self._update()
                if self._should_stop():
                    self.save([])
                    return
            if self.standing.validated_at != env.tally.updates:  # a lower limit ended a run that had been stopped
                self._close(True, [])
        finally:
            if self._progress:
                self._progress.close()

    def _should_stop(self) -> bool:
        if not ranks.joined():
            return self.stop_requested
        due = self.env.tally.updates % STOP_CHECK_INTERVAL == 0
        return due and bool(ranks.add_up_array(np.array([float(self.stop_requested)]))[0])

    def _update(self) -> None:
        env, options, standing = self.env, self.env.setup.output, self.standing
        if self.deadline:
            self.deadline.replan(self._closing_seconds)
        if not standing.record:
            self._begin_decision()
        env.update()
        if self._progress:
            self._progress.updated()
        updates, epochs = env.tally.updates, sum(env.tally.sentences) // len(env.corpus.order)
        names, due = [], _multiple(updates, options.validate_interval_updates)
        if _multiple(updates, options.save_interval_updates):
            names.append(f"checkpoint_{epochs + 1}_{updates}.pt")
        if epochs > standing.saved_epochs:
            standing.saved_epochs, standing.epoch_lr = epochs, env.learner.learning_rate()
            due = due or _multiple(epochs, options.validate_interval)
            interval = 0 if options.no_epoch_checkpoints else options.save_interval or bool(options.keep_last_epochs)
            if _multiple(epochs, interval):
                names.append(f"checkpoint{epochs}.pt")
        self._close(due or bool(names or self.ended_by), names)

    def _close(self, due: bool, names: list[str]) -> None:
        """What follows an update: the end of a decision, and if they are ``due``, validation and saving."""
        env, began = self.env, self.clock.seconds()
        if due and (self.ended_by or env.tally.updates >= env.setup.validation.validate_after_updates):
            names = names + self._validate()
        if self.standing.record and (env.tally.updates >= env.decision_end or self.ended_by):
            self._end_decision()
        if due:
            self.save(names)
            self._closing_seconds = self.clock.seconds() - began

    def _begin_decision(self) -> None:
        standing = self.standing
        standing.record, standing.start = begin_decision(self.env, self.policy, standing.decisions)
        self.env.augmenter.follow(standing.record.get("modifiers"))

    def _end_decision(self) -> None:
        env, standing = self.env, self.standing
        record = standing.record | end_decision(env, self.policy, standing.start)
        record.update(seconds=self._seconds(), lr=env.learner.learning_rate())
        *earlier, last = standing.validations or [{}]
        record.update(last)
        if earlier:
            record["earlier_validations"] = earlier
        if self.ended_by:
            record["ended_by"] = self.ended_by
        standing.decisions, standing.record, standing.validations = standing.decisions + 1, {}, []
        if self._progress:
            with (self.directory / rundir.LOG).open("a", encoding="utf-8", newline="\n") as log:
                log.write(json.dumps(record) + "\n")
            self._progress.decided(record)

    def _validate(self) -> list[str]:
        """Returns the names under which the model has earned to be saved."""
        env, standing, updates = self.env, self.standing, self.env.tally.updates
        measures = validate(env)
        standing.validations.append({**measures, "valid_update": updates, "valid_seconds": self._seconds()})
        # Ranks on unlike hardware must not disagree on when patience ends.
        value = float(ranks.from_first_rank(np.array([metric_value(standing.metric, measures)]))[0])
        is_best = standing.judge(value, measures["valid_nll"], updates, env.progress > self.policy.last_stage)
        name, count = (
            f"checkpoint.best_{standing.metric}_{value:.3f}_{updates}.pt",
            env.setup.output.keep_best_checkpoints,
        )
        if self._progress:
            self._progress.validated(measures, standing)
        return [rundir.BEST] * is_best + [name] * (count > 0 and standing.keep(name, value, count))

    def _seconds(self) -> float:
        earlier, self._counted_until = self._counted_until, time.perf_counter()
        self.standing.seconds += self._counted_until - earlier
        return self.standing.seconds

    def save(self, names: list[str]) -> None:
        """The last checkpoint is written last: a kill before it replays these updates and writes the others again."""
        env = self.env
        self._seconds()
        self.standing.wall_seconds = self.clock.seconds()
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
            "config": self.config,
            "environment": environment,
            "policy": self.policy.state_dict(),
            "standing": dataclasses.asdict(self.standing),
        }
        for name in [*names, rundir.LAST]:
            save_checkpoint(self.directory / name, {**model, **rest})
        self._remove_old_checkpoints()

    def _remove_old_checkpoints(self) -> None:
        options, old = self.env.setup.output, []
        for pattern, keep in ((BY_UPDATE, options.keep_interval_updates), (BY_EPOCH, options.keep_last_epochs)):
            old += numbered(self.directory, pattern)[:-keep] if keep > 0 else []
        if options.keep_best_checkpoints > 0 and self.standing.kept:
            scored = (
                path for path in numbered(self.directory, BY_SCORE) if f"best_{self.standing.metric}_" in path.name
            )
            old += [path for path in scored if path.name not in self.standing.kept]
        for path in old:
            path.unlink()
