"""The Gymnasium environment for translation: a sampler and a learner."""

from pathlib import Path
from typing import Any

import torch

from agents.mixture import Mixture
from data_prep.errors import InputError
from data_prep.utility.order import NOISE_AND_TRUSTED, open_order
from data_prep.utility.parts import Weights
from nmt_curriculum.augmentation.augmenter import Augmenter
from nmt_curriculum.backtranslation.mixing import BackTranslation
from nmt_curriculum.backtranslation.pairs import SyntheticPairs
from nmt_curriculum.batches import Ints
from nmt_curriculum.environment.base import Actions, BinnedEnv
from nmt_curriculum.environment.checks import check_data
from nmt_curriculum.environment.signals import Signals
from nmt_curriculum.feeder import Feeder, RankedPairs
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.defaults import pairs_per_update
from nmt_curriculum.learners.registry import make_learner, open_corpus, resolve
from nmt_curriculum.options import Setup


class CurriculumEnv(BinnedEnv):
    """Likelihoods, and so rewards, are in nats per token."""

    signals: Signals

    def __init__(
        self,
        data: str | Path,
        actions: Actions = "discrete",
        setup: Setup | None = None,
        policy_order: str = "auto",
        weights: Weights | None = None,
        **flags: Any,
    ) -> None:
        """``flags`` are those of ``train``, with underscores: ``arch="transformer_micro", max_update=500``.

        ``policy_order`` and ``weights`` are what ``policies.order_for`` gives.
        """
        if actions not in ("discrete", "box"):
            raise InputError(f"actions must be discrete or box, not {actions!r}")
        setup = (setup or Setup()).changed(**flags)
        self.corpus = open_corpus(data, setup)
        self.setup = resolve(setup, self.corpus, ranks.world_size())
        check_data(self.setup, self.corpus)
        options = self.setup.curriculum
        policy_decides = options.order == "auto" or policy_order == NOISE_AND_TRUSTED  # fine-tuning needs that bin
        order = open_order(self.corpus, policy_order if policy_decides else options.order, weights)
        self.learner = make_learner(self.setup, self.corpus.codec)
        back_translates = self.setup.back_translation.back_translate
        self.pairs = SyntheticPairs(order, self.learner) if back_translates else RankedPairs(self.corpus, order)
        signals = Signals(self.corpus, self.pairs, self.learner, self.setup)
        per_update = pairs_per_update(self.setup, self.corpus, ranks.world_size())
        super().__init__(self.pairs.bins, signals, self.setup.budget.max_update or 0, per_update, options, actions)

    def restart(self, seed: int) -> None:
        super().restart(seed)
        self.learner.reset(seed)
        self.augmenter = Augmenter(self.pairs, self.corpus, self.setup, seed)
        self._back = (
            BackTranslation(self.pairs, self.augmenter, seed) if isinstance(self.pairs, SyntheticPairs) else None
        )
        self._feeder = Feeder(self.pairs, self.learner.cut, seed, self._back or self.augmenter)

    def _trainable(self, mixture: Mixture) -> Mixture:
        return self._back.plan(mixture, self.progress) if self._back else mixture

    def limited(self, mixture: Mixture) -> Mixture:
        return self._back.limited(mixture, self.progress) if self._back else mixture

    def replan(self, updates: int) -> None:
        super().replan(updates)
        self.setup = self.setup.changed(max_update=updates)
        self.learner.replan(updates)

    def _train(self) -> tuple[Ints, int, torch.Tensor]:
        count = self.setup.budget.update_freq * ranks.world_size()
        batches, drawn = self._feeder.take(self.mixture, count, count * (self.decision_end - self.tally.updates))
        return drawn, sum(len(batch.target.tokens) for batch in batches), self.learner.update(batches)

    def _parts(self) -> dict[str, Any]:
        parts = {"learner": self.learner, "feeder": self._feeder, "augmenter": self.augmenter}
        return parts | ({"back_translation": self._back} if self._back else {})

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {name: part.state_dict() for name, part in self._parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
