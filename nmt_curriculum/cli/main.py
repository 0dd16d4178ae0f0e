"""Finds the command, parses its flags, and turns a user's mistake into one message and status 2."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from data_prep.errors import InputError
from data_prep.runtime.checks import flag_of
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
    "inspect": ("cli.commands.inspect", "show what a corpus holds, or what a run's policy did"),
    "compare": ("cli.commands.compare", "train several policies at equal budget and compare them"),
    "teach": ("cli.commands.teach", "train an agent over many episodes and save it"),
    "export": ("cli.commands.export", "take a model, a schedule or filtered text to other tools"),
    "images score": ("images.cli.score", "score how hard each image is, and list likely wrong labels"),
    "images train": ("images.cli.train", "train an image classifier under a curriculum"),
    "images sweep": ("images.cli.sweep", "find out whether a curriculum helps on an image data set"),
    "images predict": ("images.cli.predict", "classify new pictures with a trained run"),
    "images export": ("images.cli.export", "write a trained classifier as a folder that timm loads"),
    "words search": ("words.cli.search", "search for the corpus order that gives the best word vectors"),
    "words train": ("words.cli.train", "train word vectors in a saved order"),
}
OUT_OF_MEMORY = (
    "The GPU ran out of memory. Lower --max-tokens or --batch-size. In train, --update-freq makes up for it, and a "
    "pretrained model needs less with --lora-rank and --gradient-checkpointing."
)


def _overview(group: str) -> str:
    rows = [f"  {name:<16}{text}" for name, (_, text) in COMMANDS.items() if name.startswith(group)]
    return "\n".join(["usage: nmt-curriculum COMMAND [--help] ...", "", "commands:", *rows])


def _name(words: list[str]) -> str:
    return next((name for name in COMMANDS if name.split() == words[: len(name.split())]), "")


def command_module(name: str) -> ModuleType:
    return importlib.import_module(f"nmt_curriculum.{COMMANDS[name][0]}")


def _parser(name: str, add_help: bool = True) -> argparse.ArgumentParser:
    """A parser with the one flag that every command has."""
    parser = argparse.ArgumentParser(
        f"nmt-curriculum {name}", description=COMMANDS[name][1], allow_abbrev=False, add_help=add_help
    )
    parser.error = _refuse  # type: ignore[method-assign,assignment]
    text = "flags as YAML, as in 'seed: 2'; flags that are given here override it"
    parser.add_argument("--config", type=Path, action="append", metavar="FILE.yaml", help=text)
    return parser


def _allow_for(values: dict[str, Any], parser: argparse.ArgumentParser, actions: dict[str, argparse.Action]) -> None:
    """The parser stops requiring a configuration file's values, and learns to turn its switches off."""
    flags = {flag for action in actions.values() for flag in action.option_strings}
    for name in values.keys() & actions.keys():
        actions[name].required = False
        if actions[name].const is True and (negation := flag_of(f"no_{name}".removeprefix("no_no_"))) not in flags:
            parser.add_argument(negation, dest=name, action="store_false", default=argparse.SUPPRESS)


def parse(words: list[str]) -> tuple[ModuleType, Any]:
    """A command's module, and the options that ``words`` give it."""
    name = _name(words)
    module, parser = command_module(name), _parser(name)
    actions = add_flags(parser, module.Options)
    found, arguments = _parser(name, add_help=False).parse_known_args(words[len(name.split()) :])
    if len(found.config or ()) > 1:
        _refuse("Give --config once")
    configured = {}
    if found.config:
        from nmt_curriculum.cli.config import read_config

        configured = read_config(found.config[0], module, actions, {word.partition("=")[0] for word in arguments})
        _allow_for(configured, parser, actions)
    parsed, unknown = parser.parse_known_args(arguments)
    for positional in (key for key in configured if key in actions and not actions[key].option_strings):
        if unknown and arguments[0].startswith("-"):  # or a fairseq flag's value would be taken for the positional
            parsed, unknown = parser.parse_known_args(["", *arguments])
            delattr(parsed, positional)
    # Options with a ``fairseq_flags`` field take what we do not own, and decide whether to refuse it.
    values = {**configured, **vars(parsed), "fairseq_flags": [*configured.get("fairseq_flags", ()), *unknown]}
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
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which is too slow to import here
            raise
        print(f"nmt-curriculum {name}: error: {OUT_OF_MEMORY}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"nmt-curriculum {name}: interrupted", file=sys.stderr)
        return 130
    return 0
