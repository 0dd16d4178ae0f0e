"""One notion of a language, however it is spelt: ``de``, ``deu``, ``deu_Latn``, ``de-AT`` or ``German``."""

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import langcodes
from langcodes import Language
from language_data.names import load_trie, normalize_name
from language_data.util import data_filename

# ISO 639-3 gives some of these to small languages, but in a corpus they stand for a side.
_SIDE_NAMES = ("src", "tgt", "trg", "ref", "hyp")
_TAG = re.compile(r"(zh[-_])?[a-z]{2,3}([-_][a-z]{4})?([-_]([a-z]{2}|\d{3}))?([-_](\w{5,8}|x[-_].+))?", re.I)
_QUALIFIED = re.compile(r"(.+?)\s*[(\[]\s*(.+?)\s*[)\]]|(.+)[\s_-]+(\S+)")


@cache
def _names(kind: str) -> Any:
    return load_trie(data_filename(f"trie/und/name_to_{kind}.marisa"))


def _named(kind: str, name: str) -> Language | None:
    """``langcodes.find_name`` also accepts whatever begins with a name, such as "Germany" or "English is hard"."""
    return langcodes.find_name(kind, name) if normalize_name(name) in _names(kind) else None


def _tagged(spelling: str) -> Language | None:
    if _TAG.fullmatch(spelling) and langcodes.tag_is_valid(spelling):
        language = Language.get(langcodes.standardize_tag(spelling, macro=True))
        return language if language.language else None
    return None


@lru_cache(maxsize=4096)
def parse_language(spelling: str) -> Language | None:
    """``None`` for what names no language, such as ``src``."""
    spelling = spelling.strip()
    if spelling.lower() in _SIDE_NAMES or len(spelling) > 60:
        return None
    if language := _tagged(spelling):
        return language
    if named := _named("language", spelling.replace("_", " ")):
        return _tagged(str(named))
    if qualified := _QUALIFIED.fullmatch(spelling):  # such as "German (Austria)", "English US" or "German (de-AT)"
        name, detail = filter(None, qualified.groups())
        if (named := _named("language", name)) and (language := _tagged(str(named))):
            if (repeated := _tagged(detail)) and repeated.language == language.language:
                return repeated
            if variety := _named("territory", detail) or _named("script", detail):
                return _tagged(str(language.update(variety)))
            return _tagged(f"{language}-{detail}") if detail.isupper() or "(" in spelling else None
    return None


def language_code(spelling: str) -> str:
    """The shortest code, without region or script. What names no language stays as it is, in lower case."""
    language = parse_language(spelling)
    return (language and language.language) or spelling.lower()


def distance(found: str, wanted: str) -> int | None:
    """0 for two spellings of one thing, more where one says less than the other, ``None`` where they disagree.

    ``en`` fits ``en-US``, and ``zh-TW`` fits ``zho_Hant``, but ``pt-PT`` does not fit ``pt-BR``.
    """
    if found.strip().casefold().replace("_", "-") == wanted.casefold().replace("_", "-"):
        return 0
    first, second = parse_language(found), parse_language(wanted)
    if not first or not second:
        return None
    if first == second:
        return 0
    if first.language != second.language and {first.language, second.language} != {"no", "nb"}:
        return None
    if first.territory and second.territory and first.territory != second.territory:
        return None
    if first.maximize().script == second.maximize().script:
        return 2 if first.territory and not second.territory else 1
    return None if all(language.script or language.territory for language in (first, second)) else 3


def best_fits(names: Sequence[str], languages: tuple[str, str]) -> tuple[list[int], list[int]]:
    """For each of the two languages, the places in ``names`` that fit it best. Several mean that it is ambiguous."""
    source, target = (
        {place: far for place, name in enumerate(names) if (far := distance(name, language)) is not None}
        for language in languages
    )

    def best(own: dict[int, int], other: dict[int, int]) -> list[int]:
        # With pt and pt-BR as the two sides, a name that is exactly one of them is not also the other.
        left = {place: far for place, far in own.items() if not far or other.get(place) != 0}
        return [place for place, far in left.items() if far == min(left.values())]

    return best(source, target), best(target, source)


@lru_cache(maxsize=4096)
def direction(found: tuple[str, str], languages: tuple[str, str]) -> int:
    """1 if the languages ``found`` are the source and the target, -1 if the reverse, and 0 if they are others.

    An empty name stands for a language that the file does not give.
    """

    def total(names: tuple[str, str]) -> float:
        each = [distance(name, wanted) if name else 0 for name, wanted in zip(names, languages, strict=True)]
        return sum(math.inf if far is None else far for far in each)

    forward, backward = total(found), total(found[::-1])
    return 0 if forward == backward == math.inf else 1 if forward <= backward else -1
