"""Writes the reference of flags in docs/options.md from the option definitions: ``python options_page.py``."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_prep.runtime.checks import Option, options_of
from data_prep.runtime.flags import add_flags
from nmt_curriculum.cli.main import COMMANDS, command_module

PAGE = Path(__file__).parents[2] / "docs" / "options.md"
MARK = "<!-- scripts/checks/options_page.py writes everything below. -->\n"


def _groups(options_class: Any, title: str = "") -> Iterator[tuple[str, tuple[Option, ...]]]:
    """Each group's title and flags. The command's own flags have no title."""
    options = options_of(options_class)
    if flags := tuple(option for option in options if option.notes and not option.is_group):
        yield title, flags
    for option in options:
        if option.is_group:
            yield from _groups(option.kind, option.name.replace("_", " "))


def _row(option: Option, action: argparse.Action) -> str:
    value = "|".join(map(str, action.choices)) if action.choices else action.metavar
    value = {0: "", "+": f"{value} ...", "?": f"[{value}]"}.get(action.nargs, value)
    flag = f"`{', '.join(action.option_strings)} {value}`".replace("` ", "`").replace(" `", "`")
    if option.is_positional:
        flag += f" (key `{option.name.replace('_', '-')}`)"

    text = (action.help or "").replace("%%", "%").replace("<", "&lt;") + " (required)" * action.required
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in (flag, text)) + " |"


def _link(command: str) -> str:
    return f"[`{command}`](#{command.replace(' ', '-')})"


def reference() -> str:
    """A group that several commands share stands under the first of them."""
    parts = ["Commands: " + ", ".join(map(_link, COMMANDS)) + "."]
    homes: dict[tuple[Option, ...], tuple[str, str]] = {}
    for command, (_, description) in COMMANDS.items():
        options_class = command_module(command).Options
        actions = add_flags(argparse.ArgumentParser(), options_class)
        parts += [f"## {command}", f"{description[0].upper()}{description[1:]}."]
        shared: dict[str, list[str]] = {}
        for title, flags in _groups(options_class):
            home, name = homes.setdefault(flags, (command, title or "general"))
            if home == command:
                rows = [_row(option, actions[option.name]) for option in flags]
                parts.append("\n".join([f"| {name.capitalize()} | Meaning |", "|---|---|", *rows]))
            else:
                shared.setdefault(home, []).append(name)
        parts += [f"It also takes these groups of {_link(home)}: {', '.join(names)}." for home, names in shared.items()]
    return "\n\n".join(parts) + "\n"


def page() -> str:
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n" + reference()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
