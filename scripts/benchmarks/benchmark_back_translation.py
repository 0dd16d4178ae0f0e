"""A policy with and without --back-translate, at about equal CPU time.

    python scripts/benchmarks/benchmark_back_translation.py DATA --out DIR

DATA holds ``bench/``. Translating takes time, so a run that back-translates gets only --share of the updates, and the
table gives the CPU seconds that each took. Finished runs are kept in DIR, so the script resumes.
"""

import argparse
import json
import shutil
import time
from pathlib import Path
from statistics import mean

from data_prep.formats.lines import read_lines
from data_prep.runtime.atomic import write_json, write_text
from nmt_curriculum.cli.main import main as command
from nmt_curriculum.reports.table import Table
from nmt_curriculum.runs import rundir

# Each setting's corpus. The medical one keeps few medical pairs, and captions get medical text, which cannot help.
SETTINGS = {
    "everyday-90": "everyday-90",
    "medical-1000": "medical",
    "captions-wrong-domain": "captions-0",
}
ARMS = {
    "without": "",
    "with": "--back-translate",
    "untagged": "--back-translate --no-back-translate-tag",
    "sampled": "--back-translate --back-translate-topk=10",
    "1-round": "--back-translate --back-translate-rounds=1",
    "6-rounds": "--back-translate --back-translate-rounds=6",
}
MEDICAL_PAIRS = 1000


def run(words: list[str]) -> None:
    if status := command(words):
        raise SystemExit(status)


def split_medical(bench: Path, out: Path) -> None:
    """The first medical pairs stay in the corpus. Of the others only the English is kept, as monolingual text."""
    german, english, kinds = (list(read_lines(bench / "medical" / f"train.{end}.gz")) for end in ("de", "en", "kind"))
    removed = set([number for number, kind in enumerate(kinds) if kind == "medical"][MEDICAL_PAIRS:])
    for name, lines, wanted in (("train.de", german, False), ("train.en", english, False), ("mono.en", english, True)):
        write_text(out / name, "".join(f"{line}\n" for n, line in enumerate(lines) if (n in removed) == wanted))


def prepared(bench: Path, out: Path, setting: str) -> Path:
    data, text = out / setting / "data", out / "medical-text"
    if not (data / "corpus.json").exists():
        prefixes = {name: bench / SETTINGS[setting] / name for name in ("train", "trusted", "valid", "test")}
        if setting != SETTINGS[setting]:
            split_medical(bench, text)
            prefixes["mono"] = text / "mono.en"
        if setting == "medical-1000":
            prefixes["train"] = text / "train"
        flags = [f"--{name}pref={path}" for name, path in prefixes.items()]
        run(["prepare", "-s", "de", "-t", "en", *flags, "--vocab-size=2000", "--workers=1", f"--destdir={data}"])
    return data


def measured(data: Path, directory: Path, flags: list[str]) -> dict[str, float]:
    if not (result := Path(f"{directory}.json")).exists():
        shutil.rmtree(directory, ignore_errors=True)  # half-done work would flatter the time
        start = time.process_time()
        run(["train", str(data), f"--save-dir={directory}", "--cpu", "--log-format=none", *flags])
        write_json(result, {**(rundir.read_summary(directory) or {}), "cpu_seconds": time.process_time() - start})
    return json.loads(result.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=["without", "with"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--policy", default="dqn")
    parser.add_argument("--updates", type=int, default=7500)
    parser.add_argument("--share", type=float, default=0.9)
    options, rows = parser.parse_args(), []
    for setting in options.settings:
        data = prepared(options.data / "bench", options.out, setting)
        for arm in options.arms:
            updates = round(options.updates * (options.share if ARMS[arm] else 1))
            name = f"{arm}-{options.policy.replace(':', '=')}-{updates}"
            flags = [*ARMS[arm].split(), f"--policy={options.policy}", f"--max-update={updates}"]
            runs = [
                measured(data, data.parent / f"{name}-{seed}", [*flags, f"--seed={seed}"]) for seed in options.seeds
            ]
            means = [mean(one[key] for one in runs) for key in ("cpu_seconds", "valid_bleu", "test_bleu")]
            rows.append([setting, arm, updates, *(f"{value:.1f}" for value in means)])
    print(Table(["setting", "arm", "updates", "CPU seconds", "valid BLEU", "test BLEU"], rows))


if __name__ == "__main__":
    main()
