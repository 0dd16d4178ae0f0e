"""The corpus report as text for the terminal, as JSON and as a page."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from data_prep.pipeline.summary import printable
from data_prep.runtime.outputs import write_output
from data_prep.runtime.records import Record
from data_prep.vocabulary.codec import SIDES
from nmt_curriculum.reports.charts import bar_chart, histogram
from nmt_curriculum.reports.corpus.findings import Findings
from nmt_curriculum.reports.page import Block, Details, Facts, Section, render_page
from nmt_curriculum.reports.table import Table

PAGE, JSON = "inspect.html", "inspect.json"
_PURPOSES = {"clean": "To write the cleaned text", "train": "To train on all of it, by a learned curriculum"}


def _shown(value: float | None, form: str) -> str | None:
    return None if value is None else format(value, form)


def _lead(found: Record) -> str:
    text = f"{found['kept']:,} of {found['read']:,} pairs are usable."
    if noise := found["noise"]:
        kinds = " and ".join(f"{entry['kind']} ({entry['share']:.1%})" for entry in noise["kinds"][:2])
        text += f" {noise['share']:.1%} of those look like noise" + (f", most often {kinds}." if kinds else ".")
    else:
        text += f" The scores ({found['scorer']}) rank them, but do not say how many are noise."
    if relevance := found["relevance"]:
        text += f" {relevance['share']:.1%} are {'translations' if noise else 'pairs'} like the wanted text."
    return text


def _without_empty_columns(columns: Mapping[str, list[str | None]]) -> Table:
    shown = {title: column for title, column in columns.items() if any(column)}
    return Table(list(shown), list(zip(*shown.values(), strict=True)))


def _dropped_table(found: Record) -> Table:
    rows = [[one["reason"], f"{one['pairs']:,}", f"{one['pairs'] / found['read']:.1%}"] for one in found["dropped"]]
    return Table(["dropped", "pairs", "of those read"], rows)


def _kinds_table(noise: Record) -> Table:
    rows = [[one["kind"], f"{one['pairs']:,}", f"{one['share']:.1%}"] for one in noise["kinds"]]
    return Table(["noise", "pairs", "of the usable"], rows)


def _cut_flag(found: Record) -> str:
    return "--min-score" if found["higher_is"] == "cleaner" else "--max-score"


def _cuts_table(found: Record) -> Table:
    cuts = found["cuts"]
    return _without_empty_columns(
        {
            _cut_flag(found): [f"{cut['score']:g}" for cut in cuts],
            "keeps": [f"{cut['pairs']:,}" for cut in cuts],
            "share": [f"{cut['share']:.1%}" for cut in cuts],
            "noise among them": [_shown(cut.get("noise_kept"), ".1%") for cut in cuts],
            "translations lost": [_shown(cut.get("translations_lost"), ".1%") for cut in cuts],
        }
    )


def _shares(shares: Mapping[str, float], most: int) -> str:
    return ", ".join(f"{code} {share:.0%}" for code, share in list(shares.items())[:most])


def _files_table(found: Record, brief: bool = False) -> Table:
    files = found["files"]
    columns: dict[str, list[str | None]] = {
        "input": [printable(file["name"], 40) for file in files],
        "read": [f"{file['read']:,}" for file in files],
        "usable": [f"{file['kept']:,}" for file in files],
        "median score": [_shown(file["median_score"], ".3g") for file in files],
        "noise": [_shown(file["noise"], ".1%") for file in files],
        "commonest noise": [next(iter(file["kinds"]), None) for file in files],
        "relevance": [_shown(file["relevance"], ".2f") for file in files],
    }
    if not brief:
        columns["most dropped"] = [max(file["dropped"], key=file["dropped"].get, default=None) for file in files]
        columns |= {f"{side} languages": [_shares(file["languages"][side], 2) for file in files] for side in SIDES}
        columns["read from"] = [file["columns"] for file in files]
    return _without_empty_columns(columns)


def _bins_table(found: Record) -> Table:
    bins = found["bins"]
    parts = ["translation", "literalness"] * found["calibrated"] + ["relevance"] * bool(found["relevance"])
    return _without_empty_columns(
        {
            f"bins by {found['order']}": [printable(one["name"], 40) for one in bins],
            "pairs": [f"{one['pairs']:,}" for one in bins],
            **{part: [f"{one[part]:.2f}" for one in bins] for part in parts},
            "holds": [one["holds"] if parts else None for one in bins],
        }
    )


def _sides_table(found: Record) -> Table:
    def row(side: str) -> list[str]:
        lengths = (f"{found['lengths'][side]['percentiles'][level]:,.0f}" for level in ("5", "50", "95", "100"))
        return [found[f"{side}_lang"], *lengths, _shares(found["languages"][side], 5)]

    return Table(["side", "subwords: 5%", "median", "95%", "longest", "identified as"], list(map(row, SIDES)))


def next_steps(found: Findings) -> str:
    return "\n".join(f"{_PURPOSES[name]}:\n  {command}" for name, command in found.plain["next"].items())


def terminal_summary(findings: Findings) -> str:
    found = findings.plain
    tables = [_dropped_table(found), *([_kinds_table(found["noise"])] if found["noise"] else [])]
    tables += [_cuts_table(found), _sides_table(found), _files_table(found, brief=True), _bins_table(found)]
    return "\n\n".join([_lead(found), *(str(table) for table in tables if table.rows)])


def _pairs_table(found: Record, examples: list[Record]) -> Table:
    rows = [
        [_shown(one["score"], ".3g"), one["source"], one["target"], f"{one['file']}:{one['line']}"] for one in examples
    ]
    return Table(["score", found["source_lang"], found["target_lang"], "from"], rows)


def _examples(found: Record, title: str, examples: list[Record]) -> Iterator[Block]:
    if examples:
        yield Details(title, _pairs_table(found, examples))


def _noise_blocks(found: Record, scores: np.ndarray) -> Iterator[Block]:
    scale = "probability of noise" if found["calibrated"] else f"score (higher is {found['higher_is']})"
    yield histogram("Scores", {"pairs": scores}, scale)
    if kinds := (found["noise"] or {}).get("kinds"):
        note = "Pairs that score above 0.5, each under its likeliest kind."
        yield bar_chart("Kinds of noise", {one["kind"]: 100 * one["share"] for one in kinds}, "% of pairs", note=note)
        for one in kinds:
            title = f"{one['kind'].capitalize()}: {one['pairs']:,} ({one['share']:.1%})"
            yield from _examples(found, title, one["examples"])


def _cut_blocks(found: Record) -> Iterator[Block]:
    estimates = " The last two columns are the scorer's own estimates." * found["calibrated"]
    yield f"Read the pairs near each cut, and take the last one at which you would still train on them.{estimates}"
    yield _cuts_table(found)
    along = {(one["file"], one["line"]): one for cut in found["cuts"] for one in cut["examples"][:2]}
    if along:
        yield _pairs_table(found, list(along.values()))
    for cut in found["cuts"]:
        yield from _examples(found, f"More pairs near {cut['score']:g}", cut["examples"])


def _side_blocks(found: Record, charted: dict[str, np.ndarray]) -> Iterator[Block]:
    yield _sides_table(found)
    limit = int(np.percentile([charted[side] for side in SIDES], 99.5))
    lengths = {found[f"{side}_lang"]: charted[side].clip(max=limit) for side in SIDES}
    yield histogram("Lengths", lengths, f"subwords, capped at {limit}")
    ratios = np.log2(charted["target"] / charted["source"]).clip(-3, 3)
    yield histogram(
        "Length ratios", {"pairs": ratios}, "log₂ of target over source", "At 1 the target is twice as long."
    )
    yield "Languages are identified in a sample."


def _relevance_blocks(found: Record, charted: dict[str, np.ndarray]) -> Iterator[Block]:
    yield _bins_table(found)
    if relevance := found["relevance"]:
        note = "The wanted text is the validation text, with any trusted text that is like it. Its typical pair has 1."
        yield histogram("Relevance", {"pairs": charted["relevance"]}, "likeness to the wanted text", note)
        yield bar_chart(
            "Utility of each bin", {one["name"]: np.exp(one["utility"]) for one in found["bins"]}, "of the most"
        )
        yield from _examples(found, "Most like the wanted text", relevance["most"])
        yield from _examples(found, "Least like the wanted text", relevance["least"])
    for one in found["bins"]:
        yield from _examples(found, f"Pairs from {one['name']}", one["examples"])


def _sections(findings: Findings) -> Iterator[Section]:
    found, charted = findings.plain, findings.charted
    facts = {"read": f"{found['read']:,}", "usable": f"{found['kept']:,}"}
    facts["repeated"] = f"{found['duplicates']['share']:.1%}"
    facts |= {"noise": f"{found['noise']['share']:.1%}"} if found["noise"] else {}
    facts |= {name: f"{size:,}" for name, size in found["splits"].items()}
    yield Section("", [Facts(facts), _files_table(found)])
    if found["dropped"]:
        examples = (
            block
            for one in found["dropped"]
            for block in _examples(found, f"Dropped: {one['reason']}", one["examples"])
        )
        yield Section("Dropped before scoring", [_dropped_table(found), *examples])
    yield Section("Noise", list(_noise_blocks(found, charted["scores"])))
    yield Section("Choosing a cut", list(_cut_blocks(found)))
    yield Section("Lengths and languages", list(_side_blocks(found, charted)))
    yield Section("What training will see", list(_relevance_blocks(found, charted)))
    yield Section("Next", [Table(["purpose", "command"], [[_PURPOSES[n], line] for n, line in found["next"].items()])])


def write_report(findings: Findings, directory: Path) -> Path:
    """Write the JSON and the page, and return the page's path."""
    found = findings.plain
    title = f"{Path(found['data']).resolve().name}: {found['source_lang']} to {found['target_lang']}"
    write_output(directory / JSON, json.dumps(found, indent=2, ensure_ascii=False, allow_nan=False) + "\n")
    write_output(directory / PAGE, render_page(title, _lead(found), list(_sections(findings))))
    return directory / PAGE
