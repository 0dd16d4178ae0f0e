"""Keeps a directory of resumable work from being continued with other settings."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.atomic import write_json


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """A phrase with both values for each setting that differs, at any depth, as JSON would store them."""
    before, now = (dict(_flattened(json.loads(json.dumps(side, default=os.fspath)))) for side in (stored, wanted))
    return [
        f"{name} was {before.get(name)!r} and is now {now.get(name)!r}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]


def pin_settings(path: Path, settings: Mapping[str, Any]) -> None:
    """Store ``settings`` in the JSON file ``path`` on first use, and refuse other ones from then on."""
    if not path.exists():
        write_json(path, settings)
        return
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or name another directory.") from None
    if changed := differences(stored, settings):
        raise InputError(
            f"{path.parent} holds work with other settings: {'; '.join(changed)}. "
            "Repeat the earlier settings, or name another directory."
        )
