"""Which language a text is in, by py3langid's naive Bayes model of byte n-grams (Lui and Baldwin 2012).

The library takes one sentence at a time. Here its automaton reads all sentences in step, which is many times as fast.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from scipy.sparse import csr_array
from scipy.special import softmax

from data_prep.languages import language_code

SURVEYED_SENTENCES = 500
READ_BYTES = 200  # of each sentence
UNDETERMINED = "und"


def identifier_code(spelling: str) -> str:
    """``language_code``, but for Bokmål, which the model knows as Norwegian."""
    code = language_code(spelling)
    return "no" if code == "nb" else code


class Identifier:
    def __init__(self) -> None:
        model = LanguageIdentifier.from_model_file(MODEL_FILE)
        self.languages = [identifier_code(code) for code in model.nb_classes]  # one with two scripts comes twice
        self.log_probabilities = model.nb_ptc  # (n-grams, languages)
        self._transitions = np.asarray(model.tk_nextmove)
        self._rows = np.asarray(model.tk_row).astype(np.int32) << 8
        self._ngrams = np.array(model.tk_output, np.int32)  # the one that ends in each state, or -1

    def count_ngrams(self, text: np.ndarray, lengths: np.ndarray) -> csr_array:
        """(sentences, n-grams). ``text`` holds the sentences' UTF-8 back to back."""
        bounds = np.append(0, np.cumsum(lengths))
        order = np.argsort(-lengths)
        places, states = bounds[order], np.zeros(len(lengths), np.int32)
        visited = np.zeros(len(text), self._transitions.dtype)
        for unfinished in np.searchsorted(-lengths[order], -np.arange(min(lengths.max(initial=0), READ_BYTES))):
            places = places[:unfinished]
            visited[places] = states = self._transitions.take(self._rows.take(states[:unfinished]) + text.take(places))
            places += 1
        ngrams = self._ngrams.take(visited)
        counts = (ngrams >= 0).astype(np.float32)
        return csr_array((counts, np.maximum(ngrams, 0), bounds), (len(lengths), len(self.log_probabilities)))

    def log_likelihoods(self, counts: csr_array) -> np.ndarray:
        """(sentences, languages)"""
        used = np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]))
        return counts[:, used] @ self.log_probabilities[used].astype(np.float32)

    def likeliest(self, log_likelihoods: np.ndarray) -> list[str]:
        best = np.where(log_likelihoods.any(1), log_likelihoods.argmax(1), -1)
        return np.array([*self.languages, UNDETERMINED])[best].tolist()


@cache
def load_identifier() -> Identifier:
    return Identifier()


def _read(sentences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihoods, and each sentence's bytes."""
    encoded = [f" {sentence[:READ_BYTES].lower()} ".encode(errors="replace") for sentence in sentences]
    text, lengths = np.frombuffer(b"".join(encoded), np.uint8), np.array([len(line) for line in encoded], int)
    identifier = load_identifier()
    return identifier.log_likelihoods(identifier.count_ngrams(text, lengths)), lengths


def identify(sentences: Sequence[str]) -> list[str]:
    """Each sentence's ``identifier_code``, or ``und`` if it gives no clue."""
    return load_identifier().likeliest(_read(sentences)[0])


def language_mixture(sentences: Sequence[str]) -> dict[str, float]:
    """The shares of languages that best explain the text, by EM, commonest first.

    Counting verdicts would give part of any Spanish text to Galician and Aragonese, by its short sentences.
    """
    if not sentences:
        return {}
    log_likelihoods, lengths = _read(sentences)
    likelihoods = softmax(log_likelihoods / np.sqrt(lengths, dtype=np.float32)[:, None], axis=1)  # as the library does
    shares = likelihoods.mean(0)
    for _ in range(30):
        shares *= likelihoods.T @ (1 / (likelihoods @ shares)) / len(sentences)
    found: dict[str, float] = defaultdict(float)
    for code, share in zip(load_identifier().languages, shares.tolist(), strict=True):
        found[code] += share
    return dict(sorted(found.items(), key=lambda entry: -entry[1]))


def language_shares(sentences: Sequence[str]) -> dict[str, float]:
    """Each language's share of up to 500 evenly spaced sentences, commonest first."""
    found = identify(sentences[:: -(-len(sentences) // SURVEYED_SENTENCES) or 1])
    return {code: count / len(found) for code, count in Counter(found).most_common()}


def same_language(first: dict[str, float], second: dict[str, float]) -> bool:
    """Whether two texts with these ``language_shares`` may be in one language, or in two that are close."""
    return sum(min(share, second.get(code, 0)) for code, share in first.items()) >= 0.15
