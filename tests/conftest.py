import pytest

from data_prep.made.corpus import write_made_corpus
from nmt_curriculum.cli.main import main


@pytest.fixture(scope="session")
def tiny_text(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tiny-text")
    write_made_corpus(directory, pairs=1500, trusted=200, valid=24, test=12)
    return directory


@pytest.fixture(scope="session")
def tiny_data(tiny_text, tmp_path_factory):
    data = tmp_path_factory.mktemp("tiny") / "data"
    prefixes = [f"--{split}pref={tiny_text / split}" for split in ("train", "trusted", "valid", "test")]
    assert main(["prepare", "-s", "de", "-t", "en", *prefixes, "--vocab-size", "300", "--destdir", str(data)]) == 0
    return data


@pytest.fixture(scope="session")
def tiny_setup():
    """Options of a run that takes about a second."""
    sizes = {"embed_dim": 32, "ffn_embed_dim": 32, "layers": 1, "attention_heads": 2}
    model = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    limits = {"max_tokens": 256, "max_update": 20, "decision_interval": 5, "max_target_positions": 96}
    return {"arch": "transformer_micro", **model, **limits, "fp32": True, "cpu": True}


@pytest.fixture(scope="session")
def tiny_flags(tiny_setup):
    flags = {"--" + name.replace("_", "-"): value for name, value in tiny_setup.items()}
    return [word for flag, value in flags.items() for word in ([flag] if value is True else [flag, str(value)])]


@pytest.fixture
def bag_of_words(tmp_path):
    """Saves an embedding model that needs no download, and gives its path."""

    def save():
        library = pytest.importorskip("sentence_transformers", reason="needs the embeddings extra")
        from sentence_transformers.sentence_transformer.modules import BoW

        path = str(tmp_path / "model")
        library.SentenceTransformer(modules=[BoW(vocab=["in", "hotel", "park", "ball"])]).save(path)
        return path

    return save
