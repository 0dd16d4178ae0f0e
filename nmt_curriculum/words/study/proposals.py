"""Proposes feature weights with Optuna's tree-structured Parzen estimator (TPE)."""

import warnings
import zlib
from collections.abc import Sequence

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial

Weights = dict[str, float]


class WeightSearch:
    """Maximises a score over weights in [-1, 1].

    A proposal depends only on the seed, the trial's number and the scores told so far, so a resumed search goes on
    as an unbroken one would. The random first trials are the same for every task, which lets tasks share vectors.
    """

    def __init__(self, names: Sequence[str], seed: int, random_trials: int) -> None:
        self.space: dict[str, BaseDistribution] = {name: FloatDistribution(-1, 1) for name in names}
        self.random_trials = random_trials
        self._seed = seed, zlib.crc32(" ".join(names).encode())
        self._trials: dict[int, optuna.trial.FrozenTrial] = {}

    def ask(self, number: int) -> Weights:
        rng = np.random.default_rng([*self._seed, number])
        if number < self.random_trials:
            weights = dict(zip(self.space, rng.uniform(-1, 1, len(self.space)).tolist(), strict=True))
        else:
            weights = self._model_proposal(int(rng.integers(2**31)))
        # Until it is told, the trial counts as a poor one, which keeps parallel trials apart.
        self._trials[number] = create_trial(state=TrialState.RUNNING, params=weights, distributions=self.space)
        return weights

    def tell(self, number: int, weights: Weights, score: float | None) -> None:
        """``None`` is the score of a trial that failed."""
        state = TrialState.FAIL if score is None else TrialState.COMPLETE
        self._trials[number] = create_trial(state=state, value=score, params=weights, distributions=self.space)

    def _model_proposal(self, seed: int) -> Weights:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
                # Only the weights' direction matters, so they are modelled together.
                sampler = optuna.samplers.TPESampler(
                    n_startup_trials=1, multivariate=True, constant_liar=True, seed=seed
                )
            study = optuna.create_study(direction="maximize", sampler=sampler)
            study.add_trials(trial for _, trial in sorted(self._trials.items()))
            return study.ask(self.space).params
        finally:
            optuna.logging.set_verbosity(verbosity)
