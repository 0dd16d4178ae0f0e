import json

import pytest

from data_prep.errors import InputError
from data_prep.formats.files import locate
from data_prep.formats.pairs import read_pairs
from data_prep.options.reading import ReadOptions

PAIRS = [("Wir gehen heim.", "We are going home."), ("Der Zug ist weg.", "The train has left.")]
CELLS = {
    "S": [source for source, _ in PAIRS],
    "T": [target for _, target in PAIRS],
    "N": ["1", "2"],
    "K": ["wiki-7", "news-3"],
    "P": ["Ask the client.", "Seen in the menu."],
    "D": ["de", "de"],
    "E": ["en", "en"],
}


def saved(folder, suffix, header, contents):
    """``contents`` has a letter of CELLS for each column."""
    names, rows = header.split("|"), list(zip(*(CELLS[letter] for letter in contents), strict=True))
    if suffix == "jsonl":
        lines = [json.dumps(dict(zip(names, row, strict=True))) for row in rows]
    else:
        lines = [{"tsv": "\t", "csv": ";"}[suffix].join(row) for row in (names, *rows)]
    (path := folder / f"corpus.{suffix}").write_text("\n".join(lines), encoding="utf-8")
    return path


NAMED = [
    ("en-GB|de-AT", "TS", "de en"),
    ("eng_Latn|deu_Latn", "TS", "de en"),
    ("en|de", "TS", "deu_Latn eng_Latn"),
    ("en_text|de_text", "TS", "de en"),
    ("sentence_eng_Latn|sentence_deu_Latn", "TS", "de en"),
    ("textEn|textDe", "TS", "de en"),
    ("English (US)|German (Germany)", "TS", "de en"),
    ("Source (English)|Target (German)", "TS", "de en"),
    ("English text|German translation", "TS", "de en"),
    ("Englisch|Deutsch", "TS", "de en"),
    ("en_clean|de_clean", "TS", "de en"),
    ("de_url|en_url|target|source", "KKTS", "de en"),
    ("source|tgt|src", "KTS", "de en"),
    ("source|target|translation", "STP", "de en"),
    ("translation|text", "TS", "de en"),
    ("target|source|targetText|sourceText", "EDTS", "de en"),
    ("source_lang|target_lang|source|target", "EDTS", "de en"),
    ("No|English|Norwegian", "NTS", "no en"),
    ("id|en|Indonesian", "KTS", "id en"),
    ("en|id|note", "TSP", "id en"),
    ("pt-BR|pt-PT", "TS", "pt pt-BR"),
]


@pytest.mark.parametrize("suffix", ["tsv", "csv", "jsonl"])
@pytest.mark.parametrize(("header", "contents", "languages"), NAMED)
def test_sides_are_found_by_name(tmp_path, read, suffix, header, contents, languages):
    assert read(saved(tmp_path, suffix, header, contents), tuple(languages.split())) == PAIRS


UNCLEAR = [
    ("fr|es", "ST", "de en", "no column for the source"),
    ("English|Ziel", "TS", "de en", "no column for the source"),
    ("Source (fr)|Target (en)", "ST", "de en", "no column for the source"),
    ("sentence1|sentence2", "ST", "de en", "no column for the source"),
    ("left_side|right_side", "ST", "de en", "no column for the source"),
    ("pt-PT|en", "ST", "pt-BR en", "no column for the source"),
    ("de|en-US|en-GB", "STP", "de en", "more than one column for the target: 'en-US', 'en-GB'"),
    ("source|body|en", "KST", "de en", "more than one column for the source: 'source', 'body'"),
    ("No|English", "NT", "no en", "no column for the source"),
    ("src|tgt|source|target", "STPP", "de en", "more than one column for the source"),
]


@pytest.mark.parametrize("suffix", ["tsv", "jsonl"])
@pytest.mark.parametrize(("header", "contents", "languages", "message"), UNCLEAR)
def test_a_header_is_never_read_by_position(tmp_path, read, suffix, header, contents, languages, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, suffix, header, contents), tuple(languages.split()))


@pytest.mark.parametrize(
    "first",
    ["Ziel|Target", "Text|Text", "Deutsch|German", "Ja|Yes", "Nein|No", "1|1", "Ich mag Deutsch|I like English"],
)
def test_a_first_pair_like_a_header_is_a_pair(tmp_path, read, first):
    assert read(saved(tmp_path, "tsv", first, "ST")) == [tuple(first.split("|")), *PAIRS]


def test_language_columns_turn_rows_round_and_drop_other_languages(tmp_path):
    rows = ["src_lang,tgt_lang,src,tgt", "de,en,ja,yes", "eng,deu,no,nein", "fr,en,oui,yes"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    (block,) = read_pairs(locate(tmp_path / "a.csv", ("de", "en")), ("de", "en"), ReadOptions())
    assert (block.source[:2], block.target[:2]) == (["ja", "nein"], ["yes", "no"])
    assert block.skipped == {2: "in other languages"} and block.lines == [2, 3, 4]


@pytest.mark.parametrize(
    ("header", "said"),
    [("en-US|de-DE", 'columns "de-DE" and "en-US"'), ("Hallo|Hello", "columns 1 and 2, by position")],
)
def test_the_reader_says_which_columns_it_read(tmp_path, header, said):
    (block,) = read_pairs(locate(saved(tmp_path, "tsv", header, "TS"), ("de", "en")), ("de", "en"), ReadOptions())
    assert block.layout["columns"] == said
