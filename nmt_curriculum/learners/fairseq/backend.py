"""fairseq as a backend. The modules that need fairseq are imported only once it is."""

from collections.abc import Sequence
from typing import Any

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.vocabulary.codec import Codec
from nmt_curriculum.learners import defaults
from nmt_curriculum.learners.fairseq.install import import_fairseq
from nmt_curriculum.learners.files.checkpoint import fairseq_arguments
from nmt_curriculum.learners.protocol import Backend, Learner, Weights
from nmt_curriculum.options import Setup


class FairseqBackend(Backend):
    def resolve(self, setup: Setup, corpus: Corpus, world_size: int) -> Setup:
        optimizer = "adam" if setup.optimisation.optimizer == "auto" else setup.optimisation.optimizer
        if optimizer not in ("muon", "adam") and not setup.optimisation.lr:
            raise InputError(f"--optimizer {optimizer} needs --lr: only Adam's rate is chosen for you.")
        return defaults.resolve(setup.changed(optimizer=optimizer), corpus, world_size)

    def learner(self, setup: Setup, codec: Codec) -> Learner:
        import_fairseq()
        from nmt_curriculum.learners.fairseq.learner import FairseqLearner

        return FairseqLearner(setup, codec)

    def screened(self, stored: Setup, flags: Sequence[str]) -> Setup:
        import_fairseq()
        from nmt_curriculum.learners.fairseq.arguments import screened

        return screened(stored, flags)

    def to_fairseq(self, state: dict[str, Any]) -> tuple[dict[str, Any], Weights]:
        return fairseq_arguments(state), state["weights"]
