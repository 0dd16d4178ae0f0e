"""The ``words`` commands."""

from importlib.util import find_spec

from data_prep.errors import InputError


def require_extra() -> None:
    if missing := [name for name in ("gensim", "optuna", "spacy") if not find_spec(name)]:
        raise InputError(f"This command needs {', '.join(missing)}: pip install '.[words]' in the project's directory")
