"""Command-line flags from options dataclasses, so that each option is defined once.

A field is written ``name: Annotated[TYPE, "help", *spellings] = default``. A spelling that starts with ``-`` is a
further flag; any other, such as ``"DATA"``, makes the field positional. ``Literal`` gives choices, ``tuple[T, ...]``
takes several values, ``bool`` is a switch, and a field whose type is a dataclass contributes that class's flags.
A last spelling ``"?VALUE"`` lets the flag stand bare, meaning that value.
"""

import argparse
import dataclasses
from collections.abc import Iterator
from typing import Any, Literal, TypeVar, get_args, get_origin

from data_prep.runtime.checks import Option, bare_type, flag_of, options_of

T = TypeVar("T")


def every_option(options_class: Any, title: str = "") -> Iterator[tuple[str, Option]]:
    """The options at any depth, each with the title of its group."""
    for option in options_of(options_class):
        if option.is_group:
            yield from every_option(option.kind, option.name.replace("_", " "))
        else:
            yield title, option


def _value_settings(kind: Any) -> dict[str, Any]:
    if kind is bool:
        return {"action": "store_true"}
    if get_origin(kind) is tuple:
        return {**_value_settings(bare_type(get_args(kind)[0])), "nargs": "+", "action": "extend"}
    if get_origin(kind) is Literal:
        return {"choices": get_args(kind), "type": type(get_args(kind)[0])}
    return {"type": kind, "metavar": {int: "N", float: "X", str: "TEXT"}.get(kind, "PATH")}


def _add_flag(group: Any, option: Option) -> argparse.Action:
    text, *spellings = option.notes
    settings, default = _value_settings(option.kind), option.default
    required = default is dataclasses.MISSING
    if not required and default not in (None, ()) and option.kind is not bool:
        text += f" (default: {' '.join(map(str, default)) if isinstance(default, tuple) else default})"
    if option.kind is bool and default is not False:
        settings["action"] = argparse.BooleanOptionalAction
    if spellings and spellings[-1].startswith("?"):
        settings.update(nargs="?", const=spellings.pop()[1:])
    settings.update(help=text.replace("%", "%%"), default=argparse.SUPPRESS)
    if option.is_positional:
        return group.add_argument(option.name, **{**settings, "metavar": spellings[0]})
    return group.add_argument(flag_of(option.name), *spellings, required=required, **settings)


def add_flags(parser: argparse.ArgumentParser, options_class: Any) -> dict[str, argparse.Action]:
    """Returns each option's action, by its field's name. Only the flags that are given appear in what is parsed."""
    options = [(title, option) for title, option in every_option(options_class) if option.notes]
    groups = {title: parser.add_argument_group(title) if title else parser for title in dict(options)}
    return {option.name: _add_flag(groups[title], option) for title, option in options}


def from_flat(options_class: type[T], values: dict[str, Any]) -> T:
    """Build nested options from flat ``values``, taking out the entries that are used.

    A field called ``given`` gets the names of those entries, which tells a stated default from an unset option.
    """
    chosen: dict[str, Any] = {}
    offered = frozenset(values)
    for option in options_of(options_class):
        if option.is_group:
            chosen[option.name] = from_flat(option.kind, values)
        elif option.name in values:
            chosen[option.name] = option.checked(values.pop(option.name))
    if any(option.name == "given" for option in options_of(options_class)):
        chosen["given"] = offered.difference(values)
    return options_class(**chosen)


def to_flat(options: Any) -> dict[str, Any]:
    """The reverse of ``from_flat``."""
    values: dict[str, Any] = {}
    for option in options_of(type(options)):
        value = getattr(options, option.name)
        values.update(to_flat(value) if option.is_group else {option.name: value})
    return values
