"""A comparison as text for the terminal, as JSON and as a page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.runtime.atomic import write_json
from nmt_curriculum.reports.charts import Chart, Line, bar_chart, heat_map, line_chart
from nmt_curriculum.reports.page import Details, Section, write_page
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table

PAGE, JSON = "comparison.html", "comparison.json"

Entry = dict[str, Any]


def _shown(policy: Entry, key: str, spec: str) -> str | None:
    return format(Spread(**policy[key]), spec) if key in policy else None


def verdict(tests: list[Entry]) -> str | None:
    """The weakest evidence that any seed's bootstrap gives."""
    if not tests:
        return None
    if not any(test["gain"] for test in tests):
        return "no difference"
    if len({np.sign(test["gain"]) for test in tests}) > 1:
        return "seeds disagree"
    return f"{max(test['p_value'] for test in tests):.3f}"


def _p_value(runs: list[Entry]) -> str | None:
    return verdict([run["bootstrap"] for run in runs if "bootstrap" in run])


def _to_baseline(policy: Entry) -> str | None:
    paired = sum("to_baseline" in run for run in policy["runs"])
    if "seconds_to_baseline" not in policy:
        return "never" if paired else None
    reached = policy["seconds_to_baseline"]["count"]
    text = f"{policy['seconds_to_baseline']['mean']:,.0f} s, {policy['update_to_baseline']['mean']:,.0f} updates"
    return text if reached == paired else f"{text} ({reached}/{paired})"


def _table(comparison: Entry) -> Table:
    split, rows = comparison["split"], []
    for policy in comparison["policies"]:
        rows.append(
            {
                "policy": policy["policy"],
                "seeds": len(policy["runs"]),
                f"{split} BLEU": _shown(policy, f"{split}_bleu", ".2f"),
                "gain": _shown(policy, "gain", "+.2f"),
                "p": _p_value(policy["runs"]),
                f"{split} chrF": _shown(policy, f"{split}_chrf", ".2f"),
                "valid BLEU": _shown(policy, "valid_bleu", ".2f"),
                "valid NLL": _shown(policy, "valid_nll", ".3f"),
                "seconds": _shown(policy, "seconds", ",.0f"),
                "to baseline": _to_baseline(policy),
            }
        )
    best = [row["policy"] for row in rows].index(comparison["best_on_valid"])
    return Table(list(rows[0]), [list(row.values()) for row in rows], highlight=[best])


def _verdicts(leads: list[Entry]) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for one in leads:
        if (margin := one["seed_margin"]) is None:
            words = "Too few seeds were run to tell chance from its difference to"
        elif abs(one["lead"]) <= margin:
            words = "It is within the noise of seeds of"
        else:
            words = f"By more than the noise of seeds, it {'beats' if one['lead'] > 0 else 'loses to'}"
        groups.setdefault(words, []).append(f"{one['policy']} ({one['lead']:+.2f})")
    return (f"{words} {', '.join(named)}." for words, named in groups.items())


def _finding(comparison: Entry) -> str:
    split = comparison["split"]
    best = next(policy for policy in comparison["policies"] if policy["policy"] == comparison["best_on_valid"])
    score = _shown(best, f"{split}_bleu", ".2f")
    opening = f"{best['policy']} has the best validation BLEU, and scores {score} on {split}."
    return " ".join([opening, *_verdicts(comparison["leads"])])


def _problems(comparison: Entry) -> list[str]:
    return [*comparison["notes"], *(f"{run} failed: {error}" for run, error in comparison["failures"].items())]


def _key(comparison: Entry) -> list[str]:
    run, split = comparison["policies"][0]["runs"][0], comparison["split"]
    return [
        f"± is the standard deviation over seeds. gain: BLEU over {comparison['baseline']} with the same seed.",
        "The noise of seeds is the 95% margin of Student's t-test on two policies' means.",
        "p: the largest p-value of the seeds' paired bootstraps. NLL: nats per token.",
        "to baseline: training needed to match the baseline's best valid NLL (seeds that did, if not all).",
        f"BLEU {run[f'{split}_bleu_signature']}",
        f"chrF {run[f'{split}_chrf_signature']}",
    ]


def terminal_summary(comparison: Entry) -> str:
    parts = [_finding(comparison), _table(comparison), "\n".join(_key(comparison)), *_problems(comparison)]
    return "\n\n".join(map(str, parts))


def _learning_curves(comparison: Entry, title: str, across: str) -> Chart:
    lines = []
    for policy in comparison["policies"]:
        curves = [run["curve"] for run in policy["runs"]]
        shared = min(len(curve["update"]) for curve in curves)  # early stopping ends seeds at different points
        x, y = (np.array([curve[key][:shared] for curve in curves]) for key in (across, "valid_nll"))
        lines.append(
            Line(policy["policy"], x.mean(axis=0), y.mean(axis=0), y.std(axis=0, ddof=1) if len(y) > 1 else None)
        )
    return line_chart(title, lines, across, "valid NLL, nats per token", "Mean and standard deviation over seeds.")


def _charts(comparison: Entry) -> Iterator[Chart]:
    split = comparison["split"]
    policies = {policy["policy"]: policy for policy in comparison["policies"]}
    yield _learning_curves(comparison, "Learning by update", "update")
    yield _learning_curves(comparison, "Learning by training time", "seconds")
    means, spreads = ({name: one[f"{split}_bleu"][key] for name, one in policies.items()} for key in ("mean", "std"))
    yield bar_chart(f"BLEU on {split}", means, "BLEU", spreads)
    by_bins: dict[tuple[str, ...], dict[str, np.ndarray]] = {}
    for name, one in policies.items():
        key = (one["runs"][0]["order"], *one["runs"][0]["bins"])
        by_bins.setdefault(key, {})[name] = np.mean([run["bin_shares"] for run in one["runs"]], axis=0)
    for (order, *bins), shares in by_bins.items():
        title = f"Share of pairs from each bin by {order}"
        yield heat_map(title, list(shares.values()), list(shares), bins, "", "", number_format=".0%", limits=(0, 1))


def _runs_table(comparison: Entry) -> Table:
    split = comparison["split"]
    columns = {
        f"{split} BLEU": (f"{split}_bleu", ".2f"),
        f"{split} chrF": (f"{split}_chrf", ".2f"),
        "length ratio": (f"{split}_length_ratio", ".3f"),
        "valid NLL": ("valid_nll", ".3f"),
        "best update": ("best_update", ","),
        "updates": ("updates", ","),
        "target tokens": ("target_tokens", ","),
        "seconds": ("seconds", ",.0f"),
    }
    rows = [
        [policy["policy"], run["seed"], *(format(run[key], spec) for key, spec in columns.values()), _p_value([run])]
        for policy in comparison["policies"]
        for run in policy["runs"]
    ]
    return Table(["policy", "seed", *columns, "p"], rows)


def write_comparison(comparison: Entry, directory: Path) -> None:
    write_json(directory / JSON, comparison)
    setup = comparison["setup"]
    flags = Table(["option", "value"], [[name, value] for name, value in setup.items() if value not in (None, [])])
    sections = [
        Section(
            "", [*_problems(comparison), _table(comparison), " ".join(_key(comparison)[:-2]), *_charts(comparison)]
        ),
        Section("Every run", [_runs_table(comparison), *_key(comparison)[-2:], Details("Settings", flags)]),
    ]
    title = f"Policies on {Path(comparison['data']).name}: {setup['arch']}, {setup['max_update']:,} updates"
    write_page(directory / PAGE, title, _finding(comparison), sections)
