"""``--config FILE.yaml``: a command's flags in a file. A run's ``config.json`` serves as one too."""

import difflib
import os
from argparse import Action
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

from data_prep.errors import InputError
from data_prep.runtime.flags import every_option

MOST_BYTES = 1 << 20


def _entries(path: Path) -> list[tuple[yaml.Node, yaml.Node]]:
    """Nodes keep their lines and their text, so the language ``no`` does not become false, nor the seed ``010`` 8."""
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"--config {path} is over the limit of 1 MB. Name a YAML file of flags.")
    try:
        root = yaml.compose(content, yaml.SafeLoader)
    except yaml.reader.ReaderError as error:
        raise InputError(f"--config {path} is not text ({error.reason}). Save it as UTF-8.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"--config {path} is not YAML: {error}".replace('in "<byte string>", ', "")) from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise InputError(f"--config {path} must have a line for each flag, as in 'max-update: 3000'.")
    return root.value if root else []


def _value(node: yaml.Node, action: Action | None) -> Any:
    """What the shell and the parser would have made of the same words."""
    if not isinstance(node, yaml.ScalarNode):
        raise InputError("give one value or a list of values.")
    if action and action.nargs == "?" and node.value.lower() == "true":
        return action.const
    choices = {str(choice): choice for choice in (action and action.choices) or ()}
    return choices.get(node.value, os.path.expanduser(node.value))  # noqa: PTH111 (it need not be a path)


def read_config(path: Path, command: ModuleType, actions: Mapping[str, Action], flags: set[str]) -> dict[str, Any]:
    """Checked values by field name. A key is any spelling of a flag without its leading dashes.

    A file that a command stored is read by that command's ``stored_flags``, which is told what ``flags`` override.
    """
    entries = _entries(path)
    if any(key.value == "format_version" for key, _ in entries):
        if not (stored_flags := getattr(command, "stored_flags", None)):
            raise InputError(f"--config {path} is a stored record that this command cannot start from.")
        own = {name for name, action in actions.items() if flags & set(action.option_strings)}
        return stored_flags(path, own | {flag.lstrip("-").replace("-", "_") for flag in flags})
    options = {option.name: option for _, option in every_option(command.Options) if option.name != "given"}
    names = {name.replace("_", "-"): name for name in options}
    for name, action in actions.items():
        if options[name].kind is not bool:  # a switch's other spelling is its negation
            names |= {spelling.lstrip("-"): name for spelling in action.option_strings}
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for key, node in entries:
        line, spelling = key.start_mark.line + 1, str(key.value).replace("_", "-")
        try:
            if spelling not in names:
                close = difflib.get_close_matches(spelling, names, 1)
                raise InputError("unknown key. " + (f"Did you mean {close[0]}?" if close else "See --help."))
            if (name := names[spelling]) in lines:
                raise InputError(f"line {lines[name]} sets this already. Keep one of the two.")
            lines[name], flag = line, actions.get(name)
            if isinstance(node, yaml.SequenceNode):
                values[name] = options[name].checked([_value(item, flag) for item in node.value])
            elif not node.tag.endswith(":null"):
                values[name] = options[name].checked(_value(node, flag))
        except InputError as error:
            raise InputError(f"{path}, line {line}, {key.value}: {error}") from None
    return values
