"""Imports fairseq, or says how to install it."""

import importlib
import logging
import warnings

from data_prep.errors import InputError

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
