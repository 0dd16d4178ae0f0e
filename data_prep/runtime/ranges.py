"""Checks of numeric options."""

from typing import Any

from data_prep.errors import InputError


def check_ranges(options: Any, fractions: tuple[str, ...] = (), positive: tuple[str, ...] = ()) -> None:
    """No number is negative; ``fractions`` lie below 1 and ``positive`` ones above 0."""
    for name, value in vars(options).items():
        if type(value) in (int, float) and name not in ("lenpen", "patience") and not name.startswith("keep_"):
            need = "at least 0 and below 1" if name in fractions else "above 0" if name in positive else "at least 0"
            if not 0 <= value < (1 if name in fractions else float("inf")) or (name in positive and value == 0):
                raise InputError(f"--{name.replace('_', '-')} must be {need}, not {value}.")


def at_least(flag: str, value: int | None, least: int) -> None:
    if value is not None and value < least:
        raise InputError(f"{flag} must be at least {least}, not {value}.")
