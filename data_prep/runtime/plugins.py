"""A user's own code, named on the command line as ``FILE.py:NAME`` or ``MODULE:NAME``.

Only what the user names in this command is imported. A name that is read from a stored file never comes here.
"""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
from xxhash import xxh3_64_hexdigest

from data_prep.errors import InputError


def is_plugin(spec: str) -> bool:
    """Whether ``spec`` has the form of a plug-in. Look among the built-in names first."""
    place, _, name = spec.rpartition(":")
    return name.isidentifier() and (place.endswith(".py") or all(part.isidentifier() for part in place.split(".")))


def _import_file(path: Path) -> ModuleType:
    name = f"nmt_curriculum_plugin_{xxh3_64_hexdigest(str(path.resolve()).encode() + path.read_bytes())}"
    if name not in sys.modules:
        sys.path.append(str(path.resolve().parent))  # as for a script, so that it can import its neighbours
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        # Worker processes cannot import it by this name, so its classes travel to them whole.
        cloudpickle.register_pickle_by_value(module)
    return sys.modules[name]


def plugin_module(spec: str, flag: str) -> ModuleType:
    """The module that ``spec`` names. ``flag`` is for messages."""
    if not is_plugin(spec):
        raise InputError(f"{flag} {spec}: write FILE.py:NAME or MODULE:NAME.")
    place = spec.rpartition(":")[0]
    if place.endswith(".py") and not Path(place).is_file():
        raise InputError(f"{flag} {spec}: there is no file {place}.")
    try:
        return _import_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"{flag} {spec}: {place} cannot be imported ({error}).") from None


def load_plugin(spec: str, flag: str) -> Any:
    """The function or class that ``spec`` names."""
    place, _, name = spec.rpartition(":")
    if not callable(found := getattr(plugin_module(spec, flag), name, None)):
        raise InputError(f"{flag} {spec}: {place} has no function or class {name}.")
    return found
