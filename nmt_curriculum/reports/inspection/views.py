"""An inspection as text for the terminal, as JSON and as a page."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from data_prep.runtime.atomic import write_json
from data_prep.utility.order import UTILITY
from nmt_curriculum.reports.charts import (
    Chart,
    Line,
    bar_chart,
    heat_map,
    histogram,
    line_chart,
    ordered_colours,
    stacked_areas,
)
from nmt_curriculum.reports.inspection.findings import Inspection
from nmt_curriculum.reports.inspection.rivals import REPORTED, WANG
from nmt_curriculum.reports.page import Block, Details, Facts, Section, write_page
from nmt_curriculum.reports.table import Table
from nmt_curriculum.runs.history import Floats, History, validations

PAGE, JSON = "inspect.html", "inspect.json"
MOST_POINTS, MOST_COLUMNS, EXPLORATION_POINTS, STRESS_COLUMNS = 300, 60, 20, 10
MOST_ACTIONS = 15  # an agent may offer other mixtures at each decision; those offered most are shown
# The observations that the page does not show elsewhere, each with its unit and its meaning.
PROBED = {
    "alignment": ("cosine", "How well each bin's gradient agrees with the validation set's."),
    "likelihood_gap": ("nats", "Each bin's log-likelihood, less the validation set's."),
}


def _facts(found: Inspection) -> Facts:
    history, summary = found.history, found.history.summary or {}
    updates = f"{history.updates[-1]:,}" + ("" if summary else f" of {history.budget:,}")
    facts = {"updates": updates, "decisions": f"{len(history.records):,}"}
    if found.explored:
        facts["at random"] = f"{found.explored:,}"
    if curve := validations(history.records)["valid_nll"]:
        facts["best valid NLL"] = f"{summary.get('valid_nll', min(curve)):.3f}"
    scores = {"valid BLEU": "valid_bleu", "test BLEU": "test_bleu", "test chrF": "test_chrf"}
    scores |= {"valid accuracy": "valid_accuracy", "test accuracy": "test_accuracy"}
    return Facts(facts | {label: f"{summary[key]:.1f}" for label, key in scores.items() if key in summary})


def _bin_table(found: Inspection) -> Table:
    history = found.history
    columns = {
        "bin": history.names,
        "holds": found.contents,
        "examples": [f"{size:,}" for size in history.bins.sizes],
        "requested": [f"{share:.1%}" for share in found.shares("requested")],
        "realised": [f"{share:.1%}" for share in found.shares("realised")],
        "stress": [f"{stress:.2f}×" for stress in found.overall(found.stresses)],
        "epochs": [f"{epochs:.2f}" for epochs in history.records[-1]["epochs"]],
    }
    shown = {title: column for title, column in columns.items() if any(column)}
    return Table(list(shown), list(zip(*shown.values(), strict=True)))


def _mixture_table(found: Inspection) -> Table:
    def row(name: str, shares: Floats, overlap: float | None = None) -> list[str | None]:
        return [name, *(f"{share:.0%}" for share in shares), None if overlap is None else f"{overlap:.0%}"]

    stages = found.stages if len(found.stages) > 1 else []
    rows = [
        row("this run", found.shares("requested")),
        *(row(f"  updates {stage.start:,} to {stage.stop:,}", stage.shares) for stage in stages),
        *(row(name, found.overall(rival.shares), rival.overlap) for name, rival in found.rivals.items()),
    ]
    return Table(["mixture", *found.history.names, "overlap"], rows, highlight=[0])


def terminal_summary(found: Inspection) -> str:
    facts = " | ".join(f"{label} {value}" for label, value in _facts(found).values.items())
    parts = [f"{found.sentence}\n{found.likeness}", facts, _bin_table(found), _mixture_table(found)]
    parts += [*found.reasons, *found.notes]
    if found.sensitivity:
        parts.append(
            "Most sensitive to: " + ", ".join(f"{name} {value:.2g}" for name, value in found.sensitivity.items())
        )
    return "\n\n".join(map(str, parts))


def _mixture_chart(history: History, title: str, shares: Floats, note: str = "") -> Chart:
    spans = history.spans(MOST_POINTS)
    layers = dict(zip(history.names, history.pooled(shares, spans).T, strict=True))
    return stacked_areas(title, history.updates[spans], layers, "update", f"share of {history.examples}", note)


def _line(history: History, name: str, values: Floats, before: bool = False, points: int = MOST_POINTS) -> Line:
    """Values stand at the end of their decisions' updates, or at the start if they were known ``before`` them."""
    spans = history.spans(points)
    return Line(name, history.updates[spans[:-1] if before else spans[1:]], history.pooled(values, spans))


def _bin_lines(history: History, values: Floats, before: bool = False) -> list[Line]:
    columns = zip(history.names, values.T, ordered_colours(len(history.names)), strict=True)
    return [replace(_line(history, name, column, before), colour=colour) for name, column, colour in columns]


def _stress_chart(found: Inspection) -> Chart:
    history = found.history
    spans, note = history.spans(STRESS_COLUMNS), "How many times as often as if all examples were drawn alike."
    columns = [f"{update:,}" for update in history.updates[spans[1:]]]
    cells = history.pooled(found.stresses, spans).T
    return heat_map("Stress on each bin", cells, history.names, columns, "up to update", "", note, number_format=".1f")


def _q_charts(history: History) -> Iterator[Chart]:
    q_values = history.named_columns("q_values")
    table, spans = np.array(list(q_values.values())).T, history.spans(MOST_COLUMNS)
    best, worst = np.fmax.reduce(table, axis=1), np.fmin.reduce(table, axis=1)
    standing = (table - worst[:, None]) / np.where(best > worst, best - worst, np.nan)[:, None]
    columns = [f"{update:,}" for update in history.updates[spans[:-1]]]
    note = "Each decision's Q-values, scaled from its worst action (0) to its best (1). Blank: not on offer."
    shown = np.sort(np.argsort(-np.isfinite(table).sum(axis=0), kind="stable")[:MOST_ACTIONS])
    cells, rows = history.pooled(standing[:, shown], spans).T, [list(q_values)[index] for index in shown]
    yield heat_map("Preferred actions", cells, rows, columns, "update", "", note, number_format=".2f", limits=(0, 1))
    lines = [_line(history, name, values, before=True) for name, values in (("best", best), ("worst", worst))]
    yield line_chart("Q-values", lines, "update", "Q", "The gap is how much the agent thinks that its choice matters.")


def _learning_blocks(found: Inspection) -> Iterator[Block]:
    history = found.history
    yield from found.reasons
    if found.reasons:
        lines = _bin_lines(history, history.column("utility"), before=True)
        yield line_chart(
            "Utility as the agent judged it", lines, "update", "utility", "From the scores and the probes."
        )
    if any("q_values" in record for record in history.records):
        yield from _q_charts(history)
    if found.sensitivity:
        note = "How far the Q-values move against one another when all bins are made to look alike in it."
        yield bar_chart("Sensitivity of the choice", found.sensitivity, "mean shift in Q", note=note)
    if np.isfinite(rewards := history.column("reward")).any():
        note = "The gain in validation log-likelihood over each decision."
        yield line_chart("Rewards", [_line(history, "reward", rewards)], "update", history.unit, note)
    if found.explored:
        explored = _line(history, "share taken at random", history.column("explored"), True, EXPLORATION_POINTS)
        lines = [_line(history, "epsilon", history.column("epsilon"), before=True), explored]
        note = f"{found.explored:,} of {len(history.records):,} decisions were taken at random."
        yield line_chart("Exploration", lines, "update", "probability", note)
    for name, values in history.named_columns("observation").items():
        if name in PROBED:
            yield line_chart(f"Observed: {name}", _bin_lines(history, values, before=True), "update", *PROBED[name])
    curve = validations(history.records)
    training = _line(history, "training", history.column("loss"))
    lines = [Line("validation", curve["update"], curve["valid_nll"]), training]
    note = "Training loss is measured on the chosen mixture, and moves with it."
    yield line_chart("Negative log-likelihood", lines, "update", history.unit, note)


def _bin_blocks(found: Inspection) -> Iterator[Block]:
    history = found.history
    yield from found.notes
    yield line_chart("Passes over each bin", _bin_lines(history, history.column("epochs")), "update", "epochs")
    profiles = dict(zip(history.names, found.profiles, strict=False))
    if profiles:
        scores = {name: profile.scores for name, profile in profiles.items()}
        scale = "utility (higher is better)" if history.bins.order == UTILITY else "score (higher is noisier)"
        yield histogram("Scores", scores, scale, ordered=True)
        for side in ("source", "target"):
            lengths = {name: getattr(profile, f"{side}_lengths") for name, profile in profiles.items()}
            limit = int(np.percentile(np.concatenate(list(lengths.values())), 99.5))
            capped = {name: values.clip(max=limit) for name, values in lengths.items()}
            yield histogram(f"{side.capitalize()} lengths", capped, f"subwords, capped at {limit}", ordered=True)
    for name, profile in profiles.items():
        if profile.examples:
            yield Details(f"Pairs from {name}, from its better end on", Table(["source", "target"], profile.examples))


def _sections(found: Inspection) -> Iterator[Section]:
    history = found.history
    requested = _mixture_chart(history, "Requested mixture", history.column("requested"))
    realised = _mixture_chart(history, "Realised mixture", history.column("realised"))
    yield Section("", [_facts(found), _bin_table(found), realised, _stress_chart(found)])
    yield Section("Learning", list(_learning_blocks(found)))
    notes = {
        WANG: "Wang et al. 2018, as --policy wang runs it: a shrinking cleanest part of the corpus.",
        REPORTED: "Kumar et al. 2019, as a secondary summary reports it: the cleanest and the second noisiest sixth.",
    }
    shown = {name: rival.shares for name, rival in found.rivals.items() if name in notes}
    charts = [requested, *(_mixture_chart(history, name, shares, notes[name]) for name, shares in shown.items())]
    explanation = "Overlap is the share of draws that two mixtures have in common, averaged over the run's decisions."
    yield Section("Beside other schedules", [*charts, _mixture_table(found), explanation])
    yield Section("The bins", list(_bin_blocks(found)))


def write_inspection(found: Inspection, directory: Path) -> Path:
    """Write the JSON and the page, and return the page's path."""
    config = found.history.config
    write_json(directory / JSON, found.plain())
    title = f"{config['policy']} on {Path(config['data']).name}, seed {config['seed']}"
    write_page(directory / PAGE, title, f"{found.sentence} {found.likeness}", list(_sections(found)))
    return directory / PAGE
