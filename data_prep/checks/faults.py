"""What is plainly wrong with a text, in words that give the cause and the remedy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from data_prep.checks.alignment import Lexicon, find_shift, unrelated
from data_prep.checks.overlap import SentenceSet, loose_form
from data_prep.checks.sides import Sides, named_crosswise
from data_prep.checks.surface import Surface
from data_prep.formats.pairs import Block
from data_prep.options import FEWEST_VALID_PAIRS

CORPUS_PAIRS = 4000  # enough to judge by
_STRETCHES, _STRETCH_LINES = 10, 200
_CHARACTERS = 400  # of each sentence
_SWAP = "Exchange its two files or columns, or check -s, -t and --columns."


@dataclass(frozen=True)
class Text:
    """Stretches from all through an input, in their order, without the empty pairs."""

    name: str  # such as "--validpref dev.de and dev.en"
    pairs: Block
    lines: np.ndarray  # from 1

    @classmethod
    def of(cls, name: str, block: Block, stretches: int = _STRETCHES) -> "Text":
        rows = np.flatnonzero([bool(s.strip() and t.strip()) for s, t in zip(block.source, block.target, strict=True)])
        if len(rows) > stretches * _STRETCH_LINES:
            rows = np.concatenate([part[:_STRETCH_LINES] for part in np.array_split(rows, stretches)])
        sides = ([side[row][:_CHARACTERS] for row in rows.tolist()] for side in (block.source, block.target))
        return cls(name, Block(next(sides), next(sides)), rows + 1)


def too_little(name: str, valid: Block) -> Iterator[str]:
    pairs = zip(valid.source, valid.target, strict=True)
    count = len({(source.strip(), target.strip()) for source, target in pairs if source.strip() and target.strip()})
    if count < FEWEST_VALID_PAIRS:
        yield (
            f"{name} has only {count} different pair{'s' * (count != 1)}, too little to reward an agent or to pick a "
            f"checkpoint. Give at least {FEWEST_VALID_PAIRS}, and some hundreds if you can, or leave out --validpref."
        )


def copies(held_out: dict[str, Block]) -> Iterator[str]:
    """Of validation and test texts, by their names."""
    forms = {name: set(map(loose_form, block.source)) - {""} for name, block in held_out.items()}
    for (first, ours), (second, theirs) in combinations(forms.items(), 2):
        if 2 * len(ours & theirs) > min(len(ours), len(theirs)):
            yield (
                f"{first} and {second} are copies of each other, with {len(ours & theirs):,} sources in common. "
                "Text that steers training cannot also test it. Give different text, or leave one out."
            )


def copy_of_corpus(name: str, text: Block, corpus: Block) -> Iterator[str]:
    """``corpus`` is a sample that includes the pairs which were dropped."""
    pairs = SentenceSet(map(" ".join, zip(text.source, text.target, strict=True)))
    share = pairs.holds(list(map(" ".join, zip(corpus.source, corpus.target, strict=True)))).mean()
    if share >= 0.9:
        yield f"{name} is a copy of the training corpus, and has {share:.0%} of its pairs. Give other text, or none."


class Reference:
    """A sample of the corpus, against which other text is judged."""

    def __init__(self, sample: Block, languages: tuple[str, str]) -> None:
        self.pairs = Text.of("", sample, CORPUS_PAIRS // _STRETCH_LINES).pairs
        self.languages = languages
        self.sides = Sides(self.pairs)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.pairs)

    @cached_property
    def surfaces(self) -> list[Surface]:
        return [Surface(side[:1000]) for side in (self.pairs.source, self.pairs.target)]

    def wrongly_named(self, text: Text) -> Iterator[str]:
        if named_crosswise(text.pairs, self.languages):
            source, target = self.languages
            yield f"{text.name} has its sides swapped: the {source} side is in {target}, and the reverse. {_SWAP}"

    def swapped(self, text: Text) -> Iterator[str]:
        if self.sides.swapped(text.pairs):
            yield f"{text.name} has its sides swapped, compared with the rest of the corpus. {_SWAP}"

    def _side_faults(self, text: Text, axis: int) -> Iterator[str]:
        sentences, language = (text.pairs.source, text.pairs.target)[axis], self.languages[axis]
        if found := self.sides.other_language(sentences, axis, language):
            yield (
                f"The {language} side of {text.name} is in another language than the corpus's: it looks like "
                f"{found!r}. Check the file and its columns."
            )
        surfaces = {text.name: Surface(sentences[:1000]), "the training corpus": self.surfaces[axis]}
        for treated, raw in (list(surfaces), list(surfaces)[::-1]):
            if difference := surfaces[treated].beyond(surfaces[raw]):
                treatment, share, other_share = difference
                yield (
                    f"The {language} side of {treated} is {treatment} ({share:.0%} of its sentences), but that of "
                    f"{raw} is not ({other_share:.0%}). Give raw text for both, or treat both alike."
                )

    def faults(self, text: Text) -> Iterator[str]:
        """Of validation, test or trusted text. The first may be the cause of the others."""
        yield from self.swapped(text)
        for axis in range(2):
            yield from self._side_faults(text, axis)
        if shift := find_shift(text.pairs, self.lexicon):
            line, (source, target) = text.lines[shift.start] + max(0, -shift.lines), self.languages
            yield (
                f"{text.name} is shifted: from about line {line:,}, each {source} line is translated by the {target} "
                f"line {abs(shift.lines)} {'below' if shift.lines > 0 else 'above'} it. "
                "Look there for a missing or an extra line."
            )
        elif unrelated(text.pairs, self.lexicon):
            yield (
                f"{text.name} is misaligned: a source fits its own target no better than any other line. "
                "Check that both sides come from one text, and that neither was shifted, shuffled or sorted."
            )
