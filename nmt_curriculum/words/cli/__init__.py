"""The ``words`` commands."""

from data_prep.runtime import extras


def require_extra() -> None:
    extras.require_extra("words", "This command", "gensim", "optuna", "spacy")
