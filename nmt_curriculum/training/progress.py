"""Shows a run as it goes: a progress bar or fairseq's log lines, and TensorBoard's event file."""

import json
import logging
import math
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tqdm import tqdm

from nmt_curriculum.environment.env import CurriculumEnv

logger = logging.getLogger(__name__)


class Progress:
    """As in fairseq, ``loss`` and ``nll_loss`` are in bits per target token. Only rank 0 has one."""

    def __init__(self, env: CurriculumEnv, run: Path) -> None:
        self.env, options = env, env.setup.output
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

    def _line(self, tag: str, values: dict[str, float]) -> None:
        self._scalars(tag, values)
        epoch = int(sum(self.env.tally.sentences) / self.env.bins.edges[-1]) + 1
        shown = {name: float(f"{value:.4g}") if name == "lr" else round(value, 3) for name, value in values.items()}
        shown["num_updates"] = self.env.tally.updates
        if self.format == "json":
            prefix = "valid_" if tag == "valid" else ""
            print(json.dumps({"epoch": epoch, **{prefix + name: value for name, value in shown.items()}}), flush=True)
        elif self.format != "none" and (self.bar.disable or tag == "valid"):
            self.bar.write(
                " | ".join([tag, f"epoch {epoch:03d}", *(f"{name} {value}" for name, value in shown.items())])
            )

    def updated(self) -> None:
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
        self._line("train_inner", {**values, "lr": self.env.learner.learning_rate()})

    def validated(self, nll: float, best: float) -> None:
        self._line("valid", {**_likelihood(nll), "best_nll_loss": best / math.log(2)})

    def decided(self, record: dict[str, Any]) -> None:
        names = [one["name"] for one in self.env.pairs.described]
        self._scalars("mixture", dict(zip(names, record["requested"], strict=True)))
        self._scalars("policy", {name: record[name] for name in ("reward", "epsilon") if name in record})

    def close(self) -> None:
        self.bar.close()
        self.events.close()


def _likelihood(nll: float) -> dict[str, float]:
    return {"nll_loss": nll / math.log(2), "ppl": math.exp(min(nll, 80))}
