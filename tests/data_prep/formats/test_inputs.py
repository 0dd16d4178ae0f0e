import gzip
import json
import os
import tracemalloc
import zipfile

import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import parquet

from data_prep.errors import InputError
from data_prep.formats.blocks import MAX_SIDE_LENGTH
from data_prep.formats.files import locate
from data_prep.formats.pairs import read_pairs, read_whole
from data_prep.options.reading import ReadOptions

LANGUAGES = ("de", "en")
PAIRS = [("Das Bier ist kühl.", "The beer is cool."), ("Grüße [1], {2}", 'Regards "1", 2')]
RECORDS = [{"en": en, "de": de} for de, en in PAIRS]
TSV = "".join(f"{de}\t{en}\n" for de, en in PAIRS)


def test_an_encoding_can_be_given_for_one_file(tmp_path, read):
    old, new = tmp_path / "old.tsv", tmp_path / "new.tsv"
    old.write_text(TSV, encoding="cp1252")
    new.write_text(TSV, encoding="utf-8")
    with pytest.raises(InputError, match="line 1") as error:
        read(old)
    advised = str(error.value).partition("--encoding-of ")[2].partition(";")[0]
    for entry in (advised, "old.tsv=cp1252"):
        assert read(old, encoding_of=(entry,)) == read(new, encoding_of=(entry,)) == PAIRS
    with pytest.raises(InputError, match=r"new\.tsv is UTF-8, and --encoding cp1252 would garble it.*new\.tsv=utf-8"):
        read(new, encoding="cp1252")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-8"])
def test_a_byte_order_mark_tells_the_encoding(tmp_path, read, encoding):
    (tmp_path / "a.txt").write_bytes(("\ufeff" + TSV.replace("\n", "\r\n")).encode(encoding))
    assert read(tmp_path / "a.txt") == read(tmp_path / "a.txt", encoding="cp1252") == PAIRS


DOCUMENTS = {
    "one line": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2, ensure_ascii=False) + "\n",
    "under a key": json.dumps({"data": RECORDS, "version": 1}, indent=1),
    "lists": json.dumps(PAIRS),
    "lists on lines": "\n".join(map(json.dumps, PAIRS)),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("text", DOCUMENTS.values(), ids=DOCUMENTS)
def test_json_in_its_usual_shapes(tmp_path, read, text):
    (tmp_path / "a.json").write_text(text, encoding="utf-8")
    assert read(tmp_path / "a.json") == PAIRS


def test_a_long_array_is_read_in_pieces_and_a_cut_one_is_refused(tmp_path, read, monkeypatch):
    monkeypatch.setattr("data_prep.formats.lines._BLOCK_BYTES", 37)
    text = json.dumps(RECORDS * 100, indent=1)
    (tmp_path / "a.json").write_text(text)
    assert read(tmp_path / "a.json") == PAIRS * 100
    for end, line in ((-1, 802), (-20, 798)):
        (tmp_path / "a.json").write_text(text[:end])
        with pytest.raises(InputError, match=f"line {line}: .*cut short"):
            read(tmp_path / "a.json")


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="pipes have no names here")  # noqa: PTH112
@pytest.mark.parametrize("data", [TSV.encode(), gzip.compress(TSV.encode()), json.dumps(RECORDS).encode()])
def test_a_pipe_is_read_like_a_file_and_more_than_once(read, data):
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    assert read(f"/dev/fd/{reading}") == read(f"/dev/fd/{reading}") == PAIRS
    os.close(reading)


def test_side_files_are_found_by_any_spelling(write, read):
    write("news", PAIRS)
    with zipfile.ZipFile("news.zip", "w") as archive:
        archive.write("news.de", "a/news.deu_Latn")
        archive.write("news.en", "a/news.eng_Latn")
    assert read("news", ("deu_Latn", "English")) == read("news.zip") == PAIRS


def test_giant_lines_are_dropped_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr("data_prep.formats.pairs.BLOCK_CHARACTERS", 1_000_000)
    giant = "wort " * MAX_SIDE_LENGTH
    (tmp_path / "a.de").write_text(f"{giant}\n" * 60 + "x" * MAX_SIDE_LENGTH)
    (tmp_path / "a.en").write_text("word\n" * 61)
    given = locate(tmp_path / "a", LANGUAGES)
    tracemalloc.start()
    blocks = list(read_pairs(given, LANGUAGES, ReadOptions()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * len(giant)
    assert [reason for block in blocks for reason in block.skipped.values()] == ["too long"] * 60
    assert blocks[-1].source[-1] == "x" * MAX_SIDE_LENGTH
    with pytest.raises(InputError, match="line 1: a side is over the limit of 100,000"):
        read_whole([given], LANGUAGES, ReadOptions())


def test_parquet_as_the_hub_stores_it(tmp_path, read):
    path = tmp_path / "train-00000-of-00001.parquet"
    rows = [{"id": str(n), "audio": b"\xff", "translation": record} for n, record in enumerate(RECORDS)]
    parquet.write_table(pa.Table.from_pylist([*rows, {"id": "2"}]), path, row_group_size=1)
    assert read(path) == [*PAIRS, ("", "")]
    rows = [{"translations": {"language": ["en", "fr", "de"], "translation": [en, "x", de]}} for de, en in PAIRS]
    parquet.write_table(
        pa.Table.from_pylist([{"translations": {"language": ["en"], "translation": ["a"]}}, *rows]), path
    )
    assert read(path) == [("", "a"), *PAIRS]
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match="git lfs pull"):
        read(path)


def workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_every_sheet_that_names_the_sides_is_read(tmp_path, read, caplog):
    path = workbook(
        tmp_path / "a.xlsx",
        Notes=[["Client", "ACME"], ["Due", "Friday"]],
        Menus=[
            ["Release 2"],
            [],
            [None, "Key", "English (US)", "German"],
            [None, "a", *PAIRS[0][::-1]],
            [],
            [None, "b", 7, 7.5],
        ],
        Help=[["de", "en"], ["eins_x000D_\nzwei", "#N/A"], PAIRS[1]],
    )
    assert read(path) == [PAIRS[0], ("7.5", "7"), ("eins zwei", ""), PAIRS[1]]
    assert "no header names the sides in 'Notes'" in caplog.text
    assert read(path, sheet="Notes") == [("Client", "ACME"), ("Due", "Friday")]


def test_workbooks_that_cannot_be_read_say_why(tmp_path, read, monkeypatch):
    assert read(workbook(tmp_path / "a.xlsx", One=PAIRS, Empty=[])) == PAIRS
    with pytest.raises(InputError, match="Give --sheet: 'One', 'Two'"):
        read(workbook(tmp_path / "a.xlsx", One=PAIRS, Two=PAIRS))
    monkeypatch.setattr("data_prep.formats.tables.workbooks.MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        read(tmp_path / "a.xlsx")
    for name in ("b.xlsx", "b.xls"):
        (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0")
        with pytest.raises(InputError, match=r"Save it as \.xlsx"):
            read(tmp_path / name)
