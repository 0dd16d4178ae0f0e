from importlib.util import find_spec

import pytest

from nmt_curriculum.words.options import CorpusOptions

MISSING = [name for name in ("gensim", "optuna", "spacy") if not find_spec(name)]


class _WithoutTheExtra(pytest.Module):
    def collect(self):
        pytest.skip(f"needs the words extra ({', '.join(MISSING)})")


def pytest_pycollect_makemodule(module_path, parent):
    return _WithoutTheExtra.from_parent(parent, path=module_path) if MISSING else None


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def corpus_of(tmp_path, write):
    from nmt_curriculum.words.corpus import load_corpus

    def corpus_of(*paragraphs, min_count=1, model="en"):
        options = CorpusOptions(tmp_path / "cache", spacy_model=model, min_count=min_count)
        return load_corpus(write("corpus.txt", "\n".join(paragraphs)), options)

    return corpus_of


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The made corpus's features, and the options that name its tasks."""
    from nmt_curriculum.words.corpus import load_corpus
    from nmt_curriculum.words.example import write_example
    from nmt_curriculum.words.features import compute_features

    directory = tmp_path_factory.mktemp("example")
    path, lexicons, tasks = write_example(directory, paragraphs=500, sentences=200)
    corpus = load_corpus(path, CorpusOptions(directory / "cache", spacy_model="en", min_count=2))
    return compute_features(corpus, lexicons), tasks
