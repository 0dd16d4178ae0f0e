"""transformers as a backend. The modules that need the library are imported only once it is known to be there."""

from pathlib import Path
from typing import Any

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.extras import require_extra
from data_prep.vocabulary.codec import Codec
from nmt_curriculum.learners.protocol import Backend, Learner, Translate
from nmt_curriculum.options import Setup
from nmt_curriculum.runs import rundir

CHECKPOINT_SUFFIXES = (".pt", ".pth", ".ckpt", ".bin")


def _require() -> None:
    require_extra("transformers", "A transformers model", "transformers", "peft")


class TransformersBackend(Backend):
    learns_source_tags = False

    def claims(self, model: Path) -> bool:
        if model.is_dir():
            return not any((model / name).exists() for name in (rundir.BEST, rundir.LAST))
        return not (model.exists() or model.is_absolute() or model.suffix in CHECKPOINT_SUFFIXES)

    def codec(self, setup: Setup, corpus: Corpus) -> Codec:
        _require()
        from nmt_curriculum.learners.transformers.codec import PretrainedCodec, fetch_codec

        if isinstance(corpus.codec, PretrainedCodec):
            return corpus.codec
        if not setup.finetune_from_model:
            raise InputError("--backend transformers needs --finetune-from-model HUB_NAME or FOLDER.")
        return fetch_codec(setup.finetune_from_model, corpus.languages, setup.pretrained)

    def stored_codec(self, state: dict[str, Any]) -> Codec:
        _require()
        from nmt_curriculum.learners.transformers.codec import PretrainedCodec

        return PretrainedCodec.from_state_dict(state)

    def view(self, corpus: Corpus, codec: Any) -> Corpus:
        from nmt_curriculum.learners.transformers.view import TokenizedCorpus

        return corpus if corpus.codec is codec else TokenizedCorpus(corpus, codec)

    def resolve(self, setup: Setup, corpus: Any, world_size: int) -> Setup:
        from nmt_curriculum.learners.transformers.defaults import resolve

        return resolve(setup, corpus, world_size)

    def learner(self, setup: Setup, codec: Any) -> Learner:
        from nmt_curriculum.learners.transformers.learner import TransformersLearner

        return TransformersLearner(setup, codec)

    def back_translator(self, learner: Any) -> Translate | None:
        return learner.back_translate if learner.codec.reverse_prompt else None

    def to_transformers(self, state: dict[str, Any], codec: Any) -> Any:
        from nmt_curriculum.learners.transformers.model import merged_model

        return merged_model(codec.config, state["weights"], Setup.of(**state["setup"]).pretrained)
