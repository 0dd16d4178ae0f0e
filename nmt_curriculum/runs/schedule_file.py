"""Reads a schedule: an earlier run's log, our own YAML, or an OpusTrainer configuration."""

import logging
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from agents.baselines.schedules import Stages
from agents.mixture import Mixture
from agents.policy import Bins
from data_prep.formats.lines import read_lines
from nmt_curriculum.runs import rundir

logger = logging.getLogger(__name__)

MOST_BYTES = 10_000_000
MOST_ENTRIES = 10_000  # of one stage; aliases can nest lists that would expand without end


def _of_run(run: Path, bins: Bins) -> Stages:
    rundir.read_config(run)
    if not (records := rundir.read_log(run)):
        raise ValueError(f"{run} has made no decision yet")
    lengths = np.diff([0, *(record["update"] for record in records)])
    return Stages([Mixture.of_bins(bins.edges, record["requested"]) for record in records], lengths.tolist())


def _interval(dataset: str, bins: Bins, names: tuple[str, ...]) -> tuple[int, int]:
    if ranks := re.fullmatch(r"ranks-(\d+)-(\d+)(-clock\d+)?", dataset):
        if int(ranks[2]) > bins.edges[-1]:
            raise ValueError(f"the dataset {dataset} reaches beyond this corpus's {bins.edges[-1]} pairs")
        return int(ranks[1]), int(ranks[2])
    numbers = {f"bin{number}": number for number in range(len(bins))} | {name: i for i, name in enumerate(names)}
    if dataset not in numbers:
        raise ValueError(f"the dataset {dataset} is not a bin; name the datasets {', '.join(numbers)}")
    return int(bins.edges[numbers[dataset]]), int(bins.edges[numbers[dataset] + 1])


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


def _of_opustrainer(config: dict[str, Any], path: Path, bins: Bins, names: tuple[str, ...], planned: float) -> Stages:
    """Stages keep their proportions; before an endless last stage they keep their lengths, and it takes the rest."""
    mixtures, lengths, modifiers = [], [], _flattened(config.get("modifiers") or [])
    for name in config["stages"]:
        stage = config[name] if isinstance(config[name], dict) else {"mix": config[name]}
        modifiers += _flattened(stage.get("modifiers") or [])
        *entries, (until, clock, epochs) = (entry.split() for entry in _flattened(stage["mix"]))
        weights = {dataset: float(weight) for dataset, weight in entries}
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
    if modifiers:
        unused = sorted({next(iter(modifier)) for modifier in modifiers})
        logger.warning("%s: these modifiers are not applied: %s", path, ", ".join(unused))
    return Stages(mixtures, lengths)


def read_schedule(path: Path, bins: Bins, names: tuple[str, ...] = (), planned_pairs: float = 0.0) -> Stages:
    if path.is_dir() or path.name == rundir.LOG:
        return _of_run(path if path.is_dir() else path.parent, bins)
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is over {MOST_BYTES:,} bytes, too large for a schedule")
    try:
        config = yaml.safe_load("\n".join(read_lines(path)))
        if "datasets" in config:
            return _of_opustrainer(config, path, bins, names, planned_pairs)
        mixtures = [Mixture.of_bins(bins.edges, [float(w) for w in stage["weights"]]) for stage in config["stages"]]
        return Stages(mixtures, [float(stage["length"]) for stage in config["stages"]])
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(
            f"{path} should hold 'stages', each with 'length' and 'weights', or be an OpusTrainer configuration "
            f"({type(error).__name__}: {error})"
        ) from None
