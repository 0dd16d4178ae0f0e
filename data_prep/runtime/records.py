"""Versioned JSON records, and the comparison of stored settings with wanted ones."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from data_prep.errors import InputError
from data_prep.runtime.atomic import write_json

T = TypeVar("T")
Record = dict[str, Any]
RESTORE = "Restore it from a copy."


def read_object(path: Path, remedy: str = RESTORE, text: bytes | None = None) -> Record:
    """The JSON object in ``path``, or in ``text`` if that is one of its lines."""
    try:
        record = json.loads(path.read_bytes() if text is None else text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from None
    if not isinstance(record, dict):
        raise InputError(f"{path} is damaged (it holds no JSON object). {remedy}")
    return record


@dataclass(frozen=True)
class RecordFormat:
    """One kind of record. ``migrations[n]`` turns version ``n`` into ``n + 1``; without one, nothing needs changing.

    ``fields`` gives the type of each entry that readers rely on. Records come and go without their version.
    """

    version: int = 1
    fields: Mapping[str, Any] = field(default_factory=dict)
    migrations: Mapping[int, Callable[[Record], Record]] = field(default_factory=dict)
    remedy: str = RESTORE
    key: str = "format_version"

    def write(self, path: Path, record: Mapping[str, Any]) -> None:
        write_json(path, {self.key: self.version, **record})

    def read(self, path: Path) -> Record:
        return self.upgraded(read_object(path, self.remedy), path)

    def build(self, path: Path, make: Callable[..., T]) -> T:
        """``make(**record)``, where ``make`` is usually a dataclass."""
        try:
            return make(**self.read(path))
        except (LookupError, TypeError) as error:
            raise InputError(f"{path} is damaged ({error}). {self.remedy}") from None

    def upgraded(self, record: Record, path: Path) -> Record:
        """A record from ``path``, which need not be JSON, checked and brought to this version."""
        found = record.pop(self.key, None)
        if type(found) is not int or found < 1:
            raise InputError(f"{path} is damaged, or is not nmt-curriculum's: it has no {self.key}. {self.remedy}")
        if found > self.version:
            raise InputError(f"{path} has format version {found}. Upgrade nmt-curriculum to read it.")
        try:
            for version in range(found, self.version):
                record = self.migrations.get(version, dict)(record)
        except (LookupError, TypeError) as error:
            raise InputError(f"{path} is damaged ({error!r}). {self.remedy}") from error
        for name, kind in self.fields.items():
            if not isinstance(record.get(name), kind):
                raise InputError(f"{path} is damaged (its {name} is missing or wrong). {self.remedy}")
        return record

    def pin(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Store ``settings`` on first use, and refuse other ones from then on."""
        if path.exists():
            require_same(self.read(path), settings, path.parent)
        else:
            self.write(path, settings)


def as_stored(value: Any) -> Any:
    """``value`` as it would come back from a JSON file."""
    return json.loads(json.dumps(value, default=os.fspath))


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value not in (None, "", []):
            yield prefix + name, value


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """A phrase with both values for each setting that differs, at any depth. Absent, ``None`` and empty are alike."""
    before, now = (dict(_flattened(as_stored(side))) for side in (stored, wanted))

    def shown(side: Record, name: str) -> str:
        return str(side.get(name, "unset"))

    return [
        f"{name} was {shown(before, name)} and is now {shown(now, name)}"
        for name in before | now
        if before.get(name) != now.get(name)
    ]


def require_same(
    stored: Mapping[str, Any],
    wanted: Mapping[str, Any],
    place: Path,
    remedy: str = "Repeat the earlier settings, or name another directory.",
) -> None:
    if changed := differences(stored, wanted):
        raise InputError(f"{place} was made with other settings: {'; '.join(changed)}. {remedy}")
