"""Translation memories in TMX."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lxml import etree

from data_prep.errors import InputError
from data_prep.formats.blocks import UNTRANSLATED, Layout, Unit
from data_prep.formats.localisation.markup import (
    UNREADABLE,
    XML_LANG,
    local_name,
    read_elements,
    readable,
    segment_text,
)
from data_prep.languages import best_fits


def _written(element: Any) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False).replace(UNREADABLE, "\ufffd")


def tmx_units(path: Path, languages: tuple[str, str], layout: Layout) -> Iterator[Unit]:
    """A pair for each unit. ``en`` also finds ``en-US``, if that is the unit's only English."""
    fits = cache(lambda names: best_fits(names, languages))
    seen: set[str] = set()
    both = False
    for unit in read_elements(path, "tu", "header"):
        if local_name(unit) == "header":
            layout["header"] = _written(unit)
            continue
        variants: dict[str, Any] = {}
        for variant in unit.iterchildren("{*}tuv"):
            variants.setdefault(variant.get(XML_LANG) or variant.get("lang", ""), variant)
        seen.update(variants)
        names = tuple(variants)
        sides = [[names[place] for place in places] for places in fits(names)]
        for language, found in zip(languages, sides, strict=True):
            if len(found) > 1:
                raise InputError(
                    f"{path}, line {unit.sourceline}: {language} could be {' or '.join(found)}. Give one as -s or -t."
                )
        if sides[0] == sides[1]:  # plain pt beside pt-PT and pt-BR
            sides = [[], []]
        segments = [next(variants[found[0]].iterchildren("{*}seg"), None) if found else None for found in sides]
        if all(segment is not None for segment in segments):
            layout.setdefault("columns", f'languages "{sides[0][0]}" and "{sides[1][0]}"')
        both = both or all(sides)
        source, target = map(segment_text, segments)
        yield readable(
            Unit(unit.sourceline, source, target, _written(unit), None if source and target else UNTRANSLATED)
        )
    if not both:
        found_languages = f"Its languages, for -s and -t: {', '.join(sorted(seen))}." if seen else "It has no <tuv>."
        raise InputError(f"{path} has no unit with both {' and '.join(languages)}. {found_languages}")
    if "columns" not in layout:
        raise InputError(f"{path} has no unit with a <seg> in both its <tuv>, which is where TMX keeps the text.")


def tmx_fields(record: str) -> dict[str, str]:
    """The attributes, properties and notes of a unit."""
    unit = etree.fromstring(record)
    fields = {name.rpartition("}")[2]: value for name, value in unit.attrib.items()}
    for child in unit.iterchildren("{*}prop", "{*}note"):
        name = child.get("type") or local_name(child)
        fields[name] = f"{fields[name]}; {child.text or ''}" if name in fields else child.text or ""
    return fields
