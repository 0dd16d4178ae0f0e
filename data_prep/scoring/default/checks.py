"""Faults that a rule can see, in a pair that may otherwise be a faithful translation."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import logit

from data_prep.scoring.default import patterns
from data_prep.scoring.pairs import SIDES, Pairs

ASSUMED_PAIRS = 20  # the weight of a rule's usual rate of false alarms, against its rate in the trusted text
USUAL_IN_TRUSTED = 0.15  # a mark that is this common in the trusted text is the user's convention


@dataclass(frozen=True)
class Rule:
    kind: str  # one of NOISE_KINDS
    false_alarms: float  # its usual share of the sound pairs that it applies to
    least: float  # the probability of noise that it gives however seldom it fires


RULES = {
    "numbers": Rule("numbers differ", 0.02, 0.75),
    "mojibake": Rule("mojibake", 0.0005, 0.9),
    "boilerplate": Rule("boilerplate", 0.002, 0.6),
    "negation": Rule("near miss", 0.12, 0.05),
    "names": Rule("near miss", 0.02, 0.3),
}
Findings = dict[str, tuple[np.ndarray, np.ndarray]]  # for each rule, the pairs that it applies to and that it fires on


def _matches(text: pa.Array, pattern: str, among: np.ndarray | None = None) -> np.ndarray:
    if among is None:
        return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)
    found = np.zeros(len(text), bool)
    if among.any():
        found[among] = _matches(text.filter(among), pattern)
    return found


class Checks:
    """A rule gives the probability by which it fires more often in this corpus than on sound text."""

    def __init__(
        self, languages: list[str], pairs: Pairs, features: dict[str, np.ndarray], trusted: int, clean: np.ndarray
    ) -> None:
        """The first ``trusted`` pairs are trusted. ``clean`` weighs the others, by how sound they seem so far."""
        known = all(code in patterns.NEGATIONS for code in languages)
        self.negations = [patterns.NEGATIONS[code] for code in languages] if known else []
        text = pa.array([*pairs.source.text, *pairs.target.text], pa.large_string())
        # The Moses tokeniser escapes every quote.
        escaped = _matches(text, patterns.ENTITY).sum() >= max(10, _matches(text, patterns.QUOTE).sum())
        self.mojibake = patterns.MOJIBAKE if escaped else f"{patterns.MOJIBAKE}|{patterns.ENTITY}"
        self.probabilities = []
        for name, (applies, fires) in self.findings(pairs, features).items():
            rule = RULES[name]
            alarms = fires[:trusted].sum() + ASSUMED_PAIRS * rule.false_alarms
            in_trusted = (alarms + np.sqrt(fires[:trusted].sum())) / (applies[:trusted].sum() + ASSUMED_PAIRS)
            fired = clean @ fires
            in_corpus = max(fired - np.sqrt(fired), 1e-9) / (clean @ applies + 1)
            excess = 1 - max(in_trusted, rule.false_alarms) / in_corpus
            self.probabilities.append(np.clip(excess, rule.least * (in_trusted < USUAL_IN_TRUSTED), 0.98))

    def findings(self, pairs: Pairs, features: dict[str, np.ndarray]) -> Findings:
        def least(name: str) -> np.ndarray:
            return np.minimum(*(features[f"{side} {name}"] for side in SIDES))

        text = [pa.array(side.text, pa.large_string()) for side in pairs.sides]
        marked = [_matches(side, f"{self.mojibake}|{patterns.BOILERPLATE}") for side in text]
        mojibake, boilerplate = (
            [_matches(side, pattern, rows) for side, rows in zip(text, marked, strict=True)]
            for pattern in (self.mojibake, patterns.BOILERPLATE)
        )
        wordless = ~_matches(text[0], r"\pL") | ~_matches(text[1], r"\pL")
        everywhere = np.ones(len(pairs), bool)
        return {
            "numbers": (least("digits") > 0, least("unmatched numbers") > 0),
            "mojibake": (everywhere, mojibake[0] | mojibake[1]),
            "boilerplate": (everywhere, (boilerplate[0] != boilerplate[1]) | wordless),
            "negation": self._negation(text) if self.negations else (~everywhere, ~everywhere),
            "names": (least("name") > 0.6, least("lost name") > 0.5),
        }

    def _negation(self, text: list[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
        plain = [_matches(side, pattern) for side, (pattern, _) in zip(text, self.negations, strict=True)]
        unanswered = np.zeros(len(text[0]), bool)
        for own, other in ((0, 1), (1, 0)):
            lone = plain[other] & ~plain[own]
            unanswered |= lone & ~_matches(text[own], self.negations[own][1], lone)
        return plain[0] | plain[1], unanswered

    def log_odds(self, pairs: Pairs, features: dict[str, np.ndarray]) -> np.ndarray:
        """(rules, pairs): the log odds of noise that each rule gives."""
        fired = [fires for _, fires in self.findings(pairs, features).values()]
        return np.where(fired, logit(self.probabilities)[:, None], -np.inf)
