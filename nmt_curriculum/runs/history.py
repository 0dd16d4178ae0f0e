"""A finished or running run, as arrays over its decisions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.mixture import Mixture
from agents.policy import Bins
from data_prep.corpus import Corpus
from data_prep.errors import InputError
from nmt_curriculum.runs import rundir

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]


class History:
    def __init__(self, run: Path) -> None:
        self.run = run
        self.config = rundir.read_config(run)
        # The summary is read first: if the run ends meanwhile, the log is still complete for what is reported.
        self.summary = rundir.read_summary(run)
        self.records = rundir.read_log(run)
        if not self.records:
            raise InputError(f"{run} has logged no decision yet. Try again once training is under way.")
        self.examples: str = self.config.get("examples", "pairs")
        self.unit = "nats per token" if self.examples == "pairs" else "nats"
        described = self.config["bins"]
        self.names: list[str] = [one["name"] for one in described]
        self.bins = Bins(
            edges=np.array([0, *(one["stop"] for one in described)]),
            scored=max(one["stop"] for one in described if not one["whole"]),
            noise=np.array([one["noise"] for one in described], dtype=float),
            order=self.config["order"]["name"],
        )
        self.budget: int = self.config.get("planned_updates") or self.config["setup"]["max_update"]
        self.updates = np.array([0, *(record["update"] for record in self.records)])  # (decisions + 1,)
        self.pairs = self.column("sentences").sum(axis=1)  # (decisions,)
        self.mixtures = [Mixture.over(*zip(*record["intervals"], strict=True)) for record in self.records]

    def column(self, key: str) -> Floats:
        """One entry per decision; nan where it logged none."""
        return np.array([record.get(key) for record in self.records], dtype=float)

    def named_columns(self, key: str) -> dict[str, Floats]:
        """The same for each name in a logged mapping, such as ``q_values``."""
        logged = [record.get(key, {}) for record in self.records]
        blanks = {name: np.full(np.shape(value), np.nan) for entry in logged for name, value in entry.items()}
        return {name: np.array([entry.get(name, blank) for entry in logged], float) for name, blank in blanks.items()}

    def spans(self, most: int) -> Ints:
        """Bounds that divide the decisions evenly into at most ``most`` spans."""
        return np.linspace(0, len(self.records), min(most, len(self.records)) + 1).round().astype(np.int64)

    def pooled(self, values: ArrayLike, bounds: Sequence[int] | Ints) -> Floats:
        """The mean of per-decision ``values`` in each span, weighted by pairs trained on, leaving out nan."""
        by_decision = np.asarray(values, dtype=float).T
        weights = np.isfinite(by_decision) * self.pairs
        starts = np.asarray(bounds)[:-1]
        totals = np.add.reduceat(np.nan_to_num(by_decision) * weights, starts, axis=-1)
        with np.errstate(invalid="ignore"):
            return (totals / np.add.reduceat(weights, starts, axis=-1)).T

    def open_corpus(self, data: Path | None = None) -> Corpus:
        """The data that the run was trained on: at ``data``, or else where it lay then."""
        path = data or Path(self.config["data"])
        if not data and not path.exists():
            raise InputError(f"The run's data is no longer at {path}. Give its new place with --data.")
        corpus = Corpus.open(path)
        if corpus.fingerprint != self.config["data_fingerprint"]:
            raise InputError(
                f"{path} is not the data that {self.run} was trained on, or its bins have been cut again: its "
                f"fingerprint is {corpus.fingerprint}, not {self.config['data_fingerprint']}. "
                "Give that data with --data."
            )
        return corpus


def shares_of(mixtures: Sequence[Mixture], edges: Ints) -> Floats:
    """(mixtures, intervals)."""
    return np.array([mixture.shares(edges) for mixture in mixtures])


def validation_records(records: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Every validation's measures. A decision's record holds its last one, and lists any others."""
    nested = ([*record.get("earlier_validations", ()), record] for record in records if "valid_nll" in record)
    return [one for own in nested for one in own]


def validations(records: Sequence[dict[str, Any]]) -> dict[str, list[float]]:
    """The learning curve: the update, the training time and the nats per token at each validation."""
    validated = validation_records(records)
    return {
        "update": [record["valid_update"] for record in validated],
        "seconds": [record["valid_seconds"] for record in validated],
        "valid_nll": [record["valid_nll"] for record in validated],
    }
