"""A policy of your own: nmt-curriculum train DATA --policy examples/policy.py:Narrowing"""

import math

from agents.policy import Choice, Policy


class Narrowing(Policy):
    """Starts with every bin, and drops the last one that is left at even steps."""

    def __init__(self, context):
        self.bins = context.bins

    def choose(self, view):
        return Choice(self.bins.only(slice(math.ceil((1 - view.progress) * len(self.bins)))))
