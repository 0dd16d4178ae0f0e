"""The options of ``prepare``, ``score`` and ``bin``. Importing this module is instant."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge

from data_prep.errors import InputError
from data_prep.options.bins import BinOptions
from data_prep.options.reading import ReadOptions
from data_prep.options.scoring import ScorerOptions
from data_prep.runtime.checks import Checked, Count, Positive, Seed

FEWEST_VALID_PAIRS = 10

Length = Annotated[int, Ge(2)]


@dataclass(frozen=True, kw_only=True)
class SubwordOptions(Checked):
    vocab_size: Annotated[
        Annotated[int, Ge(8)] | None, "joint subwords to learn (default: 2,000 to 32,000, by corpus size)"
    ] = None
    spm_model: Annotated[Path | None, "reuse this SentencePiece model", "--sentencepiece-model"] = None
    srcdict: Annotated[Path | None, "reuse this fairseq source dictionary"] = None
    tgtdict: Annotated[Path | None, "reuse this fairseq target dictionary"] = None
    remove_bpe: Annotated[
        Literal["subword_nmt", "sentencepiece", "none"] | None,
        "with dictionaries but no --spm-model, the text is segmented already: how to undo that",
        "?subword_nmt",
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vocab_size and (self.spm_model or self.srcdict):
            raise InputError("--vocab-size learns new subwords; --spm-model and --srcdict reuse old ones. Give one.")
        if bool(self.srcdict) != bool(self.tgtdict):
            raise InputError("Give both --srcdict and --tgtdict. For a joined dictionary, name the same file twice.")
        if bool(self.remove_bpe) != bool(self.srcdict and not self.spm_model):
            raise InputError(
                "With --srcdict and --tgtdict, give either --spm-model, for raw text, or --remove-bpe, for text that "
                "is segmented already. --remove-bpe has no other use here."
            )


@dataclass(frozen=True, kw_only=True)
class OutsideScoreOptions(Checked):
    scores: Annotated[Path | None, "use these scores: a number for each input pair, or a table of them"] = None
    score_column: Annotated[str | None, "column or JSON key of the score, in --scores or else in the corpus"] = None
    higher_is: Annotated[Literal["noisier", "cleaner"] | None, "what a high outside score means"] = None

    @property
    def given(self) -> bool:
        return bool(self.scores or self.score_column)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.given and not self.higher_is:
            raise InputError(
                "Say which way the scores run: --higher-is cleaner (Bicleaner, LaBSE) or --higher-is noisier (losses)."
            )
        if self.higher_is and not self.given:
            raise InputError("--higher-is describes outside scores. Give --scores or --score-column, or leave it out.")

    def check_alone(self, scoring: ScorerOptions) -> None:
        if self.given and scoring != ScorerOptions():
            raise InputError("Give either --scorer or outside scores (--scores, --score-column), not both.")


@dataclass(frozen=True, kw_only=True)
class LabelOptions(Checked):
    """The user's own division of the corpus, such as by domain."""

    labels: Annotated[Path | None, "a label, such as a domain, on a line for each pair of --trainpref"] = None
    label_column: Annotated[str | None, "column or JSON key of --trainpref that holds each pair's label"] = None
    label_by_file: Annotated[bool, "label each pair with the name of its --trainpref input"] = False

    @property
    def given(self) -> bool:
        return bool(self.labels or self.label_column or self.label_by_file)

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(bool, (self.labels, self.label_column, self.label_by_file))) > 1:
            raise InputError("Give only one of --labels, --label-column and --label-by-file.")


@dataclass(frozen=True, kw_only=True)
class CorpusOptions(Checked):
    """What ``prepare`` and ``score`` share."""

    source_lang: Annotated[str, "source language code", "-s"]
    target_lang: Annotated[str, "target language code", "-t"]
    trainpref: Annotated[
        tuple[Path, ...], "the corpus to score: prefixes P of P.SRC and P.TGT, or files that hold both sides"
    ]
    trustedpref: Annotated[tuple[Path, ...], "clean pairs that fit the scorer; a few thousand are enough"] = ()
    validpref: Annotated[tuple[Path, ...], "validation pairs, to remove from the corpus"] = ()
    testpref: Annotated[Path | None, "test pairs; they are removed from the corpus and influence nothing else"] = None
    max_length: Annotated[Length, "drop training pairs with a side of more subwords, counting the end symbol"] = 256
    keep_duplicates: Annotated[bool, "keep repeats of a pair"] = False
    allow_mismatch: Annotated[bool, "only warn of text that looks swapped, shifted, copied or unlike the corpus"] = (
        False
    )
    workers: Annotated[Positive | None, "processes (default: OMP_NUM_THREADS, or else every core)"] = None
    seed: Annotated[Seed, "seed of the sample that subwords and scorer are fitted on"] = 1
    reading: ReadOptions = field(default_factory=ReadOptions)
    subwords: SubwordOptions = field(default_factory=SubwordOptions)
    scoring: ScorerOptions = field(default_factory=ScorerOptions)
    outside_scores: OutsideScoreOptions = field(default_factory=OutsideScoreOptions)

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    def __post_init__(self) -> None:
        super().__post_init__()
        for language in self.languages:
            if not re.fullmatch(r"[\w-]+", language):
                raise InputError(f"{language!r} is not a language code. Give one such as de or pt_BR, without a dot.")
        if self.source_lang.lower() == self.target_lang.lower():
            raise InputError(f"-s and -t are both {self.source_lang}. Give the two sides different codes.")
        if not self.trainpref:
            raise InputError("--trainpref names no corpus.")
        self.outside_scores.check_alone(self.scoring)


@dataclass(frozen=True, kw_only=True)
class PrepareOptions(CorpusOptions):
    validpref: Annotated[
        tuple[Path, ...], "validation pairs, for the reward and the best checkpoint; several become valid, valid1, ..."
    ] = ()
    valid_size: Annotated[Count | None, "without --validpref, the pairs to hold out (default: up to 1,000)"] = None
    destdir: Annotated[Path, "directory to write"]
    wholepref: Annotated[tuple[Path, ...], "corpora that each become one more bin, such as back-translated text"] = ()
    monopref: Annotated[tuple[Path, ...], "files of target-language sentences, for train --back-translate"] = ()
    binning: BinOptions = field(default_factory=BinOptions)
    labelling: LabelOptions = field(default_factory=LabelOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.validpref and self.valid_size is not None:
            raise InputError("--valid-size holds validation pairs out, and --validpref gives them. Give one.")
        if self.valid_size and self.valid_size < FEWEST_VALID_PAIRS:
            raise InputError(f"--valid-size must be 0, or at least {FEWEST_VALID_PAIRS}, not {self.valid_size}.")


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(CorpusOptions):
    out: Annotated[Path, "file to write: a line for each input pair; higher is noisier, nan marks a dropped pair"]


@dataclass(frozen=True, kw_only=True)
class DataBinOptions(Checked):
    """What a directory from fairseq-preprocess does not say about itself."""

    source_lang: Annotated[str | None, "source language code (default: from the file names)", "-s"] = None
    target_lang: Annotated[str | None, "target language code (default: from the file names)", "-t"] = None
    spm_model: Annotated[Path | None, "the SentencePiece model that segmented it", "--sentencepiece-model"] = None
    remove_bpe: Annotated[
        Literal["subword_nmt", "sentencepiece", "none"] | None,
        "without a model, how to undo its segmentation (default: as its dictionary suggests)",
        "?subword_nmt",
    ] = None
    validpref: Annotated[Path | None, "raw text of its validation split, for a true BLEU"] = None
    testpref: Annotated[Path | None, "raw text of its test split, for a true BLEU"] = None
    trustedpref: Annotated[tuple[Path, ...], "clean pairs that fit the scorer, without subword marks"] = ()
    max_length: Annotated[Length, "leave out training pairs with a side of more symbols, counting the end symbol"] = (
        1024
    )
    workers: Annotated[Positive | None, "processes (default: OMP_NUM_THREADS, or else every core)"] = None


@dataclass(frozen=True, kw_only=True)
class RebinOptions(Checked):
    data: Annotated[Path, "a directory from prepare or from fairseq-preprocess", "DATA"]
    binning: BinOptions = field(default_factory=BinOptions)
    outside_scores: OutsideScoreOptions = field(default_factory=OutsideScoreOptions)
    fairseq_data: DataBinOptions = field(default_factory=DataBinOptions)
    scoring: ScorerOptions = field(default_factory=ScorerOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.outside_scores.check_alone(self.scoring)
        if self.outside_scores.given and not self.outside_scores.scores:
            raise InputError("--score-column needs --scores FILE here: the table that holds the column.")
