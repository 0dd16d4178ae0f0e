"""How models of the reference setting cope with text as people write it, and what augmentation costs.

    python scripts/benchmarks/benchmark_text.py DATA --out DIR

DATA holds ``bench/subtitles`` and ``parallel/software``. Finished steps are kept in DIR, so the script resumes.
"""

import argparse
import json
import lzma
import re
import string
import time
import unicodedata
from pathlib import Path
from random import Random
from typing import Any
from xml.etree import ElementTree

import sacrebleu

from data_prep.formats.lines import read_lines
from data_prep.runtime.atomic import write_json, write_text
from nmt_curriculum.cli.main import main as command
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.options.text import TextOptions
from nmt_curriculum.translation import Translator

LANGUAGES = {"subtitles": ("fr", "en"), "software": ("en", "fur")}
ARMS = {"default": "auto", "none": "none", "heavy": "merge:0.02,title:0.05,upper:0.05,noise:0.03,copy:0.03"}
HANDLING = {"on": TextOptions(), "off": TextOptions(split_sentences=False, recase=False, protect=False)}
REFERENCE = {"arch": "transformer_micro", "max_tokens": 1024, "max_update": 3000}
SENTENCES, THINGS_OF_A_KIND, TIMED_UPDATES = 240, 20, 200
PLACEHOLDER = re.compile(r"(\{[^{}]*\}|<[^<>]*>|%[\d$]*\w|&\w+;)")
# In a shape, 9 is a digit, a is a small letter and A a capital, if they stand between « and ».
SHAPES = {
    "numbers": ["«99999»", "«9999999»", "«999»-«9999»", "+«99»«999999999»", "«99».«9999»"],
    "URLs": ["https://«aaaaa».org/«aaa»/«Aa9a»?id=«999»", "www.«aaaaaa».com", "ftp://«aaa».«aaaa».net/«aa»_«99».zip"],
    "e-mail": ["«aaaa».«aaaaa»@«aaaaa».fr", "«aaa99»+«aaa»@mail.«aaaa».co.uk"],
    "codes": ["«AA»-«9999»-«A»", "«A9A99AA9»", "«AAA»«999»/«99»", "«9a99a9aa»"],
    "emoji": ["🐶", "👩‍👩‍👧", "🇮🇸", "👍🏽", "🎉🎉", "❤️"],
    "placeholders": ["{«aaaa»}", "%«9»$d", "{{«aaa»_«aa»}}", "${«AAAA»}", "%(«aaaa»)s", "{«9»}"],
    "tags": ["<b>|</b>", '<g id="«99»">|</g>', '<span class="«aaaa»">|</span>', "[i]|[/i]"],
}


def software_splits(data: Path, folder: Path) -> None:
    """Mozilla's Friulian memory, with each English string once, cut at random."""
    with lzma.open(data / "parallel/software/fur.tmx.xz") as stream:
        units = [
            [" ".join("".join(seg.itertext()).split()) for seg in unit.iter("seg")]
            for unit in ElementTree.parse(stream).iter("tu")
        ]
    pairs = list({unit[0].lower(): unit for unit in units if len(unit) == 2 and all(unit)}.values())
    Random(0).shuffle(pairs)
    for name, part in {"test": pairs[:1000], "valid": pairs[1000:1500], "train": pairs[1500:]}.items():
        for side, language in enumerate(LANGUAGES["software"]):
            write_text(folder / f"{name}.{language}", "".join(f"{pair[side]}\n" for pair in part))


def prepared(data: Path, out: Path, corpus: str) -> Path:
    folder, destination = data / "bench" / corpus, out / corpus / "data"
    if not (destination / "corpus.json").exists():
        if corpus == "software":
            software_splits(data, folder := out / corpus / "text")
        splits = [name for name in ("train", "valid", "test", "trusted") if any(folder.glob(f"{name}.*"))]
        source, target = LANGUAGES[corpus]
        prefixes = [f"--{name}pref={folder / name}" for name in splits]
        run(["prepare", "-s", source, "-t", target, *prefixes, "--vocab-size=2000", f"--destdir={destination}"])
    return destination


def run(words: list[str]) -> None:
    if status := command(words):
        raise SystemExit(status)


def chrf(outputs: list[str], references: list[str]) -> float:
    return sacrebleu.CHRF(lowercase=True).corpus_score(outputs, [references]).score


def outside_placeholders(change: Any, line: str) -> str:
    return "".join(part if number % 2 else change(part) for number, part in enumerate(PLACEHOLDER.split(line)))


def in_fours(lines: list[str]) -> list[str]:
    return [" ".join(lines[at : at + 4]) for at in range(0, len(lines), 4)]


def made(shape: str, rng: Random) -> str:
    choices = {"9": "123456789", "a": string.ascii_lowercase, "A": string.ascii_uppercase}
    return re.sub("«(.*?)»", lambda part: "".join(rng.choice(choices[letter]) for letter in part[1]), shape)


def things_to_copy(pairs: list[tuple[str, str]]) -> list[tuple[str, list[str], str, str]]:
    """Each case's kind, things, source and reference. A thing replaces or marks a name on both sides."""
    rng, hosts = Random(0), []
    for pair in pairs:
        names = [set(re.findall(r"(?<!\S)[A-Z]\w{2,}(?![^\s.,?!])", PLACEHOLDER.sub("_", side))) for side in pair]
        shared = sorted(name for name in names[0] & names[1] if pair[0].count(name) == pair[1].count(name) == 1)
        hosts += [(pair, name) for name in shared[:1] if len(pair[0].split()) > 2]
    rng.shuffle(hosts)
    cases = []
    for number, kind in enumerate(list(SHAPES) * THINGS_OF_A_KIND):
        pair, name = hosts[number % len(hosts)]
        thing = made(rng.choice(SHAPES[kind]), rng)
        source, reference = (side.replace(name, thing.replace("|", name)) for side in pair)
        cases.append((kind, thing.split("|"), source, reference))
    return cases


def measure(translator: Translator, pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """Scores of changed text are percentages of the chrF, ignoring case, of the same text as tidy sentences."""
    sources, references = (list(side) for side in zip(*pairs, strict=True))
    outputs = translator.translate(sources)
    result: dict[str, Any] = {"bleu": sacrebleu.corpus_bleu(outputs, [references]).score}
    tidy = [n for n, line in enumerate(sources) if line[0].isupper() and re.fullmatch(r"[^.?!]+[.?!]", line)][
        :SENTENCES
    ]
    sources, references, outputs = ([lines[n] for n in tidy] for lines in (sources, references, outputs))
    changes = {
        "capitals": str.upper,
        "title case": lambda text: re.sub(r"(?<!\S)\w", lambda letter: letter[0].upper(), text),
        "unicode": lambda text: re.sub(r"(\w{3})(?=\w{3})", "\\1\xad", unicodedata.normalize("NFD", text)),
    }
    for name, change in changes.items():
        changed = translator.translate([outside_placeholders(change, line) for line in sources])
        result[name] = 100 * chrf(changed, references) / chrf(outputs, references)
    together = chrf(translator.translate(in_fours(sources)), in_fours(references))
    result["paragraphs"] = 100 * together / chrf(in_fours(outputs), in_fours(references))

    kinds, things, sources, references = (list(column) for column in zip(*things_to_copy(pairs), strict=True))
    translator.handler.routes.clear()
    outputs = translator.translate(sources)
    intact = [all(output.count(part) == 1 for part in parts) for parts, output in zip(things, outputs, strict=True)]
    result["intact"] = 100 * sum(intact) / len(intact)
    result["intact by kind"] = {k: sum(i for i, own in zip(intact, kinds, strict=True) if own == k) for k in SHAPES}
    result["routes"] = dict(translator.handler.routes)

    def rest(lines: list[str]) -> list[str]:
        """The things would swamp the score, so one letter takes the place of each."""
        return [re.sub("|".join(map(re.escape, own)), "§", line) for own, line in zip(things, lines, strict=True)]

    result["chrf around things"] = chrf(rest(outputs), rest(references))
    return {**result, "sentences": len(tidy)}


def slowdown(data: Path) -> float:
    """Percent more CPU time an update, with two runs' updates in turn. The lexicon's cost is spread over a run."""
    envs = [CurriculumEnv(data, augment=ARMS[arm], decision_interval=50, **REFERENCE) for arm in ("none", "default")]
    seconds = [[], []]
    for env in envs:
        env.restart(1)
    for _ in range(50 + TIMED_UPDATES):
        for env, own in zip(envs, seconds, strict=True):
            if env.tally.updates == env.decision_end:
                env.begin(env.bins.only(slice(None)))
            start = time.process_time()
            env.update()
            own.append(time.process_time() - start)
    plain, augmented = (sum(own[50:]) / TIMED_UPDATES * REFERENCE["max_update"] + sum(own[:50]) for own in seconds)
    return 100 * (augmented / plain - 1)


def cached(path: Path, compute: Any) -> None:
    if not path.exists():
        write_json(path, compute())
    print(path, json.dumps(json.loads(path.read_bytes(), parse_float=lambda text: round(float(text), 2))), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    parser.add_argument("--arms", nargs="*", choices=ARMS, default=["default", "none"])
    parser.add_argument("--handling", nargs="*", choices=HANDLING, default=list(HANDLING))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--policy", default="dqn")
    parser.add_argument("--split", default="test")
    parser.add_argument("--no-timing", action="store_true")
    options = parser.parse_args()
    for corpus in options.corpora:
        data = prepared(options.data, options.out, corpus)
        sides = (read_lines(data / "raw" / f"{options.split}.{language}") for language in LANGUAGES[corpus])
        pairs = list(zip(*sides, strict=True))
        for arm, seed in ((arm, seed) for seed in options.seeds for arm in options.arms):
            directory = data.parent / f"{arm}-{seed}"
            flags = {**REFERENCE, "augment": ARMS[arm], "seed": seed, "policy": options.policy, "log_format": "none"}
            words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
            if not (directory / "summary.json").exists():
                run(["train", str(data), f"--save-dir={directory}", *words])
            for name in options.handling:
                translator = Translator(directory, text=HANDLING[name])
                cached(Path(f"{directory}-{options.split}-{name}.json"), lambda t=translator, p=pairs: measure(t, p))
        if not options.no_timing:
            cached(data.parent / "slowdown.json", lambda d=data: {"percent slower": slowdown(d)})


if __name__ == "__main__":
    main()
