"""XLIFF 1.2 and 2."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_prep.errors import InputError
from data_prep.formats.blocks import FUZZY, OBSOLETE, OTHER_LANGUAGES, UNTRANSLATED, Layout, Unit
from data_prep.formats.localisation.markup import XML_LANG, local_name, read_elements, readable, segment_text
from data_prep.languages import direction, parse_language

Segment = tuple[str, str, str | None]  # source, target, and the reason to skip it
_NOT_BEGUN = ("new", "needs-translation")
_CONFIRMED = ("translated", "final", "signed-off")
_SUGGESTIONS = ("fuzzy-match", "mt-suggestion", "tm-suggestion", "leveraged-mt")


def _inherited(element: Any, *names: str) -> str:
    return next(
        (value for node in (element, *element.iterancestors()) for name in names if (value := node.get(name))), ""
    )


def _segments_of_1(unit: Any) -> Iterator[Segment]:
    source, segmented, target = (unit.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
    state, qualifier = (("" if target is None else target.get(name, "")) for name in ("state", "state-qualifier"))
    skipped = None
    if "obsolete" in state or "vanished" in unit.get("type", "") or "obsolete" in unit.get("restype", ""):
        skipped = OBSOLETE
    elif state in _NOT_BEGUN or unit.get("restype") == "x-gettext-domain-header":
        skipped = UNTRANSLATED
    elif state.startswith(("needs-", "x-fuzzy")) or (qualifier in _SUGGESTIONS and state not in _CONFIRMED):
        skipped = None if unit.get("approved") == "yes" else FUZZY
    sources, targets = (
        {} if side is None else {mark.get("mid"): mark for mark in side.iterfind(".//{*}mrk[@mtype='seg']")}
        for side in (segmented, target)
    )
    if not sources or not targets:
        yield segment_text(source), segment_text(target), skipped
        return
    # Trados keeps each segment's state apart from its text.
    drafts = {entry.get("id") for entry in unit.iterfind("{*}seg-defs/{*}seg") if _is_draft(entry.get("conf", ""))}
    for name, mark in sources.items():
        yield segment_text(mark), segment_text(targets.get(name)), skipped or (FUZZY if name in drafts else None)


def _is_draft(confirmation: str) -> bool:
    return confirmation == "Draft" or confirmation.startswith("Rejected")


def _segments_of_2(unit: Any) -> Iterator[Segment]:
    data = {entry.get("id"): entry.text or "" for entry in unit.iterfind("{*}originalData/{*}data")}
    for segment in unit.iterchildren("{*}segment"):
        source, target = (segment_text(segment.find(f"{{*}}{name}"), data) for name in ("source", "target"))
        unconfirmed = UNTRANSLATED if source == target else FUZZY
        yield source, target, unconfirmed if segment.get("state") == "initial" else None


def _languages(unit: Any) -> tuple[str, str]:
    own = ((side.get(XML_LANG) if side is not None else None) for side in map(unit.find, ("{*}source", "{*}target")))
    declared = (_inherited(unit, "source-language", "srcLang"), _inherited(unit, "target-language", "trgLang"))
    source, target = (first or second for first, second in zip(own, declared, strict=True))
    return source, target


def xliff_units(path: Path, languages: tuple[str, str], layout: Layout) -> Iterator[Unit]:
    """A pair for each segment, turned round if the file translates in the other direction."""
    seen: set[tuple[str, str]] = set()
    known = all(map(parse_language, languages))
    for unit in read_elements(path, "trans-unit", "unit"):
        seen.add(found := _languages(unit))
        way = direction(found, languages) or int(not known)
        if way:
            source_is, target_is = ("<source>", "<target>")[::way]
            layout.setdefault(
                "columns", f"{source_is} and {target_is}, from {' to '.join(name or '?' for name in found)}"
            )
        notes = (note.text or "" for note in (*unit.iterfind("{*}note"), *unit.iterfind("{*}notes/{*}note")))
        fields = {"id": unit.get("resname") or unit.get("name") or unit.get("id", ""), "note": " ".join(notes)}
        record = json.dumps({**fields, "file": _inherited(unit, "original")}, ensure_ascii=False)
        locked = _inherited(unit, "translate") == "no"
        for source, target, skipped in (_segments_of_2 if local_name(unit) == "unit" else _segments_of_1)(unit):
            if skipped != OBSOLETE and (not source or not target or (locked and source == target)):
                skipped = UNTRANSLATED
            source, target = (target, source) if way < 0 else (source, target)
            yield readable(Unit(unit.sourceline, source, target, record, skipped if way else OTHER_LANGUAGES))
    if not seen:
        raise InputError(f"{path} has no <trans-unit> or <unit>, which is where XLIFF keeps the text.")
    if "columns" not in layout:
        directions = ", ".join(sorted(" to ".join(name or "?" for name in found) for found in seen))
        raise InputError(
            f"{path} has no unit in {' and '.join(languages)}. Its languages, for -s and -t: {directions}."
        )
