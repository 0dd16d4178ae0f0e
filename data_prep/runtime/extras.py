"""Optional libraries, and the command that installs them."""

from importlib.util import find_spec

from data_prep.errors import InputError


def require_extra(extra: str, user: str, *modules: str) -> None:
    """Refuse unless the ``modules`` of ``extra`` are installed. ``user`` names what needs them."""
    if missing := [name for name in modules if not find_spec(name)]:
        raise InputError(f"{user} needs {', '.join(missing)}: pip install '.[{extra}]' in the project's directory")
