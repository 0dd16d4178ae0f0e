"""A run's configuration: made for a new run, and checked against the stored one on resuming."""

import dataclasses
import logging
from typing import Any

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.checks import flag_of
from data_prep.runtime.records import differences
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import pick_device
from nmt_curriculum.learners.defaults import MOST_UPDATES
from nmt_curriculum.learners.fairseq.install import backend_for_architecture
from nmt_curriculum.learners.registry import resolve
from nmt_curriculum.options import (
    BudgetOptions,
    HardwareOptions,
    OptimisationOptions,
    OutputOptions,
    Setup,
    TrainOptions,
    ValidationOptions,
)
from nmt_curriculum.options.fairseq_flags import TRAIN
from nmt_curriculum.options.learner import ModelOptions
from nmt_curriculum.runs.inheriting import inherit
from nmt_curriculum.training.resuming import Origin
from nmt_curriculum.training.timing import updates_that_fit

logger = logging.getLogger(__name__)

LONG_RECIPE_EPOCHS = 50


def _names(*groups: Any) -> set[str]:
    return {field.name for group in groups for field in dataclasses.fields(group)}


FREE_ON_RESUME = _names(BudgetOptions, HardwareOptions, OutputOptions, ValidationOptions)
SCHEDULE = {"lr", "muon_lr", "lr_scheduler", "warmup_updates", "warmup_init_lr"}
DROPOUTS = {"dropout", "attention_dropout", "activation_dropout"}
LEARNER = (_names(ModelOptions) - DROPOUTS) | {"backend", "optimizer"}  # what an optimiser's state must fit


def _identity(config: dict[str, Any], corpus: Corpus, origin: Origin) -> dict[str, Any]:
    """What may not differ from the run, or the checkpoint, that training goes on from."""
    free = FREE_ON_RESUME | (SCHEDULE if origin.resets.reset_lr_scheduler else set())
    if origin.file:
        free |= (_names(OptimisationOptions) | DROPOUTS) - LEARNER
    if origin.file and origin.resets.reset_dataloader:
        return {flag_of(name): value for name, value in config["setup"].items() if name in LEARNER}
    setup = Setup.of(**config["setup"])
    weights = setup.validation.subsets(corpus.valid_splits)
    return {
        "the data's fingerprint": config["data_fingerprint"],
        "--policy": config["policy"],
        "--seed": config["seed"],
        "the weighting of validation sets": ", ".join(f"{name} {w:.4g}" for name, w in weights.items() if w),
        **{flag_of(name): value for name, value in setup.flat().items() if name not in free},
    }


def _check_same(options: TrainOptions, config: dict[str, Any], corpus: Corpus, origin: Origin) -> None:
    assert origin.config
    if changed := differences(_identity(origin.config, corpus, origin), _identity(config, corpus, origin)):
        place, remedy = f"{options.save_dir} holds", "to resume it, or name another --save-dir"
        if origin.file:
            place, remedy = (
                f"{origin.file} is from",
                "or add --reset-dataloader for other data, --reset-optimizer for more",
            )
        raise InputError(
            f"{place} another run, on {origin.config['data']}: {'; '.join(changed)}. Repeat its settings {remedy}."
        )


def _wanted(options: TrainOptions, origin: Origin) -> Setup:
    """The set-up as the user and the earlier run have it, before any default is chosen."""
    setup = dataclasses.replace(options.setup, fairseq_flags=TRAIN.screen(options.setup.fairseq_flags))
    if setup.hardware.fp16 and pick_device(setup.hardware.cpu).type == "cpu":
        logger.warning("--fp16 has no effect on a CPU, which trains in its default precision.")
        setup = setup.changed(fp16=False)
    if rule := setup.validation.eval_bleu_remove_bpe:
        setup = setup.changed(remove_bpe=setup.remove_bpe or rule)
    if origin.resets.reset_optimizer and origin.file:
        setup = setup.changed(finetune_from_model=origin.file)
    if not origin.config:
        return backend_for_architecture(setup)
    left_out = SCHEDULE if origin.resets.reset_lr_scheduler else set()
    if origin.file and origin.resets.reset_dataloader:
        left_out = left_out | {"valid_subset", "valid_weights", "source_lang", "target_lang"}
    inherited = inherit(setup, {name: value for name, value in origin.config["setup"].items() if name not in left_out})
    own, earlier = setup.flat(), origin.config.get("stated", ())
    if kept := [f"{flag_of(name)} {v}" for name, v in inherited.flat().items() if name in earlier and v != own[name]]:
        logger.info("The run keeps these settings, which this command leaves out: %s", ", ".join(kept))
    return inherited


def configure(options: TrainOptions, corpus: Corpus, origin: Origin) -> dict[str, Any]:
    """Under ``--max-minutes``, ``max_update`` stays the user's limit, and ``planned_updates`` is what should fit."""
    wanted = _wanted(options, origin).changed(epoch_pairs=len(corpus.order))
    minutes, counted = wanted.budget.max_minutes, bool(wanted.budget.max_update or wanted.budget.max_epoch)

    def resolved(**budget: Any) -> Setup:
        return resolve(wanted.changed(**budget), corpus, ranks.world_size())

    setup = resolved(max_update=None, max_epoch=None) if minutes and not counted else resolved()
    planned = setup.budget.max_update or 0
    limit = planned if counted else None
    if minutes and not origin.config:
        fitting = updates_that_fit(options, setup.changed(max_minutes=None), minutes)
        setup = resolved(max_update=min(fitting, limit or fitting), max_epoch=None)
    elif not (minutes or counted) and 2 * (setup.optimisation.warmup_updates or 0) > planned:
        # A recipe of fairseq's, which trains until it is stopped. The usual budget would end within its warm-up.
        longer = resolved(max_update=MOST_UPDATES, max_epoch=LONG_RECIPE_EPOCHS)
        setup = longer if (longer.budget.max_update or 0) > planned else setup
    config = {
        "data": str(options.data.resolve()),
        "data_fingerprint": corpus.fingerprint,
        "policy": options.policy,
        "seed": options.seed,
        "setup": (setup.changed(max_update=limit) if minutes else setup).flat(),
        "stated": sorted({*options.setup.stated(), *(origin.config or {}).get("stated", ())}),
        "restore": origin.flags,
        "planned_updates": setup.budget.max_update,
    }
    if origin.config:
        _check_same(options, config, corpus, origin)
    return config
