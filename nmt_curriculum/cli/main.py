"""Finds the command, parses its flags, and turns a user's mistake into one message and status 2."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.flags import add_flags, from_flat
from nmt_curriculum.cli.logs import log_to_stderr

# Only the chosen command's module is imported, and it imports heavy libraries inside ``run``, so help is instant.
COMMANDS = {
    "demo": (
        "cli.commands.demo",
        "train on a small noisy corpus with and without the agent, and show the difference",
    ),
    "prepare": ("cli.commands.prepare", "turn raw parallel text into scored, binned training data"),
    "score": ("cli.commands.score", "write a noise score for every pair"),
    "bin": ("cli.commands.bin", "cut prepared data, or a fairseq data-bin, into other bins"),
    "train": ("cli.commands.train", "train a translation model under a curriculum"),
    "generate": ("cli.commands.generate", "translate a prepared split and score it, with fairseq's output lines"),
    "translate": ("cli.commands.translate", "translate raw text from standard input"),
    "average": ("cli.commands.average", "average checkpoints"),
    "inspect": ("cli.commands.inspect", "show what a run's policy did"),
    "compare": ("cli.commands.compare", "train several policies at equal budget and compare them"),
    "teach": ("cli.commands.teach", "train an agent over many episodes and save it"),
    "export": ("cli.commands.export", "take a model, a schedule or filtered text to other tools"),
    "images score": ("images.cli.score", "score how hard each image is"),
    "images train": ("images.cli.train", "train an image classifier under a curriculum"),
    "images sweep": ("images.cli.sweep", "find out whether a curriculum helps on an image data set"),
    "words search": ("words.cli.search", "search for the corpus order that gives the best word vectors"),
    "words train": ("words.cli.train", "train word vectors in a saved order"),
}


def _overview(group: str) -> str:
    rows = [f"  {name:<14}{text}" for name, (_, text) in COMMANDS.items() if name.startswith(group)]
    return "\n".join(["usage: nmt-curriculum COMMAND [--help] ...", "", "commands:", *rows])


def _name(words: list[str]) -> str:
    return next((name for name in COMMANDS if name.split() == words[: len(name.split())]), "")


def parse(words: list[str]) -> tuple[ModuleType, Any]:
    """A command's module, and the options that ``words`` give it."""
    name = _name(words)
    arguments = words[len(name.split()) :]
    module_name, description = COMMANDS[name]
    module = importlib.import_module(f"nmt_curriculum.{module_name}")
    parser = argparse.ArgumentParser(f"nmt-curriculum {name}", description=description, allow_abbrev=False)
    parser.error = _refuse  # type: ignore[method-assign,assignment]
    add_flags(parser, module.Options)
    parsed, unknown = parser.parse_known_args(arguments)
    # Options with a ``fairseq_flags`` field take what we do not own, and decide whether to refuse it.
    values = {**vars(parsed), "fairseq_flags": unknown}
    options = from_flat(module.Options, values)
    if values.get("fairseq_flags"):
        _refuse(f"{name} does not support: {' '.join(unknown)}")
    return module, options


def _refuse(message: str) -> None:
    raise InputError(f"{message}. See --help.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not (name := _name(words)):
        group = words[0] if words and any(name.startswith(f"{words[0]} ") for name in COMMANDS) else ""
        asked = words[-1:] in (["-h"], ["--help"])
        print(_overview(group), file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # corpus text is printed, whatever the locale
    try:
        module, options = parse(words)
        module.run(options)
    except BrokenPipeError:
        return 141
    except (InputError, OSError) as error:
        print(f"nmt-curriculum {name}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"nmt-curriculum {name}: interrupted", file=sys.stderr)
        return 130
    return 0
