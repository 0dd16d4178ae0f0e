"""What a result was made from, so that the same command is recognised and a different one is refused."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.formats.files import locate
from data_prep.formats.pipes import is_readable, rereadable
from data_prep.options import CorpusOptions
from data_prep.runtime import outputs, records
from data_prep.runtime.checks import flag_of
from data_prep.runtime.flags import every_option, to_flat
from data_prep.scoring.base import plugin_files

_WITHOUT_EFFECT = ("destdir", "out", "workers", "allow_mismatch")


def digest(paths: Iterable[Path]) -> str:
    """Of inputs, which may be pipes."""
    paths = list(paths)
    if missing := [path for path in paths if not is_readable(path)]:
        raise InputError(f"{missing[0]} is not a file. Check the path.")
    return outputs.digest(map(rereadable, paths))


def _shown(name: str, value: Any, options: CorpusOptions) -> str:
    if isinstance(value, tuple):
        return " ".join(_shown(name, item, options) for item in value)
    if name == "scorer" and (code := plugin_files(value)):
        return f"{value} (content {digest(code)})"
    if isinstance(value, Path):
        parallel = name.endswith("pref") and name != "monopref"
        files = locate(value, options.languages, options.reading.format).files if parallel else [value]
        return f"{value.name} (content {digest(files)})"
    return "" if value is None or value is dataclasses.MISSING else str(value)


def settings_of(options: CorpusOptions) -> dict[str, str]:
    """Each flag's value. Files stand as their name and a digest, so they may move but not change."""
    flat = to_flat(options)
    return {flag_of(name): _shown(name, flat[name], options) for name in flat if name not in _WITHOUT_EFFECT}


def require_same(old: dict[str, str], new: dict[str, str], options: CorpusOptions, place: Path, remedy: str) -> None:
    """A flag that is younger than the ``old`` settings had its default there."""
    known = (option for _, option in every_option(type(options)))
    defaults = {flag_of(option.name): _shown(option.name, option.default, options) for option in known}
    records.require_same({flag: old.get(flag, defaults.get(flag)) for flag in new}, new, place, remedy)
