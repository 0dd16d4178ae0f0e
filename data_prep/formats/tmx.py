"""Translation memories in TMX."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from data_prep.errors import InputError
from data_prep.formats.lines import open_binary, read_bytes

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING_CODES = {"bpt", "ept", "it", "ph", "ut"}  # they hold the original document's markup, not its text


def _text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        if etree.QName(child).localname not in _FORMATTING_CODES:
            parts.append(_text(child))
        parts.append(child.tail or "")
    return "".join(parts)


def _code(language: str) -> str:
    return language.lower().replace("_", "-")


def _units(path: Path) -> Iterator[Any]:
    # libxml2 refuses nesting past 256 levels, text past 10 MB and runaway entities, unless huge_tree is set.
    parser = etree.XMLPullParser(
        tag="{*}tu", resolve_entities="internal", load_dtd=False, no_network=True, remove_comments=True, remove_pis=True
    )

    def finished() -> Iterator[Any]:
        for _, unit in parser.read_events():
            yield unit
            unit.clear()
            while unit.getprevious() is not None:
                del unit.getparent()[0]

    try:
        with open_binary(path) as stream:
            for data in read_bytes(stream, str(path)):
                parser.feed(data)
                yield from finished()
        parser.close()
        yield from finished()
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path}, line {error.lineno}: cannot be read as XML ({error.msg}). It must be well formed, in the "
            "encoding that it declares, at most 256 levels deep and free of outside entities."
        ) from None


def read_tmx(path: Path, languages: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """A pair for each unit, with "" for a missing side. ``en`` also finds ``en-US``, if that is the only English."""
    codes = [_code(language) for language in languages]
    seen: set[str] = set()
    any_pair = False
    for unit in _units(path):
        variants: dict[str, str] = {}
        for variant in unit.iterchildren("{*}tuv"):
            if (segment := next(variant.iterchildren("{*}seg"), None)) is not None:
                variants.setdefault(_code(variant.get(_XML_LANG) or variant.get("lang", "")), _text(segment).strip())
        seen.update(variants)
        pair = []
        for code in codes:
            regional = (name for name in variants if name.startswith(f"{code}-") and name not in codes)
            names = [code] if code in variants else list(regional)
            if len(names) > 1:
                raise InputError(
                    f"{path}, line {unit.sourceline}: {code} could be {' or '.join(names)}. Give one as -s or -t."
                )
            pair.append(variants[names[0]] if names else "")
        any_pair = any_pair or all(pair)
        yield pair[0], pair[1]
    if not any_pair:
        found = ", ".join(sorted(seen)) or "none"
        raise InputError(
            f"{path} has no unit with both {' and '.join(languages)}. Its languages, for -s and -t: {found}."
        )
