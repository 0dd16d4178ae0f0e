"""Fills in what the user left unset, from the corpus's size and the device, and checks the set-up against the data."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.corpus import Corpus, Split
from data_prep.errors import InputError
from nmt_curriculum.hardware.device import pick_device
from nmt_curriculum.learners.architectures import ARCHITECTURES, PRE_NORM
from nmt_curriculum.learners.files.checkpoint import read_starting_point
from nmt_curriculum.learners.recipe import optimisation_defaults, stated_shape
from nmt_curriculum.options import Setup

# (most training pairs, architecture, tokens a batch); a CPU stops at the sizes that it can finish.
CPU_SIZES = ((500_000, "transformer_micro", 1024), (math.inf, "transformer_mini", 2048))
GPU_SIZES = (
    (200_000, "transformer_micro", 1024),
    (1_000_000, "transformer_mini", 4096),
    (5_000_000, "transformer_iwslt_de_en", 8192),
    (math.inf, "transformer", 16384),
)
SMALL_CORPUS_UPDATES, SMALL_CORPUS_PAIRS, MOST_UPDATES = 3000, 200_000, 100_000
VALIDATIONS, VALIDATION_INTERVALS = 10, (50, 2000)


def tokens_per_pair(split: Split) -> float:
    """On the longer side, which fills a batch first."""
    return float(max(split.source.sizes.mean(), split.target.sizes.mean()))


def pairs_per_update(setup: Setup, corpus: Corpus, world_size: int = 1) -> float:
    fitting = setup.batches.max_tokens / tokens_per_pair(corpus.split("train"))
    return min(fitting, setup.batches.batch_size or fitting) * setup.budget.update_freq * world_size


def resolve_budget(setup: Setup, corpus: Corpus, world_size: int) -> int:
    """``setup`` has its batch size. Without a stated budget, updates grow with the corpus, up to 50 passes."""
    budget, pairs = setup.budget, len(corpus.order)
    if budget.max_update is None and budget.max_epoch is None:
        most = SMALL_CORPUS_UPDATES * max(1.0, pairs / SMALL_CORPUS_PAIRS)
        return int(
            min(MOST_UPDATES, most, round(max(100, 50 * pairs / pairs_per_update(setup, corpus, world_size)), -2))
        )
    by_epochs = math.ceil((budget.max_epoch or 0) * pairs / pairs_per_update(setup, corpus, world_size))
    if not (budget.max_update or by_epochs):
        raise InputError("Schedules need a horizon, so the budget cannot be unlimited: set --max-update above 0.")
    return min(limit for limit in (budget.max_update, by_epochs) if limit)


def _fine_tuning_defaults(setup: Setup, path: Path, corpus: Corpus) -> dict[str, Any]:
    stored, flags = read_starting_point(path, corpus.codec, setup.backend)[0], {}
    if setup.model.arch == "auto":
        if not stored:
            raise InputError(f"{path} is not one of fairseq's own transformers. Give its --arch and its model flags.")
        switches = [*stored["fairseq_flags"], *setup.fairseq_flags]
        flags = {**stored, **setup.model.overrides(), "fairseq_flags": switches}
    model = setup.changed(**flags).model
    # The weights would load all the same, and compute something else.
    for name in ("encoder_attention_heads", "decoder_attention_heads", "activation_fn"):
        if model.arch in ARCHITECTURES and name in stored and stored[name] != (wanted := stated_shape(model)[name]):
            raise InputError(
                f"{path} has --{name.replace('_', '-')} {stored[name]}, but this model has {wanted}. "
                "Leave out --arch and the model's flags, or give those of the checkpoint."
            )
    return flags


def _model_defaults(setup: Setup, corpus: Corpus, arch: str) -> dict[str, Any]:
    if setup.finetune_from_model:
        return _fine_tuning_defaults(setup, setup.finetune_from_model, corpus)
    if setup.model.arch != "auto":
        return {}
    joint = corpus.codec.source.fingerprint == corpus.codec.target.fingerprint
    sharing = {"share_all_embeddings": joint, "share_decoder_input_output_embed": True}
    return {"arch": arch, **PRE_NORM, **sharing, **setup.model.overrides()}


def resolve(setup: Setup, corpus: Corpus, world_size: int = 1) -> Setup:
    """A set-up with nothing left to choose but the decision interval, which follows the policy."""
    sizes = GPU_SIZES if pick_device(setup.hardware.cpu).type == "cuda" else CPU_SIZES
    _, arch, max_tokens = next(row for row in sizes if len(corpus.order) <= row[0])
    train = corpus.split("train")
    longest = max(int(train.source.sizes.max()), int(train.target.sizes.max()))
    # As in fairseq, --batch-size alone sets no limit on tokens.
    max_tokens = setup.batches.batch_size * longest or max(max_tokens, longest)
    setup = setup.changed(**_model_defaults(setup, corpus, arch), max_tokens=setup.batches.max_tokens or max_tokens)
    updates = resolve_budget(setup, corpus, world_size)
    setup = setup.changed(max_update=updates, max_epoch=None)
    validation_interval = int(np.clip(math.ceil(updates / VALIDATIONS), *VALIDATION_INTERVALS))
    return setup.changed(
        **optimisation_defaults(setup),
        validate_interval_updates=setup.output.validate_interval_updates or validation_interval,
    )
