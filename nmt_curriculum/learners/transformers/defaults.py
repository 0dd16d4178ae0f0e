"""Defaults that suit fine-tuning: few updates, AdamW at the family's usual rate, and the model's own limits."""

import math

from data_prep.errors import InputError
from data_prep.runtime.checks import flag_of
from nmt_curriculum.hardware.device import pick_device
from nmt_curriculum.learners.defaults import pairs_per_update, resolve_budget
from nmt_curriculum.learners.transformers.view import TokenizedCorpus
from nmt_curriculum.options import Setup

# T5's weights are about ten times as large as the others', and it was trained without label smoothing.
T5_RATE, USUAL_RATE, LORA_RATE = 5e-4, 5e-5, 5e-4
CPU_TOKENS, GPU_TOKENS = 512, 2048
CPU_UPDATES, GPU_UPDATES, FEWEST_UPDATES, MOST_PASSES = 400, 3000, 50, 3
VALIDATIONS, SHORTEST_VALIDATION_INTERVAL = 5, 100
DROPOUTS = ("dropout", "attention_dropout", "activation_dropout")
CHOICES = {
    "optimizer": ("auto", "adam"),
    "lr_scheduler": ("auto", "trapezoid", "inverse_sqrt", "fixed"),
    "criterion": ("auto", "label_smoothed_cross_entropy", "cross_entropy"),
}


def _check(setup: Setup, family: str) -> None:
    unused = [flag_of(name) for name in setup.model.overrides() if name not in DROPOUTS]
    unused += ["--arch"] * (setup.model.arch not in ("auto", family)) + list(setup.fairseq_flags)
    if unused:
        raise InputError(f"The transformers learner does not support: {' '.join(unused)}. The model has its own shape.")
    for name, choices in CHOICES.items():
        if (value := getattr(setup.optimisation, name)) not in choices:
            raise InputError(f"The transformers learner takes {flag_of(name)} {' or '.join(choices[1:])}, not {value}.")


def _with_batches(setup: Setup, corpus: TokenizedCorpus, on_cpu: bool) -> Setup:
    given, codec = setup.batches, corpus.codec
    splits = [corpus.split(name) for name in ("train", "trusted") if corpus.has_split(name)]
    longest = max(int(side.sizes.max()) for split in splits for side in (split.source, split.target))
    usual = given.batch_size * longest or max(CPU_TOKENS if on_cpu else GPU_TOKENS, longest)
    return setup.changed(
        max_tokens=given.max_tokens or usual,
        max_source_positions=min(given.max_source_positions, codec.longest("source")),
        max_target_positions=min(given.max_target_positions, codec.longest("target")),
    )


def _updates(setup: Setup, corpus: TokenizedCorpus, world_size: int, on_cpu: bool) -> int:
    if setup.budget.max_update is not None or setup.budget.max_epoch is not None:
        return resolve_budget(setup, corpus, world_size)
    by_passes = math.ceil(MOST_PASSES * len(corpus.order) / pairs_per_update(setup, corpus, world_size))
    return max(FEWEST_UPDATES, min(by_passes, CPU_UPDATES if on_cpu else GPU_UPDATES))


def resolve(setup: Setup, corpus: TokenizedCorpus, world_size: int) -> Setup:
    family, on_cpu = corpus.codec.config.model_type, pick_device(setup.hardware.cpu).type == "cpu"
    _check(setup, family)
    setup = _with_batches(setup, corpus, on_cpu)
    given, updates, is_t5 = setup.optimisation, _updates(setup, corpus, world_size, on_cpu), family.endswith("t5")
    rate = T5_RATE if is_t5 else USUAL_RATE
    smoothing = given.label_smoothing
    if smoothing is None:
        smoothing = 0.1 * (given.criterion == "auto" and not is_t5)
    if smoothing and given.criterion == "cross_entropy":
        raise InputError("--label-smoothing needs --criterion label_smoothed_cross_entropy.")
    return setup.changed(
        arch=family,
        max_update=updates,
        max_epoch=None,
        optimizer="adam",
        lr=given.lr or (max(LORA_RATE, 2 * rate) if setup.pretrained.lora_rank else rate),
        weight_decay=given.weight_decay or 0.0,
        clip_norm=given.clip_norm if "clip_norm" in setup.stated() else 1.0,
        lr_scheduler="trapezoid" if given.lr_scheduler == "auto" else given.lr_scheduler,
        warmup_updates=updates // 20 if given.warmup_updates is None else given.warmup_updates,
        criterion="label_smoothed_cross_entropy" if given.criterion == "auto" else given.criterion,
        label_smoothing=smoothing,
        validate_interval_updates=setup.output.validate_interval_updates
        or max(SHORTEST_VALIDATION_INTERVAL, math.ceil(updates / VALIDATIONS)),
    )
