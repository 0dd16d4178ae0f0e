from types import SimpleNamespace

import numpy as np
import pytest
from sentencepiece import SentencePieceProcessor

from data_prep.formats.lines import read_lines
from data_prep.made.corpus import write_made_corpus
from data_prep.options.scoring import ScorerOptions
from data_prep.scoring.fitting import fit_scorer
from data_prep.scoring.pairs import Pairs
from data_prep.vocabulary.subwords import learn_model


@pytest.fixture(scope="session")
def auc():
    """The chance that a noisy pair scores above a clean one."""
    return lambda scores, noisy: float((scores[noisy][:, None] > scores[~noisy]).mean())


@pytest.fixture(scope="session")
def learn_subwords():
    return lambda text, size: SentencePieceProcessor(model_proto=learn_model(list(text), [], size, len(text)))


@pytest.fixture(scope="session")
def made(tmp_path_factory, learn_subwords):
    """A corpus with 60% noise: ``sample`` to fit on, and ``later`` pairs of the same corpus."""
    folder = tmp_path_factory.mktemp("made")
    write_made_corpus(folder, pairs=4000, trusted=400, valid=300, test=1)
    text = {path.name: list(read_lines(path)) for path in folder.iterdir()}
    subwords = learn_subwords(text["train.de"] + text["train.en"] + ["0123456789"] * 20, 400)
    train, trusted, valid = (
        Pairs.encode(text[f"{split}.de"], text[f"{split}.en"], subwords) for split in ("train", "trusted", "valid")
    )
    kinds = np.array(text["train.kind"])
    return SimpleNamespace(
        subwords=subwords,
        trusted=trusted,
        valid=valid,
        sample=train.head(3000),
        kinds=kinds[:3000],
        later=train.take(np.arange(3000, 4000)),
        later_kinds=kinds[3000:],
    )


@pytest.fixture(scope="session")
def default_scorer(made):
    return fit_scorer(ScorerOptions(), made.sample, made.trusted, ("de", "en"), made.subwords)
