import io
import json
import struct
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from data_prep.errors import InputError
from data_prep.store.indexed import IndexedTokens, write_indexed
from data_prep.vocabulary import segmenter
from data_prep.vocabulary.codec import Codec
from data_prep.vocabulary.dictionary import EOS, UNK, Dictionary
from data_prep.vocabulary.subwords import counted_codec, learn_model

SPECIAL = ["„Wait…“ – ½ m², ﬁne", "你好，世界！（２０）", "مرحبا بالعالم ١٢٣", "می‌خواهم", "<s> </s> <pad> madeup"]


@pytest.fixture(scope="module")
def lines(pairs):
    return [line for pair in pairs for line in pair]


@pytest.fixture(scope="module")
def codec(lines):
    return counted_codec(learn_model(lines, SPECIAL, 400, 400), lines)


@pytest.fixture(scope="module")
def segmenters(lines, codec):
    """Our own model, and others as users bring them: NFKC and unigram, pieces that span words, no leading mark."""
    models = [codec.model]
    for settings in ({}, {"model_type": "bpe", "split_by_whitespace": False}, {"add_dummy_prefix": False}):
        model = io.BytesIO()
        SentencePieceTrainer.train(
            sentence_iterator=iter(lines[:200]), model_writer=model, vocab_size=150, minloglevel=2, **settings
        )
        models.append(model.getvalue())
    return [segmenter.Segmenter(model) for model in models]


@given(st.lists(st.text(st.sampled_from("derMan the  \t\r\xa0´\u0301\x01…好."), max_size=20), max_size=5))
def test_encoding_word_by_word_equals_sentencepiece(segmenters, texts):
    for each in segmenters:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(segmenter, "_REMEMBERED_WORDS", 20)
            ids, lengths = each(texts)
        expected = [SentencePieceProcessor(model_proto=each.model).encode(text) for text in texts]
        assert [row.tolist() for row in np.split(ids, np.cumsum(lengths))[:-1]] == expected


def test_text_comes_back_as_written_from_a_plain_state(codec, lines):
    restored = Codec.from_state_dict(json.loads(json.dumps(codec.state_dict())))
    texts = [*lines[:20], *SPECIAL, ""]
    encoded = restored.encode(texts, "target")
    assert [restored.decode(ids, "target") for ids in encoded] == texts
    assert all(ids[-1] == EOS and (ids[:-1] > UNK).all() for ids in encoded)
    assert restored.target.fingerprint == codec.target.fingerprint


@pytest.fixture(scope="module")
def default_codec():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdeéfghijklmnoprstuvè"), 6)) for _ in range(2000)]
    text = [" ".join(random.choice(words, 8)) + " 2000" for _ in range(500)] + ["e\u0323\u0301 بَّ"]
    return counted_codec(learn_model(text, [], None, 500), text)


@given(st.text(max_size=30))
def test_no_character_is_unknown_at_the_smallest_default_size(default_codec, text):
    assert UNK not in default_codec.encode([text], "source")[0]


def test_rare_characters_come_back_and_take_few_symbols(default_codec):
    text = "€ ° ü á £ 李 🐶 {Q} ~"
    assert default_codec.decode(default_codec.encode([text], "target")[0], "target") == text
    assert len(default_codec.target) == 2000
    assert "<0xFF>" not in default_codec.target.symbols and "<0x61>" not in default_codec.target.symbols


@pytest.mark.parametrize(
    ("plain", "equivalent"),
    [
        ("déjà été Łódź 한국어 が", unicodedata.normalize("NFD", "déjà été Łódź 한국어 が")),
        ("Việt", "Viê\u0323t"),
        ("ẹ\u0301", "é\u0323"),
        ("ب\u064e\u0651", "ب\u0651\u064e"),
        ("\u0915\u093c", "\u0958"),
        ("pourquoi partir ?", "pour\xadquoi\xa0par\u200btir\u202f?"),
        ("a-t-il", "\u200fa\u2011t\u2011il\u202c"),
    ],
)
def test_the_model_itself_gives_equivalent_text_the_same_ids(default_codec, plain, equivalent):
    processor = SentencePieceProcessor(model_proto=default_codec.model)
    assert processor.encode(plain) == processor.encode(equivalent)
    assert default_codec.decode(default_codec.encode([equivalent], "source")[0], "source") == plain


def test_joiners_stay_and_numbers_are_spelt_by_digit(default_codec):
    texts = ["می\u200cخواهم", "ශ්\u200dරී"]
    assert [default_codec.decode(ids, "source") for ids in default_codec.encode(texts, "source")] == texts
    assert default_codec.pieces(default_codec.encode(["2000"], "source")[0], "source") == "▁ 2 0 0 0"


def test_large_vocabularies_spell_unseen_characters(lines, caplog):
    caplog.set_level("INFO", "data_prep")
    codec = counted_codec(learn_model(lines, [], 30000, 400), lines)
    assert codec.decode(codec.encode(["ein 🦆"], "source")[0], "source") == "ein 🦆"
    assert "fills only" in caplog.text and len(codec.source) < 30000 and len(codec.source) % 8 == 0


def test_a_large_alphabet_raises_the_default_size_and_refuses_a_small_one():
    codes = np.random.default_rng(0).integers(0x4E00, 0x4E00 + 2500, (1000, 20))
    text = ["".join(map(chr, row)) for row in codes]
    assert len(counted_codec(learn_model(text, [], None, 500), text).source) == 5000
    with pytest.raises(InputError, match="--vocab-size 2000 leaves no room"):
        learn_model(text, [], 2000, 500)


def test_a_reused_dictionary_may_know_characters_that_its_model_does_not(codec):
    dictionary = Dictionary.from_symbols(["▁", "Ж"])
    assert Codec(dictionary, dictionary, codec.model).encode(["Ж Ю"], "source")[0].tolist() == [4, 5, 4, UNK, EOS]


def test_segmented_text_needs_no_model():
    codec = Codec(Dictionary.from_symbols(["Ha@@", "us"]), Dictionary.from_symbols(["us"]))
    (ids,) = codec.encode([" Ha@@\tus  </s>"], "source")
    assert ids.tolist() == [4, 5, UNK, EOS]
    assert (codec.pieces(ids, "source"), codec.decode(ids, "source", "@@ ")) == ("Ha@@ us <unk>", "Haus <unk>")
    assert codec.encode(["Ha@@ us"], "target")[0].tolist() == [UNK, 4, EOS]


def test_dictionary_files(tmp_path):
    path = tmp_path / "dict.de.txt"
    path.write_bytes("\ufeffb 7\r\na\xa0z 3\r\nb 1 #fairseq:overwrite\r\n".encode())
    dictionary = Dictionary.load(path)
    assert dictionary.symbols[4:] == ["b", "a\xa0z", "b"] and dictionary.ids(["b"]) == [6]
    dictionary.save(path)
    assert Dictionary.load(path).fingerprint == dictionary.fingerprint
    assert Dictionary.from_symbols("ab").fingerprint != Dictionary.from_symbols("ba").fingerprint
    for text, message in (("a 1\na 2\n", "line 2: 'a' is repeated"), ("▁a\t-1.5\n", "line 1: expected a symbol")):
        path.write_text(text, encoding="utf-8")
        with pytest.raises(InputError, match=message):
            Dictionary.load(path)


@given(st.sampled_from([50, 65499, 70000]), st.data())
def test_data_bin_round_trip(tmp_path_factory, size, data):
    parts = data.draw(st.lists(st.lists(st.lists(st.integers(0, size - 1), min_size=1, max_size=5), max_size=3)))
    prefix = tmp_path_factory.mktemp("bin") / "train"
    flat = [(np.array([i for row in part for i in row], int), np.array(list(map(len, part)), int)) for part in parts]
    write_indexed(prefix, flat, size)
    rows, tokens = [row for part in parts for row in part], IndexedTokens(prefix)
    assert [tokens[index].tolist() for index in range(len(tokens))] == rows
    assert tokens.tokens[tokens.starts].tolist() == [row[0] for row in rows]


def test_the_bytes_are_fairseqs(tmp_path):
    write_indexed(tmp_path / "a", [(np.array([7, 9, 2, 2]), np.array([3, 1]))], 100)
    assert (tmp_path / "a.idx").read_bytes() == b"MMIDIDX\0\0" + struct.pack("<QBQ2i2q", 1, 8, 2, 3, 1, 0, 6)
    assert (tmp_path / "a.bin").read_bytes() == struct.pack("<4H", 7, 9, 2, 2)
