"""Finds a set-up's backend, and asks it for its view of the data, its defaults and its learner."""

import dataclasses
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.vocabulary.codec import Codec
from nmt_curriculum.learners.protocol import Backend, Learner
from nmt_curriculum.options import HardwareOptions, Setup
from nmt_curriculum.options.backends import BACKENDS


def backend_named(name: str) -> Backend:
    if name not in BACKENDS:
        raise InputError(f"--backend {name} is not one of {', '.join(BACKENDS)}.")
    return pkgutil.resolve_name(BACKENDS[name])()


def _chosen_name(setup: Setup) -> str:
    """The default backend gives way to one that claims the model to fine-tune."""
    if setup.finetune_from_model and setup.backend == Setup.backend:
        return next((name for name in BACKENDS if backend_named(name).claims(setup.finetune_from_model)), setup.backend)
    return setup.backend


def backend_of(setup: Setup) -> Backend:
    return backend_named(_chosen_name(setup))


def _view(corpus: Corpus, setup: Setup) -> Corpus:
    backend = backend_of(setup)
    return backend.view(corpus, backend.codec(setup, corpus))


def open_corpus(data: Path | str, setup: Setup) -> Corpus:
    """The prepared data in the subwords that the set-up's model reads, which its ``codec`` gives."""
    return _view(Corpus.open(data), setup)


def resolve(setup: Setup, corpus: Corpus, world_size: int = 1) -> Setup:
    """A set-up with nothing left to choose but the decision interval, which follows the policy."""
    setup = dataclasses.replace(setup, backend=_chosen_name(setup))
    return backend_of(setup).resolve(setup, _view(corpus, setup), world_size)


def make_learner(setup: Setup, codec: Codec) -> Learner:
    """``setup`` has been through ``resolve``. Call ``reset`` or ``load_weights`` next."""
    return backend_of(setup).learner(setup, codec)


def load_codec(state: dict[str, Any]) -> Codec:
    return backend_named(state["setup"]["backend"]).stored_codec(state["codec"])


def load_learner(state: dict[str, Any], hardware: HardwareOptions, fairseq_flags: Sequence[str] = ()) -> Learner:
    """A checkpoint's model, ready to translate. Only ``fairseq_flags`` can name code to import, as ``--user-dir``."""
    setup = dataclasses.replace(Setup.of(**state["setup"]), hardware=hardware, finetune_from_model=None)
    learner = make_learner(backend_of(setup).screened(setup, fairseq_flags), load_codec(state))
    learner.load_weights(state["weights"])
    return learner


def corpus_for(learner: Learner, data: Path | str) -> Corpus:
    """The prepared data as a loaded model reads it."""
    return backend_of(learner.setup).view(Corpus.open(data), learner.codec)
