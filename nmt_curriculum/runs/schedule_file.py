"""Reads a schedule: an earlier run's log, our own YAML, or an OpusTrainer configuration."""

import bisect
import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from agents.baselines.schedules import Stages
from agents.mixture import Mixture
from agents.policy import Bins, Choice, View
from data_prep.formats.lines import read_lines
from data_prep.utility.order import NOISE, NOISE_AND_TRUSTED, UTILITY, stored_order
from data_prep.utility.parts import Weights
from nmt_curriculum.options.augmentation import KINDS, Modifier
from nmt_curriculum.runs import rundir

logger = logging.getLogger(__name__)

MOST_BYTES = 10_000_000
MOST_ENTRIES = 10_000  # of one stage; aliases can nest lists that would expand without end
_RANKS = re.compile(r"ranks-(\d+)-(\d+)(-clock\d+)?")
_KIND_OF = {name: kind for kind, name in reversed(KINDS.items())}

Modifiers = list[dict[str, Any]] | None  # as plain values; ``None`` leaves the choice to ``--augment``


class Schedule(Stages):
    """Stages that may each have modifiers. They reach the augmenter, and the run's log, as a choice's notes."""

    def __init__(self, mixtures: Sequence[Mixture], lengths: Sequence[float], modifiers: Sequence[Modifiers]) -> None:
        super().__init__(mixtures, lengths)
        self.modifiers = modifiers

    def choose(self, view: View) -> Choice:
        stage = bisect.bisect_right(self.starts, view.progress + 1e-9) - 1
        return Choice(
            self.mixtures[stage], {} if self.modifiers[stage] is None else {"modifiers": self.modifiers[stage]}
        )


def _run_of(path: Path) -> Path | None:
    return path if path.is_dir() else path.parent if path.name == rundir.LOG else None


def _of_run(run: Path, bins: Bins) -> Schedule:
    """On other data, a rank keeps its place within its bin."""
    edges = [0, *(one["stop"] for one in rundir.read_config(run)["bins"])]
    if not (records := rundir.read_log(run)):
        raise ValueError(f"{run} has made no decision yet")
    if len(edges) != len(bins.edges):
        raise ValueError(f"{run} has {len(edges) - 1} bins, and this data has {len(bins)}")
    mixtures = []
    for record in records:
        *bounds, weights = zip(*record["intervals"], strict=True)
        starts, stops = np.rint(np.interp(bounds, edges, bins.edges)).astype(np.int64)
        starts = np.minimum(starts, bins.edges[-1] - 1)
        mixtures.append(Mixture.over(starts, np.maximum(stops, starts + 1), weights))
    lengths = np.diff([0, *(record["update"] for record in records)])
    return Schedule(mixtures, lengths.tolist(), [record.get("modifiers") for record in records])


def _bin_number(name: Any, bins: Bins, names: tuple[str, ...]) -> int:
    numbers = {f"bin{number}": number for number in range(len(bins))} | {name: i for i, name in enumerate(names)}
    if type(name) is int and 0 <= name < len(bins):
        return name
    if name not in numbers:
        raise ValueError(f"{name} is not a bin; the bins are {', '.join(names or numbers)}")
    return numbers[name]


def _interval(dataset: str, bins: Bins, names: tuple[str, ...]) -> tuple[int, int]:
    if ranks := _RANKS.fullmatch(dataset):
        if int(ranks[2]) > bins.edges[-1]:
            raise ValueError(f"the dataset {dataset} reaches beyond this corpus's {bins.edges[-1]} pairs")
        return int(ranks[1]), int(ranks[2])
    number = _bin_number(dataset, bins, names)
    return int(bins.edges[number]), int(bins.edges[number + 1])


def _flattened(nested: list[Any]) -> list[Any]:
    flat: list[Any] = []
    waiting = [nested]
    for _ in range(MOST_ENTRIES):
        if not waiting:
            return flat
        entry = waiting.pop()
        if isinstance(entry, list):
            waiting.extend(reversed(entry))
        else:
            flat.append(entry)
    raise ValueError(f"a list has over {MOST_ENTRIES} entries")


def _modifiers(stages: list[dict[str, Any]], config: dict[str, Any]) -> list[Modifiers]:
    """A stage's own replace the file's. In an entry the first key is the name, and its value the probability."""
    found: list[Modifiers] = []
    unknown = set()
    for stage in stages:
        entries = config.get("modifiers") if stage.get("modifiers") is None else stage["modifiers"]
        known = []
        for (name, probability), *settings in (entry.items() for entry in _flattened(entries or [])):
            if name in _KIND_OF:
                known.append(asdict(Modifier(_KIND_OF[name], float(probability), dict(settings))))
            else:
                unknown.add(str(name))
        found.append(None if entries is None else known)
    if unknown:
        logger.warning("These modifiers of the schedule are not applied: %s", ", ".join(sorted(unknown)))
    return found


def _of_opustrainer(config: dict[str, Any], path: Path, bins: Bins, names: tuple[str, ...], planned: float) -> Schedule:
    """Stages keep their proportions; before an endless last stage they keep their lengths, and it takes the rest."""
    mixtures, lengths, stages = [], [], []
    for name in config["stages"]:
        stages.append(config[name] if isinstance(config[name], dict) else {"mix": config[name]})
        *entries, (until, clock, epochs) = (entry.split() for entry in _flattened(stages[-1]["mix"]))
        weights = {dataset: sum(float(w) for own, w in entries if own == dataset) for dataset, _ in entries}
        if until != "until" or not weights.get(clock):
            raise ValueError(f"the stage {name} must end with 'until DATASET EPOCHS', naming a dataset that it uses")
        starts, stops = zip(*(_interval(dataset, bins, names) for dataset in weights), strict=True)
        mixtures.append(Mixture.over(starts, stops, list(weights.values())))
        start, stop = _interval(clock, bins, names)
        size = (
            sum(1 for _ in read_lines(path.parent / config["datasets"][clock])) if "-clock" in clock else stop - start
        )
        lengths.append(float(epochs) * size * sum(weights.values()) / weights[clock])
        if math.isinf(lengths[-1]):
            lengths[-1] = (planned or 1.0) - sum(lengths[:-1])
            if lengths[-1] <= 0:
                raise ValueError(f"the budget ends before the stage {name} begins; raise --max-update")
            break
    return Schedule(mixtures, lengths, _modifiers(stages, config))


def _weights(given: Any, bins: Bins, names: tuple[str, ...]) -> list[float]:
    """A list has one for each bin. A mapping names bins, and leaves the others out."""
    if isinstance(given, list):
        return [float(weight) for weight in given]
    if not isinstance(given, dict):
        raise ValueError(f"weights are a list, or a mapping from bins to weights, not {given!r}")
    by_number = {_bin_number(name, bins, names): float(weight) for name, weight in given.items()}
    if len(by_number) < len(given):
        raise ValueError("a stage's weights name one bin twice")
    return [by_number.get(number, 0.0) for number in range(len(bins))]


def _of_stages(config: dict[str, Any], bins: Bins, names: tuple[str, ...]) -> Schedule:
    stages = config["stages"]
    unknown = {key for stage in stages for key in stage.keys() - {"length", "weights", "modifiers"}}
    if unknown:
        raise ValueError(f"a stage has length, weights and modifiers, but no {', '.join(sorted(map(str, unknown)))}")
    mixtures = [Mixture.of_bins(bins.edges, _weights(stage["weights"], bins, names)) for stage in stages]
    return Schedule(mixtures, [float(stage["length"]) for stage in stages], _modifiers(stages, config))


@contextmanager
def _reading(path: Path) -> Iterator[dict[str, Any]]:
    """The file's YAML. Whatever goes wrong in using it becomes a ``ValueError`` that says what is expected."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is over {MOST_BYTES:,} bytes, too large for a schedule")
    try:
        yield yaml.safe_load("\n".join(read_lines(path)))
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(
            f"{path} should hold 'stages', each with 'length' and 'weights', or be an OpusTrainer configuration "
            f"({type(error).__name__}: {error})"
        ) from None


def schedule_order(path: Path) -> tuple[str, Weights | None]:
    """The order of pairs that the schedule's bins and ranks refer to, as ``open_order`` takes it."""
    if run := _run_of(path):
        return stored_order(rundir.read_config(run))
    with _reading(path) as config:
        # Ranks that name no order are those of the noise order.
        order = config.get("order", NOISE if any(map(_RANKS.fullmatch, config.get("datasets", ()))) else "auto")
        name, weights = stored_order(config) if isinstance(order, dict) else (order, None)
        if name not in ("auto", NOISE, NOISE_AND_TRUSTED, UTILITY):
            raise ValueError(f"the order is {UTILITY}, {NOISE} or {NOISE_AND_TRUSTED}, not {name!r}")
        return name, weights


def read_schedule(path: Path, bins: Bins, names: tuple[str, ...] = (), planned_pairs: float = 0.0) -> Schedule:
    if run := _run_of(path):
        return _of_run(run, bins)
    with _reading(path) as config:
        if "datasets" in config:
            return _of_opustrainer(config, path, bins, names, planned_pairs)
        return _of_stages(config, bins, names)
