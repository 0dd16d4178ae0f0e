"""Imports fairseq, or says how to install it."""

import importlib
import importlib.util
import logging
import warnings

from data_prep.errors import InputError
from nmt_curriculum.learners.architectures import ARCHITECTURES
from nmt_curriculum.options import Setup

logger = logging.getLogger(__name__)

INSTALL = "micromamba create -y -n nmt-curriculum -f environment.yml && micromamba run -n nmt-curriculum pip install ."


def backend_for_architecture(setup: Setup) -> Setup:
    """Unless a backend is named, an architecture that only fairseq has goes to fairseq, where that is installed."""
    if "backend" in setup.stated() or setup.model.arch in ("auto", *ARCHITECTURES):
        return setup
    if not importlib.util.find_spec("fairseq"):
        return setup  # the native learner says what it has
    logger.info("The native learner has no --arch %s, so fairseq trains it.", setup.model.arch)
    return setup.changed(backend="fairseq")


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
