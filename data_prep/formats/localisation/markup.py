"""Reading XML a unit at a time, and the text of a segment with inline codes. Nothing outside the file is read."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lxml import etree

from data_prep.errors import InputError
from data_prep.formats.blocks import CONTROL_CHARACTER, Unit, one_line
from data_prep.formats.lines import Encoding, read_opening, read_text

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
MAX_UNIT_LENGTH = 12_000_000  # characters
# XML forbids control characters, but tools write them. This noncharacter takes their place, so that parsing goes on.
UNREADABLE = "\ufdd0"
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*(?:[0-8bcef]|1[\da-f]|fff[ef])|0*(?:[0-8]|1[124-9]|2\d|3[01]));",
    re.I,
)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_BREAK = re.compile(
    r"</?(br|hr|p|div|li|[uo]l|t[rdh]|h[1-6]|tab|w:br|w:tab)\b[^<>]*>|\\(n|r|t|r\\n|par|line|tab)|", re.I
)
_BREAK_TYPES = ("lb", "pb", "cb", "x-lb", "x-br", "x-tab", "xlf:lb", "xlf:pb", "break", "linebreak")
_FORMATTING = re.compile(r"(</?(a|b|i|u|s|em|strong|span|font|sub|sup|small|code|cf|g)\b[^<>]*>)+", re.I)
_LONGEST_PLACEHOLDER = 40
_PAIRED = ("bpt", "ept", "it", "bx", "ex", "sc", "ec")  # where formatting starts and ends
_STANDALONE = ("ph", "x", "ut")


def local_name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _encoding(path: Path) -> Encoding:
    opening = read_opening(path, 200)
    unmarked = {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(opening[:2])
    declared = found[1].decode() if (found := _DECLARED.match(opening)) else "utf-8"
    # A declaration that reads as ASCII is not in UTF-16, whatever it says; .NET writes such files.
    name = unmarked or ("utf-8" if declared.lower().startswith("utf-16") else declared)
    return Encoding(name, 'Name its encoding in its first line, as in <?xml version="1.0" encoding="windows-1252"?>.')


def _allowed_text(path: Path) -> Iterator[str]:
    held, started = "", False
    for piece in read_text(path, _encoding(path)):
        text = held + piece if started else piece.lstrip()
        started = started or bool(text)
        reference = text.find("&", max(0, len(text) - 12))  # it may go on in the next piece
        if reference >= 0:
            reference = text.rfind("&")
        text, held = (text, "") if reference < 0 else (text[:reference], text[reference:])
        yield _FORBIDDEN.sub(UNREADABLE, text)
    yield _FORBIDDEN.sub(UNREADABLE, held)


def read_elements(path: Path, *names: str) -> Iterator[Any]:
    """Each whole element of these names. Its ancestors keep their attributes, but what came before it is forgotten."""
    # libxml2 refuses nesting past 256 levels, text past 10 MB and runaway entities, unless huge_tree is set.
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8",
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    held = 0
    try:
        for text in _allowed_text(path):
            parser.feed(text.encode())
            held += len(text)
            for _, element in parser.read_events():
                yield element
                held = 0
                element.clear()
                for node in (element, *element.iterancestors()):
                    while node.getprevious() is not None:
                        del node.getparent()[0]
            if held > MAX_UNIT_LENGTH:
                raise InputError(f"{path}: no <{names[0]}> ends within the limit of {MAX_UNIT_LENGTH:,} characters.")
        parser.close()
        yield from (element for _, element in parser.read_events())
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path}, line {error.lineno}: cannot be read as XML ({error.msg}). It must be well formed, in the "
            "encoding that it declares, at most 256 levels deep and free of outside entities."
        ) from None


def _code(element: Any, data: Mapping[str, str], count: list[int]) -> str:
    """What an inline code leaves in the text: a space for a break, nothing for formatting, or a placeholder."""
    native = element.text or data.get(element.get("dataRef"), "")
    native = native or element.get("equiv-text") or element.get("equiv") or element.get("disp") or ""
    kinds = (element.get(name, "").lower() for name in ("type", "ctype", "subType"))
    if any(kind in _BREAK_TYPES for kind in kinds) or (native and _BREAK.fullmatch(native.strip())):
        return "\n"
    if local_name(element) in _PAIRED or _FORMATTING.fullmatch(native):
        return ""
    if 0 < len(native) <= _LONGEST_PLACEHOLDER:
        return native
    count[0] += 1
    return f"{{{element.get('x') or element.get('id') or count[0]}}}"


def segment_text(segment: Any, data: Mapping[str, str] | None = None) -> str:
    """``data`` holds the codes that XLIFF 2 keeps outside its segments."""
    count = [0]

    def parts(element: Any) -> Iterator[str]:
        yield element.text or ""
        for child in element:
            name = local_name(child)
            if name in _PAIRED or name in _STANDALONE:
                yield _code(child, data or {}, count)
            elif name == "cp":  # how XLIFF 2 writes a character that XML forbids
                yield UNREADABLE
            elif child.get("mtype") != "x-sdl-deleted":  # a tracked change
                yield from parts(child)
            yield child.tail or ""

    return "" if segment is None else one_line("".join(parts(segment)) if len(segment) else segment.text or "").strip()


def readable(unit: Unit) -> Unit:
    """``unit``, skipped if its text held a character that XML forbids."""
    if UNREADABLE not in unit.source and UNREADABLE not in unit.target:
        return unit
    source, target = (side.replace(UNREADABLE, "\ufffd") for side in (unit.source, unit.target))
    return unit._replace(source=source, target=target, skipped=CONTROL_CHARACTER)
