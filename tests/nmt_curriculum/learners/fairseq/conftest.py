import importlib
import importlib.util
import sys

import numpy as np
import pytest
import torch

from data_prep.corpus import Corpus
from nmt_curriculum.batches import Batch
from nmt_curriculum.cli.main import main


@pytest.fixture(scope="session")
def fairseq():
    if not importlib.util.find_spec("fairseq"):
        pytest.skip("fairseq is not installed: environment.yml has it, for x86-64 only")
    return importlib.import_module("fairseq")


@pytest.fixture(scope="session")
def stock(fairseq):
    """Runs one of fairseq's own commands in this process, which saves importing it again."""

    def run(command, *words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
            patch.setattr(sys, "argv", [f"fairseq-{command}", *map(str, words), "--cpu"])
            importlib.import_module(f"fairseq_cli.{command}").cli_main()

    return run


@pytest.fixture(scope="session")
def ours():
    return lambda *words: main(list(map(str, words)))


@pytest.fixture(scope="session")
def corpus(tiny_data):
    return Corpus.open(tiny_data)


@pytest.fixture(scope="session")
def valid(corpus):
    return Batch.gather(corpus.split("valid"), np.arange(len(corpus.split("valid"))))


@pytest.fixture(scope="session")
def stock_log_likelihoods(fairseq):
    """Of a data-bin's validation pairs, by fairseq's own loader, batches and scorer."""
    from fairseq.checkpoint_utils import load_model_ensemble_and_task
    from fairseq.sequence_scorer import SequenceScorer

    def score(checkpoint, data):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
            models, _, task = load_model_ensemble_and_task([str(checkpoint)], {"data": str(data)})
        task.load_dataset("valid")
        pairs = task.dataset("valid")
        sample = pairs.collater([pairs[number] for number in range(len(pairs))])
        scored = SequenceScorer(task.target_dictionary).generate(models, sample)
        return torch.stack([one["positional_scores"].double().sum() for (one,) in scored])[
            sample["id"].argsort()
        ].numpy()

    return score


@pytest.fixture(scope="session")
def outputs():
    """The H lines of a generate-test.txt, as subwords, in input order."""

    def read(folder):
        lines = (folder / "generate-test.txt").read_text(encoding="utf-8").split("\n")
        rows = [line[2:].split("\t") for line in lines if line.startswith("H-")]
        assert rows
        return [row[2] for row in sorted(rows, key=lambda row: int(row[0]))]

    return read
