"""Checks of options, made by pydantic from each field's type, for the command line and for Python callers alike.

A range is part of the type: ``Annotated[Positive | None, "help"]``, or ``Annotated[int, "help", Ge(2), Le(9)]`` with
the bounds of ``annotated_types``. Every float must be finite.
"""

import dataclasses
import os
import types
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from annotated_types import Ge, Gt, Le, Lt, Predicate

from data_prep.errors import InputError

Count = Annotated[int, Ge(0)]
Positive = Annotated[int, Ge(1)]
Seed = Annotated[int, Ge(0), Lt(2**32)]
Amount = Annotated[float, Ge(0)]
PositiveAmount = Annotated[float, Gt(0)]
Share = Annotated[float, Ge(0), Le(1)]
Fraction = Annotated[float, Ge(0), Lt(1)]
DISTINCT = Predicate(lambda values: 0 < len(values) == len(set(values)))

# What a value must be, by the first words of pydantic's name for the error.
_NEEDS = {
    "greater_than_equal": "at least {ge:.12g}",
    "greater_than": "above {gt:.12g}",
    "less_than_equal": "at most {le:.12g}",
    "less_than": "below {lt:.12g}",
    "literal": "{expected}",
    "predicate": "one or more values, each once",
    "finite": "a finite number",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "tuple": "a list",
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def bare_type(hint: Any) -> Any:
    """``hint`` without its annotations and without ``None``."""
    while get_origin(hint) in (Annotated, Union, types.UnionType):
        hint = next(member for member in get_args(hint) if member is not type(None))
    return hint


class Option(NamedTuple):
    """A field of an options class. ``notes`` are the strings in its annotation: its help, then its spellings."""

    name: str
    hint: Any
    default: Any
    notes: tuple[str, ...]

    @property
    def kind(self) -> Any:
        return bare_type(self.hint)

    @property
    def is_group(self) -> bool:
        return dataclasses.is_dataclass(self.kind)

    @property
    def is_positional(self) -> bool:
        return len(self.notes) > 1 and not self.notes[1].startswith(("-", "?"))

    def checked(self, value: Any) -> Any:
        """``value`` in this option's type. A number may come as text, a path as a string, a tuple as a list."""
        from pydantic import ValidationError

        name = self.notes[1] if self.is_positional else flag_of(self.name)
        if self.is_group:
            if isinstance(value, self.kind):
                return value
            raise InputError(f"{self.name} must be {self.kind.__name__}(...), not {value!r}.")

        def plain(item: Any) -> Any:
            return os.fspath(item) if isinstance(item, os.PathLike) else item  # a path may stand for text

        if get_origin(self.kind) is tuple and not isinstance(value, Mapping | None):
            several = isinstance(value, Iterable) and not isinstance(value, str)
            value = [plain(item) for item in (value if several else [value])]
        try:
            return _adapter(self.hint).validate_python(plain(value))
        except ValidationError as errors:
            error = errors.errors()[0]
            need = next((need for start, need in _NEEDS.items() if error["type"].startswith(start)), None)
            if need is None:
                raise InputError(f"{name} {error['input']!r}: {error['msg']}.") from None
            raise InputError(f"{name} must be {need.format(**error.get('ctx', {}))}, not {error['input']!r}.") from None


@cache
def _adapter(hint: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(hint, config={"allow_inf_nan": False, "arbitrary_types_allowed": True})


def options_of(options_class: Any) -> tuple[Option, ...]:
    return _options_of(options_class)


@cache
def _options_of(options_class: Any) -> tuple[Option, ...]:
    hints = get_type_hints(options_class, include_extras=True)
    return tuple(
        Option(field.name, hint, field.default, tuple(n for n in getattr(hint, "__metadata__", ()) if type(n) is str))
        for field in dataclasses.fields(options_class)
        for hint in [hints[field.name]]
    )


class Checked:
    """The base of options dataclasses. One with rules of its own begins them with ``super().__post_init__()``."""

    def __post_init__(self) -> None:
        for option in options_of(self.__class__):
            if (value := getattr(self, option.name)) is not option.default:
                object.__setattr__(self, option.name, option.checked(value))
