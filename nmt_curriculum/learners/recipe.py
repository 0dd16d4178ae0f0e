"""The default optimiser, rates and schedule, from the model's size and the budget."""

import dataclasses
from typing import Any

from data_prep.errors import InputError
from nmt_curriculum.learners.architectures import ARCHITECTURES, OWN_ARCHITECTURES, TransformerConfig
from nmt_curriculum.options import ModelOptions, Setup


def stated_shape(model: ModelOptions) -> dict[str, Any]:
    """Unlike the native configuration, this accepts the shapes that only fairseq builds."""
    return {**dataclasses.asdict(TransformerConfig()), **ARCHITECTURES.get(model.arch, {}), **model.overrides()}


def optimisation_defaults(setup: Setup) -> dict[str, Any]:
    given, updates = setup.optimisation, setup.budget.max_update or 0
    optimizer = given.optimizer
    if optimizer == "auto":
        optimizer = "adam" if given.lr and not given.muon_lr else "muon"
    width = stated_shape(setup.model)["encoder_embed_dim"]
    # Rates were tuned at width 128. A trained model is disturbed less.
    scale = (128 / max(128, width)) ** 0.5 * (0.3 if setup.finetune_from_model else 1.0)
    scheduler = "trapezoid" if given.lr_scheduler == "auto" else given.lr_scheduler
    warmups = {"trapezoid": updates // (60 if optimizer == "muon" else 8), "inverse_sqrt": 4000}
    criterion = "label_smoothed_cross_entropy" if given.criterion == "auto" else given.criterion
    smoothing = 0.1 * (given.criterion == "auto") if given.label_smoothing is None else given.label_smoothing
    if criterion == "cross_entropy" and smoothing:
        raise InputError("--label-smoothing needs --criterion label_smoothed_cross_entropy.")
    # A stated rate holds, and so does that of one of fairseq's architectures or of a trained model.
    follows_passes = (
        setup.backend == "native"
        and setup.model.dropout is None
        and setup.model.arch in OWN_ARCHITECTURES
        and not setup.finetune_from_model
    )
    dropout_schedule = "passes" if follows_passes else "fixed"
    return {
        "dropout_schedule": dropout_schedule if given.dropout_schedule == "auto" else given.dropout_schedule,
        "optimizer": optimizer,
        "lr": given.lr or (5e-3 * scale if optimizer == "muon" else 2.5e-3 * scale**2),
        "muon_lr": given.muon_lr or 0.01 * scale,
        "weight_decay": 0.1 * (optimizer == "muon") if given.weight_decay is None else given.weight_decay,
        "lr_scheduler": scheduler,
        "warmup_updates": warmups.get(scheduler, 0) if given.warmup_updates is None else given.warmup_updates,
        "criterion": criterion,
        "label_smoothing": smoothing,
    }
