"""The 21 features of a paragraph, in three groups: computed once for a corpus, and cached."""

import functools
import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from gensim.models import KeyedVectors

from data_prep.errors import InputError
from data_prep.formats.lines import open_binary, read_bytes
from data_prep.runtime.atomic import atomic_path
from nmt_curriculum.words.corpus import CACHE_VERSION, UNKNOWN, Corpus
from nmt_curriculum.words.hashing import digest
from nmt_curriculum.words.measures import formulas, lexicons
from nmt_curriculum.words.measures.formulas import Measure, Values
from nmt_curriculum.words.options import SYNTAX, FeatureOptions
from nmt_curriculum.words.vectors import train_vectors

logger = logging.getLogger(__name__)

# For each feature, the options that can name its lexicon; the first that is given is used.
LEXICONS = {
    "age_of_acquisition": ("aoa",),
    "concreteness": ("concreteness",),
    "imageability": ("imageability",),
    "conventionalisation": ("titles",),
    "syllables": ("aoa",),
    "supersense_frequency": ("supersenses", "wordnet"),
    "synset_frequency": ("synsets", "wordnet"),
}
FEATURES = {
    "diversity": ("types", "type_token_ratio", "entropy", "simpson_index", "quadratic_entropy"),
    "simplicity": ("word_lm", "character_lm", *SYNTAX),
    "prototypicality": tuple(LEXICONS),
}
ALL_FEATURES = tuple(name for names in FEATURES.values() for name in names)
# A table's columns by preference, and the value of a word that it lacks; NaN leaves such a word out of the mean.
_TABLES = {
    "age_of_acquisition": (("AoA_Kup_lem", "AoA_Kup", "Rating.Mean", "AoA"), 25.0),
    "syllables": (("Nsyll", "syllables"), 5.0),
    "concreteness": (("Conc.M", "concreteness", "CONC"), np.nan),
    "imageability": (("IMAG", "imageability"), np.nan),
    "supersense_frequency": (("frequency",), np.nan),
    "synset_frequency": (("frequency",), np.nan),
}


@dataclass(frozen=True)
class Features:
    """``files`` has a cached column for each usable feature, and ``left_out`` the reason for each other one."""

    corpus: Corpus
    files: dict[str, Path]
    left_out: dict[str, str]
    probabilities: Literal["corpus", "paragraph"] = "corpus"

    def values(self, name: str) -> Values:
        """One for each paragraph; NaN where the lexicon knows none of its words."""
        return np.load(self.files[name])

    def standardised(self, name: str) -> Values:
        """Less the mean, over the standard deviation. A paragraph without a value counts as average."""
        values = self.values(name)
        return np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))

    def group(self, group: str) -> list[str]:
        return [name for name in FEATURES[group] if name in self.files]


class _Measures:
    """Builds each feature's measure, sharing what several need."""

    def __init__(self, corpus: Corpus, options: FeatureOptions, encoding: str) -> None:
        self.corpus, self.options, self.encoding = corpus, options, encoding

    @functools.cached_property
    def vectors(self) -> KeyedVectors:
        """Vectors from a fixed shuffle, so that no feature depends on the order being searched."""
        return train_vectors(self.corpus, np.random.default_rng(0).permutation(len(self.corpus)), seed=0)

    @functools.cached_property
    def types(self) -> list[str]:
        return self.corpus.types()

    def build(self, name: str, lexicon: str | None) -> Measure:
        corpus = self.corpus
        if lexicon:
            return self._from_lexicon(name, lexicon, getattr(self.options, lexicon))
        if name in SYNTAX:
            return lambda block: corpus.array("syntax")[block.paragraphs, SYNTAX.index(name)]
        if name in ("types", "type_token_ratio"):
            return lambda block: np.diff(block.counts.indptr) / (1 if name == "types" else block.lengths)
        if name in ("word_lm", "character_lm"):
            return (formulas.word_language_model if name == "word_lm" else formulas.character_language_model)(corpus)
        if name == "quadratic_entropy":
            formula = formulas.quadratic_entropy(self.vectors[corpus.words])
        else:
            formula = formulas.entropy if name == "entropy" else formulas.simpson_index
        return formulas.over_probabilities(corpus, self.options.probabilities, formula)

    def _from_lexicon(self, name: str, lexicon: str, path: Path) -> Measure:
        if lexicon == "titles":
            return self._title_count(path)
        columns, unknown = _TABLES[name]
        if lexicon == "wordnet":
            senses = lexicons.read_first_senses(path, self.encoding)
            classes = {lemma: pair[name == "supersense_frequency"] for lemma, pair in senses.items()}
            ratings = formulas.shares_in_class(self.corpus, classes)
        else:
            ratings = lexicons.read_ratings(path, columns, self.encoding, bare=name != "syllables")
            ratings = {**{word.lower(): value for word, value in ratings.items()}, **ratings}
        if name == "imageability":
            return formulas.mean_over_tokens(self._extend_imageability(ratings))
        return formulas.mean_over_tokens(
            np.array([ratings.get(token, ratings.get(token.lower(), unknown)) for token in self.types])
        )

    def _extend_imageability(self, ratings: dict[str, float]) -> Values:
        """For each type, the probability that its rating is above the median, by logistic regression on its vector."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import scale

        words = self.corpus.words
        rated = [index for index, word in enumerate(words) if ratings.get(word)]  # MRC writes 0 for no rating
        values = np.array([ratings[words[index]] for index in rated])
        if len(set(values)) < 2:
            return np.full(len(self.types), np.nan)
        vectors = scale(self.vectors[words].astype(np.float64))
        above = values > np.median(values) if values.max() > np.median(values) else values == values.max()
        by_word = LogisticRegression(max_iter=1000).fit(vectors[rated], above).predict_proba(vectors)[:, 1]
        by_word[[word == UNKNOWN for word in words]] = np.nan
        return by_word[self.corpus.array("word_of_type")]

    def _title_count(self, path: Path) -> Measure:
        from nmt_curriculum.words.annotation import tokenise

        index = {token: number for number, token in enumerate(self.types)}
        tokenised = (tokenise(title, self.corpus.model) for title in lexicons.read_titles(path, self.encoding))
        titles = ([index.get(token, -1) for token in title] for title in tokenised)
        return formulas.phrase_count(title for title in titles if -1 not in title)


def _file_digest(path: Path) -> str:
    with open_binary(path) as stream:
        return digest(*read_bytes(stream, str(path)))


def _lexicon(name: str, options: FeatureOptions) -> str | None:
    return next((option for option in LEXICONS.get(name, ()) if getattr(options, option)), None)


def _needs(name: str) -> str:
    return "needs " + " or ".join(f"--{option}" for option in LEXICONS[name])


def check_lexicons(options: FeatureOptions, needed: Iterable[str] = ()) -> None:
    """Find a mistyped path, or a ``needed`` feature without its lexicon, before the long pass over the corpus."""
    for name in LEXICONS:
        if lexicon := _lexicon(name, options):
            with open_binary(getattr(options, lexicon)):
                pass
        elif name in needed:
            raise InputError(f"The order uses {name}, which {_needs(name)}. Supply it, or take it out of the weights.")


def compute_features(
    corpus: Corpus,
    options: FeatureOptions | None = None,
    names: Iterable[str] = ALL_FEATURES,
    encoding: str = "utf-8",
    workers: int = 1,
) -> Features:
    """The features in ``names``, less those that lack their lexicon or parser or that are the same everywhere."""
    options = options or FeatureOptions()
    if unknown := set(names := list(names)) - set(ALL_FEATURES):
        raise InputError(f"The feature {min(unknown)!r} is unknown. Choose from {', '.join(ALL_FEATURES)}.")
    builder = _Measures(corpus, options, encoding)
    files, left_out = {}, {}
    for name in names:
        lexicon = _lexicon(name, options)
        if name in LEXICONS and not lexicon:
            left_out[name] = _needs(name)
            continue
        if name in SYNTAX and np.isnan(corpus.array("syntax")[0, SYNTAX.index(name)]):
            left_out[name] = "needs a --spacy-model with a parser"
            continue
        source = [lexicon, encoding, _file_digest(getattr(options, lexicon))] if lexicon else options.probabilities
        path = corpus.directory / "features" / f"{name}-{digest(CACHE_VERSION, source)}.npy"
        if not path.exists():
            logger.info("Computing %s", name)
            with ThreadPoolExecutor(workers) as threads, atomic_path(path) as scratch:
                np.save(
                    scratch, np.concatenate(list(threads.map(builder.build(name, lexicon), formulas.blocks(corpus))))
                )
        values = np.load(path)
        known = values[~np.isnan(values)]
        if len(known) and np.ptp(known) > 1e-9 * np.abs(known).max():
            files[name] = path
        else:
            left_out[name] = "is the same for every paragraph" + (f"; check --{lexicon}" if lexicon else "")
    for name, reason in left_out.items():
        logger.warning("Left out: %s, which %s.", name, reason)
    return Features(corpus, files, left_out, options.probabilities)
