"""The README of an exported model: what it is, how it was trained, and how to use it."""

from pathlib import Path
from typing import Any

import yaml

from data_prep.languages import parse_language
from nmt_curriculum.runs import rundir

TEXT_HANDLING = (
    "The model takes one sentence at a time, as it is written: any normalisation is part of the subword model. "
    "`nmt-curriculum translate` also splits paragraphs, recases capitals, and checks that numbers, URLs, tags and "
    "placeholders arrive. `nmt_curriculum.text.handling.TextHandler` does the same around an exported model."
)
SEGMENTED = (
    "The data came without its subword model. Give the model text that is tokenised and segmented as the training "
    "text was, with spaces between the subwords, and undo that in its output."
)


def _training(checkpoint: Path, state: dict[str, Any], base_model: str | None) -> list[str]:
    setup, run = state["setup"], checkpoint.parent
    start = f"fine-tuned from `{base_model}`" if base_model else f"a `{setup['arch']}` trained from nothing"
    lines = [f"The model is {start} with nmt-curriculum."]
    if "environment" in state:
        lines.append(f"These are its weights after {state['environment']['tally']['updates']:,} updates.")
    if checkpoint.name != rundir.BEST or not (run / rundir.CONFIG).is_file():
        return lines
    policy = rundir.read_config(run)["policy"]
    lines.append(f"The policy `{Path(policy).name}` chose what it trained on.")
    summary = rundir.read_summary(run) or {}
    if splits := [name for name in ("valid", "test") if f"{name}_bleu" in summary]:
        lines += ["", "| Split of its own data | BLEU | chrF |", "|---|--:|--:|"]
        lines += [f"| {name} | {summary[f'{name}_bleu']:.2f} | {summary[f'{name}_chrf']:.2f} |" for name in splits]
        lines += [
            "",
            f"Measured by nmt-curriculum at beam 5, before export: `{summary[f'{splits[0]}_bleu_signature']}`.",
        ]
    return lines


def model_card(checkpoint: Path, state: dict[str, Any], library: str, usage: str, raw_text: bool = True) -> str:
    """It names no folder of the user's, since it may be published."""
    languages = [parse_language(spelling) for spelling in state["languages"]]
    names = [one.language_name() if one else given for one, given in zip(languages, state["languages"], strict=True)]
    start = Path(state["setup"]["finetune_from_model"] or "")
    on_hub = bool(start.name) and not start.is_absolute()
    header = {
        "language": [language.language for language in languages if language],
        "library_name": library,
        "pipeline_tag": "translation",
        **({"base_model": start.as_posix()} if on_hub else {}),
    }
    lines = [
        f"---\n{yaml.safe_dump(header)}---\n",
        f"# {names[0]} to {names[1]}\n",
        *_training(checkpoint, state, start.as_posix() if on_hub else start.name),
        *(["", "The licence of the model that it started from applies to it too."] if start.name else []),
        f"\n## Use\n\nIn this folder:\n\n```python\n{usage.strip()}\n```\n",
        TEXT_HANDLING if raw_text else SEGMENTED,
    ]
    return "\n".join(lines) + "\n"
