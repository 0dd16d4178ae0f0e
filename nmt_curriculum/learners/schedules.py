"""Schedules of the learning rate, as shares of its peak, and of dropout."""

import math

from nmt_curriculum.options import OptimisationOptions

DECAY_SHARE = 0.5
DROPOUT_SLOPE, DROPOUT_ONSET, MOST_DROPOUT = 0.05, 2.0, 0.3


def trapezoid(update: int, warmup: int, total: int) -> float:
    """The share of the peak rate for the update after ``update`` finished ones."""
    return max(0.0, min(1.0, (update + 1) / max(1, warmup), (total - update) / (DECAY_SHARE * total)))


def rate_factor(options: OptimisationOptions, update: int, total: int) -> float:
    warmup = options.warmup_updates or 0
    if options.lr_scheduler == "trapezoid":
        return trapezoid(update, warmup, total)
    if options.lr_scheduler == "fixed":
        return min(1.0, (update + 1) / max(1, warmup))
    if update < warmup:
        start = options.warmup_init_lr / options.lr
        return start + (1 - start) * update / warmup
    return math.sqrt(max(1, warmup) / max(1, update))


def dropout_for(passes: float, weights: int, tokens: int) -> float:
    """The rate for a model that has trained on ``tokens`` and now reads pairs that it has seen ``passes`` times.

    Dropout slows learning, and pays only once the model can memorise. That goes with the passes, and with the weights
    there are for each distinct token.
    """
    pressure = passes * weights * passes / max(1, tokens)
    return round(min(MOST_DROPOUT, DROPOUT_SLOPE * math.log(max(1.0, pressure / DROPOUT_ONSET))), 2)
