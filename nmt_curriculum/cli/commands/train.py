import logging
import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from nmt_curriculum.options import TrainOptions

logger = logging.getLogger(__name__)

Options = TrainOptions


def stored_flags(path: Path, overriding: set[str]) -> dict[str, Any]:
    """The flags that start the run of this config.json again. Code that it names must be named again."""
    from data_prep.runtime.plugins import is_plugin
    from nmt_curriculum.options.fairseq_flags import by_flag, check_stored
    from nmt_curriculum.policies import POLICIES
    from nmt_curriculum.runs import rundir

    config = rundir.CONFIG_FORMAT.read(path)
    flags = {name: config[name] for name in ("data", "policy", "seed")} | config["setup"] | config.get("restore", {})
    built_in = flags["policy"].partition(":")[0] in {usage.replace("[", ":").partition(":")[0] for usage in POLICIES}
    for name, is_code in (("policy", not built_in and is_plugin(flags["policy"])), ("reward", flags.get("reward"))):
        if is_code and name not in overriding:
            raise InputError(f"{path} names the code {flags[name]}. If you trust it, add --{name} {flags[name]}.")
    for flag, words in by_flag(flags["fairseq_flags"]).items():
        if flag.lstrip("-").replace("-", "_") not in overriding:
            check_stored(words, f"The run of {path}")
    return flags


def _bin_fairseq_data(data: Path) -> None:
    """What fairseq-preprocess wrote has no bins yet."""
    from data_prep.store.manifest import MANIFEST, WORK

    if any(data.glob("train.*.idx")) and not any((data / name).exists() for name in (MANIFEST, WORK)):
        from data_prep.options import RebinOptions
        from data_prep.pipeline.rebin import rebin

        logger.info("%s has no bins yet. Adding them beside its files, as `nmt-curriculum bin` does.", data)
        rebin(RebinOptions(data=data))


def _scores(name: str, measures: dict[str, Any], prefix: str = "") -> str:
    return f"{name} BLEU {measures[f'{prefix}bleu']:.2f}, chrF {measures[f'{prefix}chrf']:.2f}"


def _train(options: Options, started: float) -> None:
    from nmt_curriculum.training import train

    summary = train(options, started)
    if os.environ.get("RANK", "0") == "0":
        sets = {name: _scores(name, own) for name, own in summary.get("valid_sets", {}).items()}
        scores = sets or {"valid": _scores("valid", summary, "valid_")}
        if "test_bleu" in summary:
            scores["test"] = _scores("test", summary, "test_")
        best = f"best model at update {summary['best_update']}: valid_nll {summary['valid_nll']:.4f} nats"
        out = sys.stderr if options.setup.output.log_format == "json" else sys.stdout
        print(" | ".join([f"done training in {summary['seconds']:.1f} seconds", best, *scores.values()]), file=out)


def run(options: Options) -> None:
    command = partial(_train, started=time.monotonic())
    from nmt_curriculum.cli.launch import launch, ranks_to_start

    if "RANK" not in os.environ:
        _bin_fairseq_data(options.data)
    if (count := ranks_to_start(options)) > 1:
        launch(command, options, count)
    else:
        command(options)
