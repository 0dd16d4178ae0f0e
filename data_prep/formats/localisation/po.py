"""Message catalogues in gettext's PO format."""

import gettext
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polib

from data_prep.errors import InputError
from data_prep.formats.blocks import FUZZY, OBSOLETE, UNTRANSLATED, Layout, Unit, one_line
from data_prep.formats.files import encoding_of
from data_prep.formats.lines import Encoding, read_blocks, read_opening
from data_prep.languages import direction, language_code, parse_language
from data_prep.options.reading import ReadOptions

MAX_CHARACTERS = 50_000_000  # a catalogue is held whole
MAX_LINES = 2_000_000
_CHARSET = re.compile(rb'"Content-Type:[^"]*charset=(?!CHARSET)([\w.-]+)')


def _parse(path: Path, options: ReadOptions) -> Any:
    declared = _CHARSET.search(read_opening(path))
    encoding = Encoding(declared[1].decode(), "Correct its charset.") if declared else encoding_of(path, options)
    characters = lines = 0
    # polib would break a string's lines at U+2028 and the like, and opens neither archives nor pipes.
    with tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "messages.po")).open("w", encoding="utf-8") as stream:
            for block in read_blocks(path, encoding):
                characters += stream.write("\n".join(block).replace("\r", " ") + "\n")
                if characters > MAX_CHARACTERS or (lines := lines + len(block)) > MAX_LINES:
                    raise InputError(
                        f"{path} is over the limit of {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines. Split it."
                    )
        try:
            return polib.pofile(str(copy), encoding="utf-8")
        except (OSError, ValueError) as error:
            raise InputError(f"{path} cannot be read as PO: {str(error).replace(f'{copy} ', '')}.") from None


def _direction(path: Path, metadata: dict[str, str], languages: tuple[str, str]) -> int:
    """A catalogue names the language of its translations, and only seldom that of its messages."""
    original, translated = (re.split("[@.]", metadata.get(key, ""))[0] for key in ("X-Source-Language", "Language"))
    original = original if parse_language(original) else ""
    if not all(map(parse_language, languages)):
        return 1
    if not original and not translated:
        return -1 if language_code(languages[1]) == "en" else 1
    if way := direction((original, translated), languages):
        return way
    raise InputError(
        f"{path} translates {f'{original} ' * bool(original)}into {translated or 'another language'}, not between "
        f"{' and '.join(languages)}. Check -s and -t, and the Language in its header."
    )


def _plural_forms(metadata: dict[str, str]) -> tuple[int, int]:
    """Which translations go with one, and with a few. Arabic, for one, begins with the form for zero."""
    if rule := re.search(r"\bplural\s*=([^;]+)", metadata.get("Plural-Forms", "")):
        with suppress(ValueError, ArithmeticError):  # a template has the word EXPRESSION there
            form = gettext.c2py(rule[1].strip())
            return form(1), form(3)
    return 0, 1


def po_units(path: Path, languages: tuple[str, str], layout: Layout, options: ReadOptions) -> Iterator[Unit]:
    """A pair for each message, and a second for its plural."""
    catalogue = _parse(path, options)
    way, (one, few) = _direction(path, catalogue.metadata, languages), _plural_forms(catalogue.metadata)
    layout["columns"] = " and ".join(("msgid", "msgstr")[::way])
    for entry in catalogue:
        pairs = [(entry.msgid, entry.msgstr)]
        if entry.msgid_plural:
            forms = entry.msgstr_plural
            pairs = [(entry.msgid, forms.get(one, "")), (entry.msgid_plural, forms.get(few, ""))]
        fields = {
            "context": entry.msgctxt or "",
            "note": " ".join(filter(None, (entry.comment, entry.tcomment))),
            "location": " ".join(":".join(filter(None, place)) for place in entry.occurrences),
        }
        for pair in pairs:
            source, target = (one_line(side) for side in pair[::way])
            unfinished = UNTRANSLATED if not pair[1].strip() else FUZZY if entry.fuzzy else None
            skipped = OBSOLETE if entry.obsolete else unfinished
            yield Unit(entry.linenum or 1, source, target, json.dumps(fields, ensure_ascii=False), skipped)
