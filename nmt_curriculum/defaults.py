"""Fills in what the user left unset, from the corpus's size and the device, and checks the set-up against the data."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.corpus import Corpus, Split
from data_prep.errors import InputError
from nmt_curriculum.device import pick_device
from nmt_curriculum.native.config import ARCHITECTURES, PRE_NORM, TransformerConfig
from nmt_curriculum.options import ModelOptions, Setup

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


def _stated_shape(model: ModelOptions) -> dict[str, Any]:
    """Unlike the native configuration, this accepts the shapes that only fairseq builds."""
    return {**dataclasses.asdict(TransformerConfig()), **ARCHITECTURES.get(model.arch, {}), **model.overrides()}


def _fine_tuning_defaults(setup: Setup, path: Path, corpus: Corpus) -> dict[str, Any]:
    from nmt_curriculum.checkpoint import read_starting_point

    stored, flags = read_starting_point(path, corpus.codec, setup.backend)[0], {}
    if setup.model.arch == "auto":
        if not stored:
            raise InputError(f"{path} is not one of fairseq's own transformers. Give its --arch and its model flags.")
        switches = [*stored["fairseq_flags"], *setup.fairseq_flags]
        flags = {**stored, **setup.model.overrides(), "fairseq_flags": switches}
    model = setup.changed(**flags).model
    # The weights would load all the same, and compute something else.
    for name in ("encoder_attention_heads", "decoder_attention_heads", "activation_fn"):
        if model.arch in ARCHITECTURES and name in stored and stored[name] != (wanted := _stated_shape(model)[name]):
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


def _optimisation_defaults(setup: Setup) -> dict[str, Any]:
    given, updates = setup.optimisation, setup.budget.max_update or 0
    optimizer = given.optimizer
    if optimizer == "auto":
        optimizer = "adam" if (given.lr and not given.muon_lr) or setup.backend == "fairseq" else "muon"
    width = _stated_shape(setup.model)["encoder_embed_dim"]
    # Rates were tuned at width 128. A trained model is disturbed less.
    scale = (128 / max(128, width)) ** 0.5 * (0.3 if setup.finetune_from_model else 1.0)
    if optimizer not in ("muon", "adam") and setup.backend == "fairseq" and not given.lr:
        raise InputError(f"--optimizer {optimizer} needs --lr: only Adam's rate is chosen for you.")
    scheduler = "trapezoid" if given.lr_scheduler == "auto" else given.lr_scheduler
    warmups = {"trapezoid": updates // (60 if optimizer == "muon" else 8), "inverse_sqrt": 4000}
    criterion = "label_smoothed_cross_entropy" if given.criterion == "auto" else given.criterion
    smoothing = 0.1 * (given.criterion == "auto") if given.label_smoothing is None else given.label_smoothing
    if criterion == "cross_entropy" and smoothing:
        raise InputError("--label-smoothing needs --criterion label_smoothed_cross_entropy.")
    return {
        "optimizer": optimizer,
        "lr": given.lr or (5e-3 * scale if optimizer == "muon" else 2.5e-3 * scale**2),
        "muon_lr": given.muon_lr or 0.01 * scale,
        "weight_decay": 0.1 * (optimizer == "muon") if given.weight_decay is None else given.weight_decay,
        "lr_scheduler": scheduler,
        "warmup_updates": warmups.get(scheduler, 0) if given.warmup_updates is None else given.warmup_updates,
        "criterion": criterion,
        "label_smoothing": smoothing,
    }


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
        **_optimisation_defaults(setup),
        validate_interval_updates=setup.output.validate_interval_updates or validation_interval,
    )


def over_long(split: Split, setup: Setup) -> np.ndarray:
    limits = setup.batches
    return (split.source.sizes > limits.max_source_positions) | (split.target.sizes > limits.max_target_positions)


def check_data(setup: Setup, corpus: Corpus) -> None:
    """Find at start-up whatever would otherwise stop a run midway."""
    for flag, given, actual in (
        ("--source-lang", setup.source_lang, corpus.source_lang),
        ("--target-lang", setup.target_lang, corpus.target_lang),
    ):
        if given not in (None, actual):
            raise InputError(
                f"{flag} is {given}, but {corpus.path} has {actual}. Leave the flag out, or prepare again."
            )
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
    for name in filter(corpus.has_split, ("valid", "test")):
        lines = np.flatnonzero(over_long(corpus.split(name), setup))
        if len(lines) and (
            len(lines) == len(corpus.split(name)) or not setup.batches.skip_invalid_size_inputs_valid_test
        ):
            raise InputError(
                f"Line {lines[0] + 1} of the {name} split is too long ({len(lines)} in all). "
                f"{remedy}, or add --skip-invalid-size-inputs-valid-test."
            )
