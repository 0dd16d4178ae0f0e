"""Writes our models as checkpoints for fairseq's own commands. fairseq need not be installed."""

import argparse
from pathlib import Path

from data_prep.runtime.outputs import check_outputs, output_path
from data_prep.vocabulary.codec import Codec
from nmt_curriculum.learners.files.checkpoint import as_fairseq_model, checkpoint_of, load_checkpoint
from nmt_curriculum.learners.files.fairseq_model import FINGERPRINTS
from nmt_curriculum.runs.storage import save_state

KIND, FORMAT_VERSION = "fairseq checkpoint", 1


def export_to_fairseq(run_or_checkpoint: Path, out: Path) -> None:
    """A run gives its best model. The optimiser is left out, so fairseq fine-tunes the result and does not resume."""
    check_outputs(out)
    state = load_checkpoint(checkpoint_of(run_or_checkpoint))
    model, codec = as_fairseq_model(state), Codec.from_state_dict(state["codec"])
    task = {name: state["setup"][name] for name in ("max_source_positions", "max_target_positions")}
    task.update(zip(("source_lang", "target_lang"), state["languages"], strict=True), task="translation", data=".")
    # With ``args`` and no ``cfg``, as in fairseq's released models, every release fills in its own defaults.
    checkpoint = {
        "args": argparse.Namespace(**{**model.arguments, **task}),
        "model": model.weights,
        "optimizer_history": [{"criterion_name": "", "optimizer_name": "", "lr_scheduler_state": {}, "num_updates": 0}],
        "extra_state": {"train_iterator": {"epoch": 1, "iterations_in_epoch": 0}},
        FINGERPRINTS: [codec.source.fingerprint, codec.target.fingerprint],
    }
    with output_path(out) as scratch:
        save_state(scratch, KIND, FORMAT_VERSION, checkpoint)
