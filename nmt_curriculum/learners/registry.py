"""The learners by backend name. Each is imported only when it is used."""

import dataclasses
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from data_prep.errors import InputError
from data_prep.vocabulary.codec import Codec
from nmt_curriculum.learners.fairseq.install import import_fairseq
from nmt_curriculum.learners.protocol import Learner
from nmt_curriculum.options import HardwareOptions, Setup

BACKENDS = {
    "native": "nmt_curriculum.learners.native.learner:NativeLearner",
    "fairseq": "nmt_curriculum.learners.fairseq.backend:make_fairseq_learner",
}


def make_learner(setup: Setup, codec: Codec) -> Learner:
    """``setup`` has been through ``defaults.resolve``. Call ``reset`` or ``load_weights`` next."""
    return resolve_name(BACKENDS[setup.backend])(setup, codec)


def load_learner(state: dict[str, Any], hardware: HardwareOptions, fairseq_flags: Sequence[str] = ()) -> Learner:
    """A checkpoint's model, ready to translate. Only ``fairseq_flags`` can name code to import, as ``--user-dir``."""
    setup = dataclasses.replace(Setup.of(**state["setup"]), hardware=hardware, finetune_from_model=None)
    if setup.backend == "fairseq":
        import_fairseq()
        from nmt_curriculum.learners.fairseq.arguments import screened

        setup = screened(setup, fairseq_flags)
    elif fairseq_flags:
        raise InputError(f"the native learner does not support: {' '.join(fairseq_flags)}. See --help.")
    learner = make_learner(setup, Codec.from_state_dict(state["codec"]))
    learner.load_weights(state["weights"])
    return learner
