"""Training with fairseq's own Trainer, and trading models with fairseq. Only the first needs fairseq installed."""

import importlib
import logging
import warnings
from typing import TYPE_CHECKING

from data_prep.errors import InputError

if TYPE_CHECKING:
    from data_prep.codec import Codec
    from nmt_curriculum.learner import Learner
    from nmt_curriculum.options import Setup

INSTALL = "micromamba create -y -n nmt-curriculum -f environment.yml && micromamba run -n nmt-curriculum pip install ."


def import_fairseq() -> None:
    # On import, fairseq configures the root logger unless that has a handler.
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            importlib.import_module("fairseq.trainer")
    except (ImportError, ValueError) as error:  # PyPI's fairseq raises ValueError on Python 3.11 and later
        raise InputError(
            f"The fairseq backend needs fairseq, which cannot be imported ({error}). "
            f"In the project's directory, this installs it:\n  {INSTALL}"
        ) from None
    finally:
        logging.root.removeHandler(placeholder)
    warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask")


def make_fairseq_learner(setup: "Setup", codec: "Codec") -> "Learner":
    import_fairseq()
    from nmt_curriculum.fairseq_backend.learner import FairseqLearner

    return FairseqLearner(setup, codec)
