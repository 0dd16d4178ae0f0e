"""Checks a set-up against the data."""

import numpy as np

from data_prep.corpus import Corpus, Split
from data_prep.errors import InputError
from data_prep.languages import language_code
from nmt_curriculum.options import Setup


def over_long(split: Split, setup: Setup) -> np.ndarray:
    limits = setup.batches
    return (split.source.sizes > limits.max_source_positions) | (split.target.sizes > limits.max_target_positions)


def check_data(setup: Setup, corpus: Corpus) -> None:
    """Find at start-up whatever would otherwise stop a run midway."""
    for flag, given, actual in (
        ("--source-lang", setup.source_lang, corpus.source_lang),
        ("--target-lang", setup.target_lang, corpus.target_lang),
    ):
        if given not in (None, actual) and language_code(given) != language_code(actual):
            raise InputError(
                f"{flag} is {given}, but {corpus.path} has {actual}. Leave the flag out, or prepare again."
            )
    if setup.budget.max_minutes:
        raise InputError("Only train and compare keep to --max-minutes. Give --max-update here.")
    if not corpus.has_split("valid"):
        raise InputError(f"{corpus.path} has no valid split, which gives the reward. Prepare it with --validpref.")
    train = corpus.split("train")
    longest = max(int(train.source.sizes.max()), int(train.target.sizes.max()))
    if longest > setup.batches.max_tokens:
        raise InputError(
            f"A training sentence has {longest} subwords: raise --max-tokens from {setup.batches.max_tokens}."
        )
    remedy = "Raise --max-source-positions and --max-target-positions"
    if over_long(train, setup).any():
        raise InputError(f"A training sentence has {longest} subwords. {remedy}, or prepare with a lower --max-length.")
    for name in filter(corpus.has_split, (*corpus.valid_splits, "test")):
        lines = np.flatnonzero(over_long(corpus.split(name), setup))
        if len(lines) and (
            len(lines) == len(corpus.split(name)) or not setup.batches.skip_invalid_size_inputs_valid_test
        ):
            raise InputError(
                f"Line {lines[0] + 1} of the {name} split is too long ({len(lines)} in all). "
                f"{remedy}, or add --skip-invalid-size-inputs-valid-test."
            )
