"""Figures for finished runs: spread over seeds, time to the baseline's quality, and a paired bootstrap."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np
from sacrebleu.significance import PairedTest, Result
from scipy import stats

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.runtime.records import differences
from nmt_curriculum.evaluation import bleu_metric, split_text
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.history import validations

RESAMPLES = 1000
MEASURES = (
    "test_bleu",
    "test_chrf",
    "test_length_ratio",
    "valid_bleu",
    "valid_chrf",
    "valid_nll",
    "seconds",
    "updates",
)

Run = dict[str, Any]


def paired_bootstrap(
    baseline: Sequence[str], systems: Sequence[Sequence[str]], references: Sequence[str], language: str
) -> list[dict[str, Any]]:
    """Each system's gain in BLEU and sacreBLEU's p-value, which is ``None`` where there is no difference to test."""
    named = [(str(index), lines) for index, lines in enumerate([baseline, *systems])]
    signatures, scores = PairedTest(named, {"BLEU": bleu_metric(language)}, [references], "bs", RESAMPLES)()
    base, *results = cast(list[Result], scores["BLEU"])
    return [
        {
            "gain": float(result.score - base.score),
            "p_value": None if result.score == base.score else result.p_value,
            "signature": str(signatures["BLEU"]),
        }
        for result in results
    ]


def time_to(curve: Mapping[str, Sequence[float]], nll: float) -> dict[str, float] | None:
    """The first validation that is at least as good as ``nll``."""
    reached = np.flatnonzero(np.array(curve["valid_nll"]) <= nll)
    return {key: curve[key][reached[0]] for key in ("update", "seconds")} if len(reached) else None


def _read_run(directory: Path) -> Run | None:
    if (summary := rundir.read_summary(directory)) is None:
        return None
    curve = validations(rundir.read_log(directory))
    config = rundir.read_config(directory)
    bins = {"order": config["order"]["name"], "bins": [one["name"] for one in config["bins"]]}
    return {"seed": config["seed"], "directory": str(directory), **summary, **bins, "curve": curve}


def _hypotheses(run: Run, split: str, count: int) -> list[str]:
    path = Path(run["directory"]) / f"{split}.hyp"
    lines = list(read_lines(path))
    if len(lines) != count:
        raise InputError(f"{path} has {len(lines)} lines for {count} references. Delete its run to train it again.")
    return lines


def _against_baseline(base: Run, others: list[Run], split: str, references: list[str], language: str) -> None:
    """Adds to runs of the baseline's seed how they stand against it."""
    for run in (base, *others):
        run["to_baseline"] = time_to(run["curve"], min(base["curve"]["valid_nll"]))
    if others:
        baseline, *systems = (_hypotheses(run, split, len(references)) for run in (base, *others))
        for run, result in zip(others, paired_bootstrap(baseline, systems, references, language), strict=True):
            run["bootstrap"] = result


def _policy(name: str, runs: list[Run]) -> dict[str, Any]:
    values = {key: [run[key] for run in runs if key in run] for key in MEASURES}
    values["gain"] = [run["bootstrap"]["gain"] for run in runs if "bootstrap" in run]
    for key in ("update", "seconds"):
        values[f"{key}_to_baseline"] = [run["to_baseline"][key] for run in runs if run.get("to_baseline")]
    spreads = {key: asdict(Spread.of(found)) for key, found in values.items() if found}
    return {"policy": name, **spreads, "runs": runs}


def seed_margin(one: Spread, other: Spread) -> float | None:
    """The difference of means that the luck of seeds would pass one time in twenty, by Student's t-test."""
    freedom = one.count + other.count - 2
    if freedom < 2:
        return None
    variance = sum((spread.count - 1) * (spread.std or 0) ** 2 for spread in (one, other)) / freedom
    return float(stats.t.ppf(0.975, freedom) * np.sqrt(variance * (1 / one.count + 1 / other.count)))


def _leads(best: dict[str, Any], policies: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    """How far ``best`` is ahead of each other policy, closest first."""
    ours, others = Spread(**best[key]), {one["policy"]: Spread(**one[key]) for one in policies if one is not best}
    leads = [
        {"policy": name, "lead": ours.mean - theirs.mean, "seed_margin": seed_margin(ours, theirs)}
        for name, theirs in others.items()
    ]
    return sorted(leads, key=lambda entry: entry["lead"])


def _unequal_setups(directories: list[str]) -> list[str]:
    """Runs can differ if one was extended by hand, or if workers with other hardware chose other defaults."""
    first, *others = ({**rundir.read_config(Path(run))["setup"], "tensorboard_logdir": None} for run in directories)
    return [
        f"The runs are not alike. From {directories[0]} to {run}: {'; '.join(changed)}."
        for run, setup in zip(directories[1:], others, strict=True)
        if (changed := differences(first, setup))
    ]


def measure(directories: Mapping[str, Sequence[Path]], corpus: Corpus) -> dict[str, Any]:
    """``directories`` holds each policy's runs, the baseline's first. Unfinished runs are left out."""
    runs = {policy: [run for run in map(_read_run, paths) if run] for policy, paths in directories.items()}
    baseline, *rivals = runs
    every = [run for found in runs.values() for run in found]
    config = rundir.read_config(Path(every[0]["directory"]))
    split = "test" if corpus.has_split("test") else "valid"
    references = split_text(corpus, split, "target", config["setup"]["remove_bpe"])
    for base in runs[baseline]:
        others = [run for policy in rivals for run in runs[policy] if run["seed"] == base["seed"]]
        _against_baseline(base, others, split, references, corpus.target_lang)
    policies = [_policy(name, found) for name, found in runs.items() if found]
    best = max(policies, key=lambda policy: policy["valid_bleu"]["mean"])
    return {
        "data": str(corpus.path.resolve()),
        "bins": [one.name for one in corpus.bins],
        "setup": config["setup"],
        "split": split,
        "baseline": baseline,
        "best_on_valid": best["policy"],
        "leads": _leads(best, policies, f"{split}_bleu"),
        "policies": policies,
        "notes": _unequal_setups([run["directory"] for run in every]),
    }
