"""A small made corpus, with data for all four tasks and some lexicons, from a toy grammar."""

import random
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from data_prep.runtime.outputs import write_output
from nmt_curriculum.words.options import FeatureOptions, TaskOptions

_STEMS = ["".join(parts) for parts in product("bdfgklmnprstvz", "aeiou", "lmnrs")]
_ENDINGS = {"noun": "et", "verb": "ize", "good": "ful", "bad": "less", "PER": "son", "LOC": "burg"}
_WORDS = {kind: [stem + ending for stem in _STEMS[index::7]] for index, (kind, ending) in enumerate(_ENDINGS.items())}


@dataclass(eq=False)
class _Word:
    form: str
    tag: str
    head: "_Word | None" = None
    entity: str = "O"


def _sentence(rng: random.Random, mood: str) -> list[_Word]:
    def noun_phrase(head: _Word, names: str, chance: float) -> list[_Word]:
        if rng.random() < chance:
            return [_Word(rng.choice(_WORDS[names]).title(), "PROPN", head, f"B-{names}")]
        noun = _Word(rng.choice(_WORDS["noun"]), "NOUN", head)
        words = [_Word(rng.choice(["the", "a"]), "DET", noun)]
        if rng.random() < 0.3:
            words.append(_Word("happily" if mood == "good" else "sadly", "ADV", noun))
        return [*words, _Word(rng.choice(_WORDS[mood]), "ADJ", noun), noun]

    verb = _Word(rng.choice(_WORDS["verb"]) + "d", "VERB")
    words = [*noun_phrase(verb, "PER", 0.5), verb, *noun_phrase(verb, "PER", 0)]
    while rng.random() < 0.45:
        place = noun_phrase(verb, "LOC", 0.6)
        words += [_Word(rng.choice(["in", "near", "from"]), "ADP", place[-1]), *place]
    return [*words, _Word(".", "PUNCT", verb)]


def _conllu(words: list[_Word]) -> str:
    heads = [words.index(word.head) + 1 if word.head else 0 for word in words]
    rows = [f"{i + 1}\t{word.form}\t_\t{word.tag}\t_\t_\t{heads[i]}\tdep\t_\t_\n" for i, word in enumerate(words)]
    return "".join(rows) + "\n"


def write_example(
    directory: Path, paragraphs: int = 1500, sentences: int = 400
) -> tuple[Path, FeatureOptions, TaskOptions]:
    """Write the files, the same every time, and give the corpus's path and the options that name the rest."""
    rng = random.Random(0)

    def text(words: list[_Word]) -> str:
        return " ".join(word.form for word in words)

    def write(name: str, lines: list[str]) -> Path:
        path, content = directory / name, "".join(lines)
        if not (path.is_file() and path.read_bytes() == content.encode()):
            write_output(path, content)
        return path

    def table(name: str, header: str, *ranges: tuple[int, int]) -> Path:
        words = [word for kind in _WORDS.values() for word in kind]
        rows = ["\t".join([word, *(str(rng.randint(*limits)) for limits in ranges)]) + "\n" for word in words]
        return write(name, [f"Word\t{header}\n", *rows])

    moods = rng.choices(["good", "bad"], k=paragraphs)
    corpus = [" ".join(text(_sentence(rng, mood)) for _ in range(rng.randint(1, 8))) + "\n" for mood in moods]
    labelled = [(mood, _sentence(rng, mood)) for mood in rng.choices(["good", "bad"], k=sentences)]
    trees = write("trees.conllu", [_conllu(words) for _, words in labelled])
    tasks = TaskOptions(
        sentiment=(write("sentiment.tsv", [f"{mood}\t{text(words)}\n" for mood, words in labelled]),),
        ner=(write("entities.conll", ["".join(f"{w.form} {w.entity}\n" for w in s) + "\n" for _, s in labelled]),),
        pos=(trees,),
        parsing=(trees,),
    )
    features = FeatureOptions(
        aoa=table("aoa.tsv", "Nsyll\tAoA", (2, 3), (3, 16)),
        concreteness=table("concreteness.tsv", "Conc.M", (1, 5)),
        imageability=table("imageability.tsv", "IMAG", (1, 7)),
        titles=write("titles.txt", [f"{name.title()}\n" for name in _WORDS["LOC"]]),
        supersenses=table("supersenses.tsv", "frequency", (0, 1)),
        synsets=table("synsets.tsv", "frequency", (0, 1)),
    )
    return write("corpus.txt", corpus), features, tasks
