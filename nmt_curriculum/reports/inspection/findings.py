"""What a run's policy did, in figures and in a sentence, beside Wang's schedule and the reported 80/20 split."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.errors import InputError
from data_prep.utility.words import bin_in_words
from nmt_curriculum.backtranslation.stored import pairs_of_run
from nmt_curriculum.reports.inspection.profiles import Profile, profile_bins
from nmt_curriculum.reports.inspection.rivals import REPORTED, UNIFORM, WANG, Rival, find_rivals
from nmt_curriculum.runs.history import Floats, History, Ints, validations
from nmt_curriculum.runs.stages import Stage, find_stages

FORMAT_VERSION = 1
MOST_STAGES, SHORTEST_STAGE = 5, 0.04
MOST_NAMED, SMALLEST_NAMED = 4, 0.05
LEAST_CORRECTION, UNUSED = 1.0, -6.0  # utilities: a change worth telling of, and a bin that is left out either way


@dataclass(frozen=True, eq=False)
class Inspection:
    history: History
    stages: list[Stage]
    rivals: dict[str, Rival]
    profiles: list[Profile]  # empty if the data is not at hand
    notes: list[str]

    def overall(self, values: Floats) -> Floats:
        return self.history.pooled(values, self.history.spans(1))[0]

    def shares(self, kind: str) -> Floats:
        """Per bin over the whole run, ``requested`` or ``realised``."""
        return self.overall(np.array([record[kind] for record in self.history.records]))

    @property
    def sensitivity(self) -> dict[str, float]:
        """How much the choices depended on each observation, most first.

        It is measured by hiding how the bins differ, so it says nothing of an observation that they all share.
        """
        observed = self.history.named_columns("observation")
        shared = {name for name, values in observed.items() if not (np.ptp(values, axis=1) > 0).any()}
        moves = self.history.named_columns("sensitivity")
        means = {name: float(self.overall(values)) for name, values in moves.items() if name not in shared}
        return dict(sorted(means.items(), key=lambda item: -item[1]))

    @property
    def explored(self) -> int | None:
        flags = self.history.column("explored")
        return int(np.nansum(flags)) if np.isfinite(flags).any() else None

    @property
    def sentence(self) -> str:
        history, stages = self.history, self.stages
        opening = f"{history.config['policy']} {'trained' if history.summary else 'has so far trained'}"
        words = {stage: describe(stage.shares, history.names, history.bins.sizes) for stage in stages}
        first, longest, last = stages[0], max(stages, key=lambda stage: stage.length), stages[-1]
        if first is last:
            return f"{opening} on {words[first]}."
        start = f"{opening} on {words[first]} up to update {first.stop:,};"
        if longest not in (first, last):
            if words[longest] == words[last]:
                return f"{start} then longest, and last, on {words[last]}."
            start += f" longest on {words[longest]};"
        return f"{start} and from update {last.start:,}, on {words[last]}."

    @property
    def likeness(self) -> str:
        names = {WANG: WANG, REPORTED: "the 80/20 split reported for Kumar et al.", UNIFORM: "training on all data"}
        overlaps = [f"{names[name]} by {rival.overlap:.0%}" for name, rival in self.rivals.items()]
        return f"Its mixture overlaps {_listed(overlaps)}."

    @property
    def stresses(self) -> Floats:
        """(decisions, bins): how much more often a bin's examples were asked for than if all were alike."""
        sizes = self.history.bins.sizes
        return self.history.column("requested") / (sizes / sizes.sum())

    @property
    def contents(self) -> list[str]:
        return [one.get("holds") or bin_in_words(one) for one in self.history.config["bins"]]

    @property
    def reasons(self) -> list[str]:
        """What the agent made of its observations, in sentences."""
        history, observed = self.history, self.history.named_columns("observation")
        if "utility" not in observed or not any("utility" in record for record in history.records):
            return []
        given, judged = self.overall(observed["utility"]), self.overall(history.column("utility"))
        given, judged = given - given.max(), judged - judged.max()
        gaps, alignments = (self.overall(observed[name]) for name in ("likelihood_gap", "alignment"))
        reasons = [
            f"It valued {history.names[index]} {'above' if judged[index] > given[index] else 'below'} its scores "
            f"(utility {judged[index]:.1f}, not {given[index]:.1f}): its gradient agreed with the validation set's by "
            f"{alignments[index]:.2f}, against {alignments.max():.2f} for the best bin, and its likelihood was "
            f"{abs(gaps[index]):.1f} nats {'higher' if gaps[index] > 0 else 'lower'} than that set's."
            for index in np.flatnonzero((abs(judged - given) > LEAST_CORRECTION) & (np.maximum(given, judged) > UNUSED))
        ]
        stress, best = history.column("stress"), int(judged.argmax())
        start, middle, end = (np.nanmedian(part) if len(part) else stress[-1] for part in np.array_split(stress, 3))
        pacing = (
            f"Over the three thirds of the run it gave {start:g}, {middle:g} and {end:g} more passes for each unit of "
            f"utility. By the end the model had seen {history.names[best]} {history.records[-1]['epochs'][best]:.0f} "
            f"times, and its likelihood stood at {observed['likelihood_gap'][-1, best]:+.1f} nats to the validation "
            "set's: the further that rises, the less is left to learn from it."
        )
        return [pacing, *(reasons or ["Its probes bore out the scores, so it kept to the bins' own utilities."])]

    def plain(self) -> dict[str, Any]:
        """What JSON can hold; unknown values are ``None``."""
        history = self.history
        requested, realised = self.shares("requested"), self.shares("realised")
        bins = [
            {**one, "requested": requested[index], "realised": realised[index], "epochs": epochs}
            for index, (one, epochs) in enumerate(
                zip(history.config["bins"], history.records[-1]["epochs"], strict=True)
            )
        ]
        for one, words, stress in zip(bins, self.contents, self.overall(self.stresses), strict=True):
            one.update(holds=words, stress=stress)
        for one, profile in zip(bins, self.profiles, strict=False):
            one.update(profile.plain())
        rivals = {
            name: {"shares": self.overall(one.shares), "overlap": one.overlap} for name, one in self.rivals.items()
        }
        return _plain(
            {
                "format_version": FORMAT_VERSION,
                "policy": history.config["policy"],
                "seed": history.config["seed"],
                "finished": history.summary is not None,
                "updates": history.records[-1]["update"],
                "budget": history.budget,
                "decisions": len(history.records),
                "explored": self.explored,
                "sentence": self.sentence,
                "stages": [vars(stage) for stage in self.stages],
                "bins": bins,
                "beside": rivals,
                "sensitivity": self.sensitivity,
                "reasons": self.reasons,
                "validations": validations(history.records),
                "summary": history.summary,
                "notes": self.notes,
            }
        )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def describe(shares: Floats, names: list[str], sizes: Ints) -> str:
    """Such as "80% bin0 and 20% bin4"."""
    if np.allclose(shares, sizes / sizes.sum(), atol=0.005):
        return UNIFORM
    used = np.flatnonzero(shares >= 0.005)
    if len(used) == 1:
        return f"{names[used[0]]} alone"
    if len(used) > MOST_NAMED:
        used = np.sort([index for index in np.argsort(-shares)[:MOST_NAMED] if shares[index] >= SMALLEST_NAMED])
    parts = [f"{shares[index]:.0%} {names[index]}" for index in used]
    if (rest := 1 - sum(shares[index] for index in used)) >= 0.005:
        parts.append(f"{rest:.0%} other bins" if parts else "a little of many bins")
    return _listed(parts)


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def inspect_run(run: Path, data: Path | None = None, examples: int = 5) -> Inspection:
    """``data`` is where the run's data lies now, if it has moved. ``examples`` pairs are taken from each bin."""
    if examples < 0:
        raise InputError(f"--examples must be at least 0, not {examples}.")
    history, order, profiles, notes = History(run), None, [], []
    try:
        if history.examples == "pairs":
            pairs = pairs_of_run(history, history.open_corpus(data))
            order, profiles = pairs.order, profile_bins(pairs, examples)
    except InputError as error:
        if data:
            raise
        notes = [f"Scores, lengths and examples are left out. {error}"]
    stages = find_stages(history, history.bins.edges, MOST_STAGES, SHORTEST_STAGE)
    return Inspection(history, stages, find_rivals(history, order), profiles, notes)
