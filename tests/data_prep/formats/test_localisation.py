import pytest

from data_prep.errors import InputError
from data_prep.formats.files import locate
from data_prep.formats.pairs import read_pairs, read_whole
from data_prep.options.reading import ReadOptions


@pytest.fixture
def units(tmp_path):
    """Each pair of a file with this text or, where it is skipped, the reason."""

    def units(name, text, languages=("en", "de"), encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        (block,) = read_pairs(locate(tmp_path / name, languages), languages, ReadOptions())
        return [block.skipped.get(n, pair) for n, pair in enumerate(zip(block.source, block.target, strict=True))]

    return units


def tmx(*pairs):
    unit = '<tu><tuv xml:lang="en-US"><seg>{}</seg></tuv><tuv xml:lang="DE"><seg>{}</seg></tuv></tu>\n'
    return f"<tmx><header/><body>\n{''.join(unit.format(*pair) for pair in pairs)}</body></tmx>"


CODES = {
    "up<ph>&lt;BR /></ph>down": "up down",
    'up <ph type="lb"/> down': "up down",
    "up<ph>\\n</ph>down": "up down",
    "up<ept>&lt;/li></ept><bpt>&lt;li></bpt>down": "up down",
    "<ph>{count}</ph> files in <ph>%1$s</ph>": "{count} files in %1$s",
    'Press <ph x="3"/> or <ph/>': "Press {3} or {2}",
    "un<bpt>&lt;b></bpt>done<ept>&lt;/b></ept><ph>&lt;/span></ph>": "undone",
}


def test_a_break_leaves_a_space_and_a_placeholder_stays(units):
    assert units("a.tmx", tmx(*((code, code) for code in CODES))) == [(text, text) for text in CODES.values()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("control", ["&#x1F;", "&#11;", "&#0;", "\x07"])
def test_a_control_character_drops_only_its_unit(units, monkeypatch, control, encoding):
    monkeypatch.setattr("data_prep.formats.lines._BLOCK_BYTES", 3)
    text = tmx(("a", f"b&amp;{control}&lt;"), ("c&#9;&#x20AC;", "&amp;#2;"))
    assert units("a.tmx", text, encoding=encoding) == ["with a control character", ("c\t€", "&#2;")]


def test_missing_segments_are_counted_or_named(units):
    text = tmx(("a", "b"), ("c", "d"))
    assert units("a.tmx", text.replace("<seg>b</seg>", ""), ("deu_Latn", "eng")) == ["untranslated", ("d", "c")]
    with pytest.raises(InputError, match="no unit with a <seg>"):
        units("a.tmx", text.replace("<seg>", "").replace("</seg>", ""))


XLIFF_1 = """<?xml version="1.0"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="app" source-language="en-US" target-language="de-DE"><body><group>
<trans-unit id="1"><source>Hi <x id="N" equiv-text="{{name}}"/>,<x id="2" ctype="lb"/><g id="3">bye</g></source>
  <target state="final">Hallo <x id="N" equiv-text="{{name}}"/>,<x id="2" ctype="lb"/><g id="3">tschüss</g></target>
  <alt-trans><source>Hi</source><target>Hi</target></alt-trans></trans-unit>
<trans-unit id="2"><source>Open</source></trans-unit>
<trans-unit id="3"><source>Save</source><target state="needs-translation">Save</target></trans-unit>
<trans-unit id="4"><source>Shut</source><target state="needs-review-translation">Öffnen</target></trans-unit>
<trans-unit id="5" translate="no"><source>ACME</source><target>ACME</target></trans-unit>
<trans-unit id="6"><source>Go. Stay.</source>
  <seg-source><mrk mtype="seg" mid="1">Go.</mrk> <mrk mtype="seg" mid="2">Stay.</mrk></seg-source>
  <target><mrk mtype="seg" mid="2">Bleib.</mrk> <mrk mtype="seg" mid="1">Geh.</mrk></target></trans-unit>
</group></body></file>
<file source-language="de" target-language="en"><body>
<trans-unit id="1"><source>Ende</source><target>End</target></trans-unit></body></file>
<file source-language="en" target-language="fr"><body>
<trans-unit id="1"><source>End</source><target>Fin</target></trans-unit></body></file></xliff>"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="de"><file id="f">
<unit id="1"><originalData><data id="d">%d</data><data id="b">&lt;br/></data></originalData>
  <segment state="reviewed"><source><ph id="1" dataRef="d"/> <pc id="2">days</pc><ph id="3" dataRef="b"/>left</source>
    <target>noch<ph id="3" dataRef="b"/><ph id="1" dataRef="d"/> <pc id="2">Tage</pc></target></segment>
  <ignorable><source> </source></ignorable>
  <segment><source>Hurry.</source></segment>
  <segment state="initial"><source>Now.</source><target>Nun.</target></segment></unit></file></xliff>"""


def test_xliff(units):
    assert units("a.xlf", XLIFF_1) == [
        ("Hi {{name}}, bye", "Hallo {{name}}, tschüss"),
        *("untranslated", "untranslated", "fuzzy", "untranslated"),
        *(("Go.", "Geh."), ("Stay.", "Bleib."), ("End", "Ende"), "in other languages"),
    ]
    assert units("a.xml", XLIFF_2, ("de", "en")) == [("noch %d Tage", "%d days left"), "untranslated", "fuzzy"]
    with pytest.raises(InputError, match="Its languages, for -s and -t: en to de"):
        units("a.xliff", XLIFF_2, ("en", "fr"))


PO = r"""# A catalogue.
#, fuzzy
msgid ""
msgstr ""
"Language: de_DE\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

#: main.c:3
#, c-format
msgctxt "menu"
msgid "Open \"%s\"\n"
"now"
msgstr "Öffne \"%s\"\njetzt"

msgid "One file"
msgid_plural "%d files"
msgstr[0] "Eine Datei"
msgstr[1] "%d Dateien"

#, fuzzy, c-format
#| msgid "Open"
msgid "Shut"
msgstr "Öffnen"

msgid "Save"
msgstr ""

#~ msgid "Quit"
#~ msgstr "Beenden"
"""
MESSAGES = [('Open "%s" now', 'Öffne "%s" jetzt'), ("One file", "Eine Datei"), ("%d files", "%d Dateien")]


def test_po(units, tmp_path):
    expected = [*MESSAGES, "fuzzy", "untranslated", "obsolete"]
    assert units("a.po", "\ufeff" + PO.replace("\n", "\r\n")) == expected
    assert units("a.po", PO.replace("UTF-8", "ISO-8859-1"), encoding="latin-1") == expected
    whole = read_whole([locate(tmp_path / "a.po", ("de", "en"))], ("de", "en"), ReadOptions())
    assert list(zip(whole.target, whole.source, strict=True)) == MESSAGES
    with pytest.raises(InputError, match="translates into de_DE, not between en and fr"):
        units("a.po", PO, ("en", "fr"))
    with pytest.raises(InputError, match=r"a\.po cannot be read as PO.*line 17"):
        units("a.po", PO.replace("msgid_plural", "plural"))


def test_plurals_follow_the_catalogues_own_rule(units):
    text = PO.replace("(n != 1)", "(n == 1 ? 1 : 0)")
    assert units("a.po", text)[1:3] == [("One file", "%d Dateien"), ("%d files", "Eine Datei")]
