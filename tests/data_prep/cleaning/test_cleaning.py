import gzip
import json
from pathlib import Path

import pytest
from lxml import etree
from openpyxl import load_workbook

PREPARE = "prepare -s de -t en --vocab-size 200 --valid-size 0 --destdir data --trainpref"
BY_NUMBER = "--scores numbers --higher-is noisier"
EXPORT = "export data --to text"


def lines_of(name):
    return Path(name).read_bytes().decode().split("\n")[:-1]


def test_a_table_comes_out_as_it_went_in_and_every_row_is_accounted_for(files, pairs, run, small_chunks):
    rows = [f'http://a/{number}\t{en}\t {de} "' for number, (de, en) in enumerate(pairs[:120])]
    rows[5], rows[6], rows[7] = rows[4], "http://b\t\tLeer.", "too\tmany\tfields\there"
    Path("crawl.tsv").write_text("\n".join(["url\ten\tde", *rows]), encoding="utf-8")
    run(f"{PREPARE} crawl.tsv {BY_NUMBER} --skip-bad-rows")
    said = run(f"{EXPORT} --max-score 99 --out kept.tsv --rejects rejects.tsv")
    assert "120 read = 97 kept + 20 rejected + 3 dropped" in said
    assert lines_of("kept.tsv") == ["url\ten\tde", *rows[:5], *rows[8:100]]
    assert lines_of("rejects.tsv")[:5] == [
        "url\ten\tde\treject_reason\treject_score",
        f"{rows[5]}\trepeated\t",
        f"{rows[6]}\twith an empty side\t",
        f"{rows[7]}\twith the wrong fields\t",
        f"{rows[100]}\tbeyond the cut\t100",
    ]
    run(f"{EXPORT} --keep 0.5 --out kept.jsonl --rejects rejects.jsonl")
    assert json.loads(lines_of("kept.jsonl")[1]) == {"de": f' {pairs[1][0]} "', "en": pairs[1][1], "url": "http://a/1"}
    assert len(lines_of("kept.jsonl")) + len(lines_of("rejects.jsonl")) == 120


def test_a_translation_memory_keeps_its_header_properties_and_codes(files, pairs, run):
    units = [
        f'<tu tuid="{number}"><prop type="client">A &amp; B</prop>'
        f'<tuv xml:lang="de-DE"><seg>{de}<ph>%s</ph></seg></tuv>'
        f'<tuv xml:lang="en"><seg>{en}<ph>%s</ph></seg></tuv><tuv xml:lang="fr"><seg>Oui.</seg></tuv></tu>'
        for number, (de, en) in enumerate(pairs[:120])
    ]
    Path("in.tmx").write_text(f'<tmx><header srclang="de-DE"/><body>{"".join(units)}</body></tmx>', encoding="utf-8")
    run(f"{PREPARE} in.tmx {BY_NUMBER}")
    run(f"{EXPORT} --max-score 9 --out kept.tmx --rejects rejects.tmx")
    kept, rejects = etree.parse("kept.tmx"), etree.parse("rejects.tmx")
    assert [etree.tostring(unit, encoding="unicode").strip() for unit in kept.iter("tu")] == units[:10]
    assert kept.find("header").get("srclang") == "de-DE"
    assert rejects.xpath("//tu/prop[@type='x-reject_reason']/text()") == ["beyond the cut"] * 110


@pytest.mark.parametrize("name", ["out", "out.gz", "out.tsv", "out.csv", "out.jsonl.gz", "out.tmx", "out.xlsx"])
def test_every_format_reads_back_in_input_order(files, write, pairs, read, run, name):
    given = [*pairs[:118], ('=1+1, "sagte" er', "<b>&amp;</b>"), ("a\tb\rc", "d")]
    write("train", given)
    run(f"{PREPARE} train --scores numbers --higher-is cleaner")
    run(f"{EXPORT} --min-score 90 --out {name}")
    found = read(name.removesuffix(".gz") if name == "out.gz" else name)
    assert found[:-1] == given[90:-1] and found[-1][0].split() == ["a", "b", "c"]
    if name == "out.xlsx":
        assert {cell.data_type for row in load_workbook(name).active for cell in row} == {"s"}
    if name == "out.gz":
        assert b"\t" not in gzip.decompress(Path("out.de.gz").read_bytes())


def test_pairs_set_aside_for_validation_are_cleaned_like_the_others(files, run):
    run(f"{PREPARE} train {BY_NUMBER}".replace("size 0", "size 10"))
    assert "120 read = 120 kept" in run(f"{EXPORT} --out all --rejects none")
    assert lines_of("all.de") == lines_of("train.de") and lines_of("none.reasons") == []


def test_bad_requests_are_refused_and_overwrite_nothing(files, run, refused):
    run(f"{PREPARE} train {BY_NUMBER}")
    for flags, message in {
        "--out train": "train.de would be overwritten",
        "--out new --rejects valid": "valid.de would be overwritten",
        "--out new --rejects ./new": "the same file",
        "--out new.parquet": ".jsonl",
        "--out new --keep 33": "at most 1",
        "--out new --keep 0.5 --max-score 3": "only one",
        "--out new --min-score 3": "give --max-score",
        "--out new --max-score -1": "No pair is within",
    }.items():
        assert message in refused(f"{EXPORT} {flags}")
