"""A reward of your own: nmt-curriculum train DATA --policy exp3 --reward examples/reward.py:worst_set"""


def worst_set(env):
    """The log-likelihood of whichever validation set fares worst. The reward is the rise in what this returns."""
    return -max(env.signals.valid_nlls().values())
