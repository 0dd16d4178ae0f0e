"""What a prepared corpus holds, as plain values. Counts are exact; only languages and charts rest on a sample."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.cleaning.cut import NOISE_ABOVE
from data_prep.corpus import Corpus
from data_prep.pipeline.dropping import count_dropped
from data_prep.runtime.records import Record
from data_prep.scoring.columns import KIND, NOISE_KINDS
from data_prep.store.manifest import InputFile
from data_prep.store.reasons import HELD_FOR_VALIDATION, KEPT, REASONS, REPEATED
from data_prep.utility.order import open_order, stored_parts
from data_prep.utility.parts import RELEVANCE
from data_prep.utility.words import bin_in_words
from data_prep.vocabulary.codec import SIDES
from nmt_curriculum.reports.corpus.samples import Samples

PROBABILITY_CUTS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
SHARE_CUTS = (0.1, 0.25, 0.5, 0.75, 0.9)  # for scores that are no probabilities
PERCENTILES = (5, 25, 50, 75, 95, 100)
CHARTED_PAIRS = 50_000
LIKE_WANTED = 0.15  # of the wanted text's own relevance


@dataclass(frozen=True)
class Findings:
    plain: Record  # what the JSON file holds
    charted: dict[str, np.ndarray]  # values of a sample of the kept pairs


class _Survey:
    """Arrays are by input row."""

    def __init__(self, corpus: Corpus, examples: int) -> None:
        self.corpus, self.reasons, self.scores = corpus, corpus.reasons(), corpus.input_scores()
        self.rows, self.sign = corpus.input_rows(), -1 if corpus.manifest["negated"] else 1
        self.kept = self.reasons == KEPT
        self.noisy = self.kept & (self.scores > NOISE_ABOVE) & corpus.calibrated
        self.kinds = corpus.input_column(KIND) if corpus.calibrated else None
        self.relevance = None
        if (parts := stored_parts(corpus)) is not None and np.nanmin(parts[:, RELEVANCE]) < 0:
            self.relevance = np.zeros(len(self.kept), np.float32)
            self.relevance[self.rows] = np.exp(parts[: len(self.rows), RELEVANCE], dtype=np.float32)
        self.samples = Samples(corpus, self.scores * self.sign, examples)

    def dropped(self) -> list[Record]:
        counts = count_dropped(self.reasons)
        found = [
            {"reason": name, "pairs": count, "examples": self.samples.among(self.reasons == REASONS.index(name))}
            for name, count in counts.items()
        ]
        if set(counts) - set(self.corpus.manifest["dropped"]):  # format version 1 knows only how many had each reason
            found = [
                {"reason": name, "pairs": n, "examples": []} for name, n in self.corpus.manifest["dropped"].items()
            ]
        return sorted(found, key=lambda entry: -entry["pairs"])

    def _kind_counts(self, span: slice) -> list[tuple[int, int]]:
        counts = np.bincount(self.kinds[span][self.noisy[span]]) if self.kinds is not None else np.zeros(0, int)
        return [(code, int(counts[code])) for code in np.argsort(-counts, kind="stable").tolist() if counts[code]]

    def noise(self) -> Record | None:
        if not self.corpus.calibrated:
            return None
        kinds = [
            {
                "kind": NOISE_KINDS[code],
                "pairs": count,
                "share": count / len(self.corpus.order),
                "examples": self.samples.among(self.noisy & (self.kinds == code)),
            }
            for code, count in self._kind_counts(slice(None))
        ]
        expected = float(self.scores[self.kept].mean(dtype=np.float64))
        flagged = int(self.noisy.sum())
        return {"pairs": flagged, "share": flagged / len(self.corpus.order), "expected_share": expected, "kinds": kinds}

    def cuts(self) -> list[Record]:
        """What `export` keeps at each cut, with the pairs that lie nearest to it."""
        corpus, count = self.corpus, self.corpus.manifest["input_pairs"]
        ranked = corpus.ranked_scores[: corpus.scored]
        scores = self.scores[:count][np.isin(self.reasons[:count], (KEPT, HELD_FOR_VALIDATION))]
        places = (np.array(SHARE_CUTS) * len(ranked)).astype(int)
        limits = PROBABILITY_CUTS if corpus.calibrated else sorted({float(f"{x:.4g}") for x in ranked[places]})
        found = []
        for limit in limits:
            stays = scores <= scores.dtype.type(limit)
            entry: Record = {"score": limit * self.sign, "pairs": int(stays.sum()), "share": float(stays.mean())}
            if corpus.calibrated:
                entry["noise_kept"] = float(scores[stays].sum(dtype=np.float64) / max(1, entry["pairs"]))
                entry["translations_lost"] = float((1 - scores[~stays]).sum() / (1 - scores).sum())
            wanted = min(self.samples.count, len(ranked))
            first = int(np.clip(ranked.searchsorted(limit, "right") - wanted // 2, 0, len(ranked) - wanted))
            found.append(entry | {"examples": self.samples.at(self.rows[corpus.order[first : first + wanted]])})
        return found

    def lengths(self) -> Record:
        train = self.corpus.split("train")
        sizes = {side: getattr(train, side).sizes[self.kept[self.rows]] - 1 for side in SIDES}
        return {
            side: {
                "mean": float(values.mean()),
                "percentiles": dict(
                    zip(map(str, PERCENTILES), np.percentile(values, PERCENTILES).tolist(), strict=True)
                ),
            }
            for side, values in sizes.items()
        }

    def wanted(self) -> Record | None:
        if self.relevance is None:
            return None
        sound = self.kept & ~self.noisy
        like = sound & (self.relevance >= LIKE_WANTED)
        low, high = np.quantile(self.relevance[sound], [0.1, 0.99]) if sound.any() else (0, 1)
        return {
            "pairs": int(like.sum()),
            "share": float(like.sum() / len(self.corpus.order)),
            "most": self.samples.among(sound & (self.relevance >= high)),
            "least": self.samples.among(sound & (self.relevance <= low)),
        }

    def bins(self) -> Record:
        order, size, described = open_order(self.corpus), len(self.rows), []
        for one, entry in zip(order.bins, order.describe(), strict=True):
            places = np.unique(np.linspace(one.start, one.stop - 1, self.samples.count + 2)[1:-1].astype(int))
            indices = order.indices[places]
            examples = self.samples.at(self.rows[indices[indices < size]])  # later ones are trusted text
            parts = {name: entry[name] for name in ("utility", "translation", "literalness", "relevance")}
            pairs = one.stop - one.start
            described.append(
                {"name": one.name, "pairs": pairs, "holds": bin_in_words(entry), **parts, "examples": examples}
            )
        return {"order": order.name, "bins": described}

    def file(self, file: InputFile) -> Record:
        span = slice(file.start, file.stop)
        kept = self.kept[span]
        count, scores = int(kept.sum()), self.scores[span][kept]
        known = count and not np.isnan(scores).any()
        return {
            "name": file.name,
            "paths": file.paths,
            "columns": file.layout.get("columns"),
            "read": file.stop - file.start,
            "kept": count,
            "dropped": count_dropped(self.reasons[span]),
            "median_score": self.sign * float(np.median(scores)) if known else None,
            "noise": float(self.noisy[span].sum() / count) if known and self.corpus.calibrated else None,
            "kinds": {NOISE_KINDS[code]: number for code, number in self._kind_counts(span)},
            "relevance": float(self.relevance[span][kept].mean()) if count and self.relevance is not None else None,
            "languages": self.samples.languages(file.start + np.flatnonzero(kept), len(self.corpus.inputs)),
        }

    def charted(self) -> dict[str, np.ndarray]:
        order, train = self.corpus.order, self.corpus.split("train")
        indices = order[:: -(-len(order) // CHARTED_PAIRS)]
        rows = self.rows[indices]
        values = {"scores": self.scores[rows] * self.sign} | {s: getattr(train, s).sizes[indices] - 1 for s in SIDES}
        return values | ({} if self.relevance is None else {"relevance": self.relevance[rows]})


def _next_commands(corpus: Corpus) -> dict[str, str]:
    data, suffixes = shlex.quote(str(corpus.path)), {"tsv": ".tsv", "csv": ".csv", "tmx": ".tmx", "xlsx": ".xlsx"}
    suffixes |= {"jsonl": ".jsonl", "parquet": ".jsonl", "po": ".tmx", "xliff": ".tmx"}
    suffix = suffixes.get(corpus.inputs[0].format, "")
    cut = f"--max-score {NOISE_ABOVE}" if corpus.calibrated else "--keep 0.5"
    commands = {"clean": f"nmt-curriculum export {data} --to text {cut} --out kept{suffix} --rejects rejects{suffix}"}
    return commands | ({"train": f"nmt-curriculum train {data} --save-dir run"} if corpus.valid_splits else {})


def inspect_corpus(data: Path, examples: int = 5) -> Findings:
    """``examples`` is the number of pairs to show of each sort; 0 keeps the corpus's text out."""
    corpus = Corpus.open(data)
    survey, manifest = _Survey(corpus, examples), corpus.manifest
    repeated = manifest["dropped"].get(REASONS[REPEATED], 0)
    plain: dict[str, Any] = {
        "version": 1,
        "data": str(data),
        "source_lang": corpus.source_lang,
        "target_lang": corpus.target_lang,
        "scorer": manifest["scorer"],
        "calibrated": corpus.calibrated,
        "higher_is": "cleaner" if manifest["negated"] else "noisier",
        "read": len(survey.reasons),
        "kept": len(corpus.order),
        "splits": {name: len(corpus.split(name)) for name in corpus.splits[1:]},
        "dropped": survey.dropped(),
        "duplicates": {"pairs": repeated, "share": repeated / len(survey.reasons)},
        "noise": survey.noise(),
        "cuts": survey.cuts(),
        "lengths": survey.lengths(),
        "languages": survey.samples.languages(np.flatnonzero(survey.kept)),
        "relevance": survey.wanted(),
        **survey.bins(),
        "files": [survey.file(file) for file in corpus.inputs],
        "next": _next_commands(corpus),
    }
    survey.samples.fill()
    return Findings(plain, survey.charted())
