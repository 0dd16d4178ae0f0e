import csv
import io
import json
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from data_prep.errors import InputError

SHARED = Path(__file__).parents[4] / "shared/data/formats"
PAIRS = [('Er sagte: "Ja, gut; danke', 'He said: "Yes, fine; thanks'), ("NA", "null"), ("007 & <b>", "=1,50 €")]


def as_csv(rows, **settings):
    stream = io.StringIO()
    csv.writer(stream, **settings).writerows(rows)
    return stream.getvalue()


def as_tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def as_tmx(rows, doctype="", escape=escape):
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    units = "\n".join(f"<tu>{variant('EN-us', escape(en))}{variant('de', escape(de))}</tu>" for de, en in rows)
    return f"{doctype}<tmx><body>{units}</body></tmx>"


def as_jsonl(rows):
    return "".join(json.dumps({"id": 1, "translation": {"en": en, "de": de}}) + "\n" for de, en in rows)


def save(folder, name, rows):
    path = folder / name
    if name.endswith("parquet"):
        parquet.write_table(pa.Table.from_pylist([{"translation": {"en": en, "de": de}} for de, en in rows]), path)
    elif name.endswith("zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("README", "about")
            for side, language in enumerate(("de", "en")):
                archive.writestr(f"Books.de-en.{language}", "".join(row[side] + "\n" for row in rows))
    else:
        writers = {".csv": as_csv, ".tsv": as_tsv, ".tmx": as_tmx, ".jsonl": as_jsonl}
        header = [("de", "en")] if path.suffix in (".csv", ".tsv") else []
        path.write_bytes(writers[path.suffix](header + rows).encode())
    return path


TEXT = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.sampled_from('",;<&\\'), max_size=9)
SENTENCE = TEXT.map(str.strip).filter(lambda text: text and not text.startswith('""'))


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.jsonl", "a.parquet", "a.tmx", "a.zip"])
@given(rows=st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=4))
def test_every_format_gives_back_what_was_saved(tmp_path_factory, read, name, rows):
    assert read(save(tmp_path_factory.getbasetemp(), name, rows)) == rows


SWAPPED = [pair[::-1] for pair in PAIRS]
SAVED = {
    "no header": ("a.tsv", as_tsv(PAIRS), {}),
    "BOM and CRLF": ("a.tsv", "\ufeff" + as_tsv([("de", "en"), *PAIRS]).replace("\n", "\r\n"), {}),
    "other order": ("a.tsv", as_tsv([("EN ", " De"), *SWAPPED]), {}),
    "language names": ("a.csv", as_csv([("English", "German"), *SWAPPED]), {}),
    "roles": ("a.csv", as_csv([("target", "source"), *SWAPPED], quoting=csv.QUOTE_ALL), {}),
    "semicolons": ("a.CSV", "sep=;\n" + as_csv([("de", "en"), *PAIRS], delimiter=";"), {}),
    "semicolons, no header": ("a.csv", as_csv(PAIRS, delimiter=";"), {"delimiter": ";"}),
    "quoted tabs": ("a.txt", as_csv(PAIRS, delimiter="\t"), {"format": "csv", "delimiter": "tab"}),
    "title": ("a.csv", as_csv([("My corpus", ""), ("", ""), ("en", "de"), *SWAPPED]), {}),
    "index column": ("a.csv", as_csv([("", "de", "en"), *(("1", *pair) for pair in PAIRS)]), {}),
    "numbered columns": ("a.tsv", as_tsv(("url", *pair) for pair in SWAPPED), {"columns": ("3", "2")}),
    "named columns": ("a.tsv", as_tsv([("b", "a"), *SWAPPED]), {"columns": ("a", "b")}),
    "unknown header": ("a.tsv", as_tsv([("a", "b"), *PAIRS]), {"header": True}),
    "Windows": ("a.csv", as_csv(PAIRS), {"encoding": "cp1252"}),
    "UTF-16": ("a.txt", as_tsv(PAIRS), {"encoding": "utf-16", "format": "tsv"}),
    "flat JSON": ("a.json", "".join(json.dumps({"tgt": en, "src": de}) + "\n" for de, en in PAIRS), {}),
    "DOCTYPE": ("a.tmx", as_tmx(PAIRS, '<!DOCTYPE tmx SYSTEM "tmx14.dtd">'), {}),
}


@pytest.mark.parametrize(("name", "text", "options"), SAVED.values(), ids=SAVED)
def test_the_ways_that_people_save_a_corpus(tmp_path, read, name, text, options):
    (tmp_path / name).write_bytes(text.encode(options.get("encoding", "utf-8")))
    assert read(tmp_path / name, **options) == PAIRS


LAUGHS = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10 if level else "ha"}">' for level in range(10))
BAD = [
    ("a.tsv", "a\tb\nc\td\te\n", {}, "line 2: 3 fields, but line 1 has 2"),
    ("a.tsv", "u\ta\tb\n", {}, "3 fields begin 'u', 'a', 'b'. Choose with --columns"),
    ("a.tsv", "a\tb\n", {"columns": ("2", "2")}, "column '2' is given for both the source and the target"),
    ("a.tsv", "de\ten\na\tb\n", {"columns": ("de", "1")}, "given for both"),
    ("a.tsv", "de\ten\na\tb\n", {"columns": ("de", "fr")}, "no column 'fr' for the target"),
    ("a.tsv", "de\tde\ten\na\tb\tc\n", {}, "more than one column for the source"),
    ("a.tsv", "en\tfr\na\tb\n", {}, "no column for the source"),
    ("a.tsv", "de\ten\n", {}, "no pair"),
    ("a.csv", 'de,en\na,b\n"c,d\ne,f\n', {}, "line 3: not valid CSV"),
    ("a.csv", "a,b;c\n", {}, "--delimiter"),
    ("a.jsonl", '{"de": "a", "en": "b"}\n{"de": "a"}\n', {}, "line 2: no 'en'"),
    ("a.jsonl", '{"de": "a", "en": "b"}\n{"de": \n', {}, "line 2: expected one whole JSON object"),
    ("a.jsonl", '{"de": "\\ud800", "en": "b"}\n', {}, "line 1"),
    ("a.jsonl", '{"x": "a", "y": "b"}\n', {}, "no column for the source. Its 2 columns are 'x', 'y'"),
    ("a.jsonl", "[" * 100_000, {}, "line 1"),
    ("a.parquet", "text", {}, "not a whole Parquet file"),
    ("a.zip", "text", {}, "cannot be unzipped"),
    ("a.txt", "a b\n", {}, "--format"),
    ("a.de", "a\n", {}, "one side of a corpus"),
    ("a.tmx", as_tmx(PAIRS)[:-20], {}, "line 3: cannot be read as XML"),
    ("a.tmx", as_tmx([("<hi>" * 300 + "</hi>" * 300, "b")], escape=str), {}, "256 levels"),
    ("a.tmx", as_tmx([("&e9;", "b")], f"<!DOCTYPE tmx [{LAUGHS}]>", str), {}, "cannot be read as XML"),
    ("a.tmx", as_tmx([("a&nbsp;b", "b")], '<!DOCTYPE tmx SYSTEM "tmx14.dtd">', str), {}, "nbsp"),
    ("a.tmx", as_tmx(PAIRS).replace('"de"', '"fr"'), {}, "EN-us, fr"),
]


@pytest.mark.parametrize(("name", "text", "options", "message"), BAD, ids=range(len(BAD)))
def test_bad_files_are_refused_by_name_and_cause(tmp_path, read, name, text, options, message):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path / name, **options)
    assert name in str(error.value)


@pytest.mark.parametrize(
    "doctype", ['<!DOCTYPE tmx [<!ENTITY x SYSTEM "{}/outside">]>', '<!DOCTYPE tmx SYSTEM "{}/a.dtd">']
)
def test_xml_reads_no_other_file(tmp_path, read, doctype):
    (tmp_path / "outside").write_text("private")
    (tmp_path / "a.dtd").write_text('<!ENTITY x "private">')
    (tmp_path / "a.tmx").write_text(as_tmx([("a &x;", "b")], doctype.format(tmp_path.as_uri()), str))
    with pytest.raises(InputError, match="outside entities"):
        read(tmp_path / "a.tmx")


def test_xml_declares_its_own_encoding_and_keeps_only_text(tmp_path, read):
    text = as_tmx([("日本<bpt>&lt;b></bpt><hi>語</hi><!-- note --><ept>&lt;/b></ept>", "one\n  two")], escape=str)
    (tmp_path / "a.tmx").write_bytes(f'<?xml version="1.0" encoding="Shift_JIS"?>{text}'.encode("shift_jis"))
    assert read(tmp_path / "a.tmx", encoding="cp1252") == [("日本語", "one two")]


def test_breaks_inside_cells_and_empty_cells_keep_rows_in_place(tmp_path, read):
    (tmp_path / "a.csv").write_bytes(b'de,en\r\n"a\r\nb",c\r\n\r\n,d\r\ne,f')
    assert read(tmp_path / "a.csv") == [("a b", "c"), ("", ""), ("", "d"), ("e", "f")]


@pytest.mark.parametrize("before", [0, 700])
def test_spreadsheet_quoting_in_tsv_is_undone_wherever_it_first_shows(tmp_path, read, before):
    rows = [(f"Satz {number}", f"Sentence {number}") for number in range(before)]
    text = '"Ja, gut"\t"Yes, fine"\n' + as_csv([*rows, *PAIRS, ("a\nb", "c\td")], delimiter="\t")
    (tmp_path / "a.tsv").write_text(text, encoding="utf-8", newline="")
    assert read(tmp_path / "a.tsv") == [("Ja, gut", "Yes, fine"), *rows, *PAIRS, ("a b", "c\td")]


@pytest.mark.parametrize(
    "rows",
    [
        [('"Halt!"', '"Stop!"'), ("Er ging.", "He left.")],
        [('"Komm her,', "Come here,"), ("sagte er", "he said"), ('und ging."', "and left.")],
        [('"ein ""Wort"""', "a word"), ('ein "Wort"', 'a "word"')],
    ],
)
def test_other_quotes_in_tsv_are_text(tmp_path, read, rows):
    (tmp_path / "a.tsv").write_text(as_tsv(rows), encoding="utf-8")
    assert read(tmp_path / "a.tsv") == rows


REAL = [
    ("tico19.en-fr.tmx", "en fr", (), "<tu ", "about how long have these symptoms", "depuis combien ressentez-vous"),
    ("omegat-en-ca.tmx", "en ca", (), "<tu>", "<b>%{target_username}</b> is now", "<b>%{target_username}</b> és ara"),
    ("omegat-inline-tags.tmx", "en be", (), 4, "entuv", "betuv"),
    ("omegat-multilingual.tmx", "en-GB sr", (), 1, "XXX", "ZZZ"),
    ("compliancekit-ImportTest2A.tmx", "en fr", (), 7, "The big black cat sleeps.", "Le gros chat noir dors."),
    ("bicleaner-test-corpus.en-de.tsv", "en de", ("3", "4"), 10, "Workmachines", ""),
    ("manythings-en-ja-head.tsv", "ja en", ("2", "1"), "CC-BY", "行け。", "Go."),
    ("hf-wmt16-en-ro.jsonl", "en ro", (), '"translation"', "Brazil's Former", "Fostul"),
    ("ELRA-W0308.en-fr", "en fr", (), None, "LETTER OF RIGHTS", "ΕΓΓΡΑΦΟ"),
    ("opus-moses-en-fr.txt.zip", "fr en", (), None, "ΕΓΓΡΑΦΟ", "LETTER OF RIGHTS"),
]


@pytest.mark.skipif(not SHARED.exists(), reason="the public sample files are not beside the repository")
@pytest.mark.parametrize(
    ("name", "languages", "columns", "count", "source", "target"), REAL, ids=[row[0] for row in REAL]
)
def test_files_that_other_tools_wrote(read, name, languages, columns, count, source, target):
    found = read(SHARED / name, tuple(languages.split()), columns=columns)
    if count is None:
        count = (SHARED / "ELRA-W0308.en-fr.en").read_bytes().count(b"\n")
    elif isinstance(count, str):
        count = (SHARED / name).read_bytes().count(count.encode())
    assert len(found) == count
    assert found[0][0].startswith(source) and found[0][1].startswith(target)
