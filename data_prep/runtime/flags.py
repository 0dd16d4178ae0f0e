"""Command-line flags from options dataclasses, so that each option is defined once.

A field is written ``name: Annotated[TYPE, "help", *spellings] = default``. A spelling that starts with ``-`` is a
further flag; any other, such as ``"DATA"``, makes the field positional. ``Literal`` gives choices, ``tuple[T, ...]``
takes several values, ``bool`` is a switch, and a field whose type is a dataclass contributes that class's flags.
A last spelling ``"?VALUE"`` lets the flag stand bare, meaning that value.
"""

import argparse
import dataclasses
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")


def _fields(options_class: Any) -> Iterator[tuple[dataclasses.Field[Any], Any, list[str]]]:
    """Each field with its type (less ``None``) and its annotations."""
    hints = get_type_hints(options_class, include_extras=True)
    for field in dataclasses.fields(options_class):
        kind, *notes = (
            get_args(hints[field.name]) if get_origin(hints[field.name]) is Annotated else [hints[field.name]]
        )
        if get_origin(kind) in (Union, types.UnionType):
            kind = next(member for member in get_args(kind) if member is not type(None))
        yield field, kind, notes


def _value_settings(kind: Any) -> dict[str, Any]:
    if kind is bool:
        return {"action": "store_true"}
    if get_origin(kind) is tuple:
        return {**_value_settings(get_args(kind)[0]), "nargs": "+", "action": "extend"}
    if get_origin(kind) is Literal:
        return {"choices": get_args(kind), "type": type(get_args(kind)[0])}
    return {"type": kind, "metavar": {int: "N", float: "X", str: "TEXT"}.get(kind, "PATH")}


def add_flags(parser: argparse.ArgumentParser, options_class: Any, title: str | None = None) -> None:
    group = parser.add_argument_group(title) if title else parser
    for field, kind, notes in _fields(options_class):
        if dataclasses.is_dataclass(kind):
            add_flags(parser, kind, field.name.replace("_", " "))
        elif notes:
            text, *spellings = notes
            settings = _value_settings(kind)
            required = field.default is dataclasses.MISSING
            if not required and field.default not in (None, ()) and kind is not bool:
                shown = " ".join(map(str, field.default)) if isinstance(field.default, tuple) else field.default
                text += f" (default: {shown})"
            if kind is bool and field.default is not False:
                settings["action"] = argparse.BooleanOptionalAction
            if spellings and spellings[-1].startswith("?"):
                settings.update(nargs="?", const=spellings.pop()[1:])
            settings["help"] = text.replace("%", "%%")
            if spellings and not spellings[0].startswith("-"):
                group.add_argument(field.name, **{**settings, "metavar": spellings[0]})
            else:
                flag = "--" + field.name.replace("_", "-")
                group.add_argument(flag, *spellings, required=required, default=argparse.SUPPRESS, **settings)


def from_flat(options_class: type[T], values: dict[str, Any]) -> T:
    """Build nested options from flat ``values``, taking out the entries that are used."""
    chosen: dict[str, Any] = {}
    for field, kind, _ in _fields(options_class):
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            chosen[field.name] = from_flat(kind, values)
        elif field.name in values:
            value = values.pop(field.name)
            if kind is Path and value is not None:
                value = Path(value)
            chosen[field.name] = tuple(value) if isinstance(value, list) else value
    return options_class(**chosen)
