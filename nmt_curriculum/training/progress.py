"""Shows a run as it goes: a progress bar or fairseq's log lines, TensorBoard and Weights & Biases."""

import json
import logging
import math
import os
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tqdm import tqdm

from data_prep.errors import InputError
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.options import OutputOptions
from nmt_curriculum.options.validation import SCORES
from nmt_curriculum.training.standing import Standing

logger = logging.getLogger(__name__)

TRAINING = "train_inner"  # fairseq's name for the lines between validations


def check_trackers(options: OutputOptions) -> None:
    if options.wandb_project and not find_spec("wandb"):
        raise InputError('--wandb-project needs the wandb extra: pip install ".[wandb]"')


def _start_wandb(env: CurriculumEnv, run: Path) -> Any:
    """As in fairseq, each command is a run of its own there, named after the directory."""
    import wandb

    name = os.environ.get("WANDB_NAME", run.resolve().name)
    try:
        return wandb.init(project=env.setup.output.wandb_project, name=name, dir=run, config=env.setup.flat())
    except wandb.Error as error:
        raise InputError(f"--wandb-project: {error} Log in with `wandb login`, or set WANDB_MODE=offline.") from None


class Progress:
    """As in fairseq, ``loss`` and ``nll_loss`` are in bits per target token. Only rank 0 has one."""

    def __init__(self, env: CurriculumEnv, run: Path) -> None:
        self.env, options = env, env.setup.output
        self.wandb = _start_wandb(env, run) if options.wandb_project else None
        self.format = "simple" if options.no_progress_bar and options.log_format == "tqdm" else options.log_format
        hidden = None if self.format == "tqdm" else True  # None hides the bar unless there is a terminal
        self.bar = tqdm(total=env.budget, initial=env.tally.updates, unit="update", disable=hidden, leave=False)
        self.events = EventFileWriter(str(options.tensorboard_logdir or run / "tensorboard"))
        # Tells TensorBoard to forget what a killed run logged after its last checkpoint.
        restart = SessionLog(status=SessionLog.START)
        self.events.add_event(Event(wall_time=time.time(), step=env.tally.updates + 1, session_log=restart))
        self.mark = self._totals()
        self.estimated = False

    def _totals(self) -> tuple[float, ...]:
        tally = self.env.tally
        return time.perf_counter(), tally.updates, tally.target_tokens, sum(tally.sentences), *self.env.losses()

    def _scalars(self, group: str, values: dict[str, float]) -> None:
        summary = Summary(value=[Summary.Value(tag=f"{group}/{tag}", simple_value=v) for tag, v in values.items()])
        self.events.add_event(Event(wall_time=time.time(), step=self.env.tally.updates, summary=summary))
        if self.wandb:
            self.wandb.log({f"{group}/{tag}": value for tag, value in values.items()}, step=self.env.tally.updates)

    def _line(self, tag: str, values: dict[str, float]) -> None:
        self._scalars(tag, values)
        epoch = sum(self.env.tally.sentences) // len(self.env.corpus.order) + 1
        shown = {name: float(f"{value:.4g}") if name == "lr" else round(value, 3) for name, value in values.items()}
        shown["num_updates"] = self.env.tally.updates
        if self.format == "json":
            prefix = "" if tag == TRAINING else f"{tag}_"
            print(json.dumps({"epoch": epoch, **{prefix + name: value for name, value in shown.items()}}), flush=True)
        elif self.format != "none" and (self.bar.disable or tag != TRAINING):
            self.bar.write(
                " | ".join([tag, f"epoch {epoch:03d}", *(f"{name} {value}" for name, value in shown.items())])
            )

    def updated(self) -> None:
        self.bar.total = self.env.budget
        self.bar.update()
        if self.env.tally.updates % self.env.setup.output.log_interval:
            return
        earlier, self.mark = self.mark, self._totals()
        seconds, updates, tokens, sentences, loss, nll = (a - b for a, b in zip(self.mark, earlier, strict=True))
        if not self.estimated:
            self.estimated = True
            left = (self.env.budget - self.env.tally.updates) * seconds / updates
            logger.info("About %s to go.", tqdm.format_interval(left))
        speed = {"wps": tokens / seconds, "ups": updates / seconds, "wpb": tokens / updates, "bsz": sentences / updates}
        values = {"loss": loss / tokens / math.log(2), **_likelihood(nll / tokens), **speed}
        self.bar.set_postfix(nll_loss=values["nll_loss"], refresh=False)
        self._line(TRAINING, {**values, "lr": self.env.learner.learning_rate()})

    def validated(self, measures: dict[str, Any], standing: Standing) -> None:
        """A line for each set. If there are several, their weighted mean follows, with the best value so far."""
        lines = dict(measures.get("valid_sets", {}))
        mean = "weighted" if len(lines) > 1 else next(iter(lines), "valid")
        lines[mean] = {name.removeprefix("valid_"): value for name, value in measures.items()}
        best: dict[str, Any] = {
            "best_nll_loss": standing.best_nll / math.log(2),
            f"best_{standing.metric}": standing.best_value,
        }
        for name, own in lines.items():
            values = {"loss": own["nll"] / math.log(2), **_likelihood(own["nll"])}
            values |= {score: own[score] for score in SCORES if score in own}
            self._line(name, values | (best if name == mean else {}))

    def decided(self, record: dict[str, Any]) -> None:
        names = [one["name"] for one in self.env.pairs.described]
        self._scalars("mixture", dict(zip(names, record["requested"], strict=True)))
        self._scalars("policy", {name: record[name] for name in ("reward", "epsilon") if name in record})

    def close(self) -> None:
        self.bar.close()
        self.events.close()
        if self.wandb:
            self.wandb.finish()


def _likelihood(nll: float) -> dict[str, float]:
    return {"nll_loss": nll / math.log(2), "ppl": math.exp(min(nll, 80))}
