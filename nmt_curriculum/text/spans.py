"""Finds the parts of a text that a translation must carry over as they are."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import regex

from nmt_curriculum.text.scripts import SPACED

Kind = Literal["tag", "address", "placeholder", "symbol", "code", "number", "foreign"]

# Repeats are bounded or start only at a word's beginning, so that matching takes linear time on any input.
_START, _END = rf"(?<!{SPACED})", rf"(?!{SPACED})"
_ADDRESS = rf"[[{SPACED}!-~]--[<>\"`(){{}}\[\]]]"
_ADDRESS_TAIL = rf"(?:{_ADDRESS}|\({_ADDRESS}*+\)|\{{{_ADDRESS}*+\}})+(?<![.,;:!?'*])"
_DOMAINS = "com|org|net|edu|gov|info|io|dev|app|eu|de|fr|uk|jp|cn|ru|nl|ch|ca|au|br|pl"
_FILES = "pdf|txt|csv|json|xml|html?|css|js|py|png|jpe?g|gif|svg|zip|gz|exe|docx?|xlsx?|pptx?|mp[34]|ya?ml|ini|log|md"
_PICTURE = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\p{Block=BoxDrawing}→←★☆✓✗]"
_CODE_PART = r"(?:[A-Za-z]{0,64}+[0-9][A-Za-z0-9]{0,128}+|[A-Z]{1,64}+)"
_PATTERNS: dict[Kind, list[str]] = {
    "tag": [
        r"</?(?:[A-Za-z][\w:.-]{0,60}|\d{1,3})(?:\s[^<>]{0,1000})?/?>",
        r"\[/?(?:b|i|u|s|url|code|quote|color|size|img)(?:=[^\[\]]{0,500})?\]",
    ],
    "address": [
        rf"{_START}(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:){_ADDRESS_TAIL}",
        rf"{_START}{SPACED}[{SPACED}_.+%-]{{0,63}}@[{SPACED}-]{{1,63}}(?:\.[{SPACED}-]{{1,63}})+",
        rf"(?<![{SPACED}_.-])[A-Za-z0-9_-]++(?:\.[a-z0-9-]+){{0,5}}\.(?:{_DOMAINS}|{_FILES}){_END}(?:/{_ADDRESS_TAIL})?",
        rf"(?<![{SPACED}/\\.<])(?:~?/[\w.-]++/|[A-Z]:\\){_ADDRESS_TAIL}",
        rf"{_START}[@#]\p{{L}}[{SPACED}_]+",
    ],
    "placeholder": [
        r"[$%#]?\{\{[^{}]{0,200}\}\}",
        r"\{%[^{}]{0,200}%\}",
        r"[$%#]?\{\s*[\w$#:!.@/\\-]{0,80}(?:[(\[:,][^{}]{0,100})?\s*\}",
        r"%[A-Z_][A-Z0-9_]{1,60}%",
        r"(?<!\d)%(?:\d+\$|\(\w{1,60}\))?[-+#0]?\d{0,3}(?:\.\d+)?(?:hh?|ll?|z)?[sSdiufFeEgGxXcpr@]",
        r"%\d{1,2}(?!\d)|%%",
        rf"{_START}\$[A-Za-z_][A-Za-z0-9_]*\$?",
        r"&(?:[A-Za-z][\w.]{1,60}|#\d{1,7}|#x[0-9A-Fa-f]{1,6});",
        r"`[^`]{1,300}`",
        r"\\[nt]",
    ],
    "symbol": [rf"(?:(?:{_PICTURE}|[0-9#*](?=\ufe0f?\u20e3))[\ufe0e\ufe0f\u200d\u20e3\U000e0020-\U000e007f]*+)++"],
    "code": [
        rf"(?<![{SPACED}_])[A-Za-z][A-Za-z0-9]{{0,40}}(?:_[A-Za-z0-9]{{1,40}})++{_END}",
        rf"{_START}{_CODE_PART}(?:[_./-]{_CODE_PART}){{0,12}}{_END}",
    ],
}
_SPAN = regex.compile("|".join(f"(?P<{kind}>{'|'.join(forms)})" for kind, forms in _PATTERNS.items()), regex.V1)
# Capitals alone, and numbers with at most an ending or a unit: 2nd, 1.5km, 20h30.
_NO_CODE = regex.compile(r"[A-Z./-]+|[\d./-]+(?:[a-z]+(?:/[A-Z])?|h\d\d)?")
# Before 万 and its like, the digits themselves change in translation.
_NUMBER = regex.compile(r"(?<!\d)\+?\d++(?:[.,:/-]\d++|[\s']\d{3}(?!\d))*+(?![十百千万萬億亿兆만억천])")


class Span(NamedTuple):
    start: int
    stop: int
    kind: Kind
    text: str

    @property
    def tag_name(self) -> str:
        return regex.split(r"[\s=/>\]]", self.text.lstrip("<[/"))[0].lower() if self.kind == "tag" else ""

    @property
    def closes(self) -> bool:
        return self.kind == "tag" and self.text[1] == "/"

    @property
    def opens(self) -> bool:
        return self.kind == "tag" and not self.closes and not self.text.endswith("/>")


def blanked(text: str, spans: Iterable[Span], filler: str = " ") -> str:
    """``text`` at the same length, with each span's characters replaced."""
    characters = list(text)
    for span in spans:
        characters[span.start : span.stop] = filler * len(span.text)
    return "".join(characters)


def find_spans(text: str) -> list[Span]:
    """From left to right, without overlaps."""
    spans = [
        Span(match.start(), match.end(), match.lastgroup, match[0])
        for match in _SPAN.finditer(text)
        if not (match.lastgroup == "code" and _NO_CODE.fullmatch(match[0]))
    ]
    numbers = _NUMBER.finditer(blanked(text, spans, "_"))
    return sorted([*spans, *(Span(match.start(), match.end(), "number", match[0]) for match in numbers)])
