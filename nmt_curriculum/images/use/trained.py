"""The classifier that a run has trained."""

from dataclasses import dataclass
from pathlib import Path

from data_prep.errors import InputError
from data_prep.runtime.directory import RECORD, SETTINGS
from nmt_curriculum.images.classifier import Classifier
from nmt_curriculum.images.data.decoding import FULL_DEPTH
from nmt_curriculum.images.options import Recipe
from nmt_curriculum.images.run import KIND, VERSION
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.storage import load_state


@dataclass(frozen=True, eq=False)
class Trained:
    classifier: Classifier
    recipe: Recipe
    classes: list[str]
    side: int  # at which the training images were stored
    depth: int  # the bits that 16-bit ones used


def open_trained(run: Path, cpu: bool = False) -> Trained:
    """``run`` is a directory of ``images train``, or its checkpoint."""
    run = run.parent if run.name == rundir.LAST else run
    if not ((run / SETTINGS).is_file() and (run / rundir.LAST).is_file()):
        raise InputError(f"{run} holds no trained classifier. Name the --save-dir of `images train`.")
    settings, state = RECORD.read(run / SETTINGS), load_state(run / rundir.LAST, KIND, VERSION)
    recipe, size = (
        Recipe(settings["model"], cpu=cpu, pretrained=bool(settings.get("pretrained"))),
        settings["image_size"],
    )
    classifier = Classifier(recipe, len(state["classes"]), size, weights=False)
    classifier.model.load_state_dict(state["model"])
    return Trained(classifier, recipe, state["classes"], int(state.get("side") or size), state.get("depth", FULL_DEPTH))
