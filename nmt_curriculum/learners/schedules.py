"""Learning-rate schedules, as shares of the peak rate."""

import math

from nmt_curriculum.options import OptimisationOptions

DECAY_SHARE = 0.5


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
