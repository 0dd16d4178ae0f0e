"""The toolkit's own learner as a backend."""

from pathlib import Path
from typing import Any

from data_prep.corpus import Corpus
from data_prep.vocabulary.codec import Codec
from nmt_curriculum.learners import defaults
from nmt_curriculum.learners.architectures import TransformerConfig
from nmt_curriculum.learners.files.fairseq_model import FairseqModel
from nmt_curriculum.learners.native.learner import NativeLearner
from nmt_curriculum.learners.protocol import Backend, Learner, Weights
from nmt_curriculum.options import Setup


class NativeBackend(Backend):
    def resolve(self, setup: Setup, corpus: Corpus, world_size: int) -> Setup:
        return defaults.resolve(setup, corpus, world_size)

    def learner(self, setup: Setup, codec: Codec) -> Learner:
        return NativeLearner(setup, codec)

    def to_fairseq(self, state: dict[str, Any]) -> tuple[dict[str, Any], Weights]:
        model = FairseqModel.of_native(TransformerConfig.of(Setup.of(**state["setup"]).model), state["weights"])
        return model.arguments, model.weights

    def from_fairseq(self, arguments: dict[str, Any], weights: Weights, path: Path) -> Weights:
        return FairseqModel(arguments, weights).native_weights(path)
