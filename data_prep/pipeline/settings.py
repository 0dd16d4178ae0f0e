"""What a result was made from, so that the same command is recognised and a different one is refused."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from data_prep.errors import InputError
from data_prep.formats.files import locate
from data_prep.options import CorpusOptions

_WITHOUT_EFFECT = ("destdir", "out", "workers")


def digest(paths: Iterable[Path]) -> str:
    hasher = xxh3_64()
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Check the path; a pipe must be saved to a file first.")
        with path.open("rb") as stream:
            while data := stream.read(1 << 22):
                hasher.update(data)
    return hasher.hexdigest()


def settings_of(options: CorpusOptions) -> dict[str, str]:
    """Each flag's value. Files stand as their name and a digest, so they may move but not change."""

    def shown(flag: str, value: Any) -> str:
        if isinstance(value, tuple | list):
            return " ".join(shown(flag, item) for item in value)
        if value and flag.endswith("pref"):
            return (
                f"{Path(value).name} (content {digest(locate(value, options.languages, options.reading.format).files)})"
            )
        if isinstance(value, Path):
            return f"{value.name} (content {digest([value])})"
        return "" if value is None else str(value)

    flat: dict[str, Any] = {}
    for name, value in dataclasses.asdict(options).items():
        flat.update(value if isinstance(value, dict) else {name: value})
    return {f"--{name.replace('_', '-')}": shown(name, flat[name]) for name in flat if name not in _WITHOUT_EFFECT}


def require_same(old: dict[str, str], new: dict[str, str], place: Path, remedy: str) -> None:
    changes = [
        f"{flag} was {old.get(flag) or 'unset'} and is now {value or 'unset'}"
        for flag, value in new.items()
        if old.get(flag, "") != value
    ]
    if changes:
        raise InputError(f"{place} was made with other settings: {'; '.join(changes)}. {remedy}")
