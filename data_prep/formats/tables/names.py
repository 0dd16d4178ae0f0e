"""What the name of a column says: a language, a side, or only that its row is a header."""

import re
from collections.abc import Callable, Sequence

from data_prep.languages import best_fits, language_code, parse_language

Fits = tuple[list[int], list[int]]  # the columns that could be the source, and the target

# A source's name and its partner's. The first group wins, as in source, target, translation.
_PARTNERS = (
    {("source", "target"), ("src", "tgt"), ("src", "trg")},
    {("source", "translation"), ("original", "translation"), ("original", "translated"), ("source", "translated")}
    | {("text", "translation"), ("source", "reference"), ("src", "ref"), ("input", "output"), ("input", "target")},
)
_SIDE_OF = {"source": 0, "src": 0, "original": 0, "target": 1, "tgt": 1, "trg": 1, "translation": 1}
_TEXT_WORDS = {"text", "texts", "sentence", "sentences", "sent", "segment", "string", "phrase", "content", "term"}
_LANGUAGE_WORDS = {"lang", "language", "locale", "code"}
_HEADER_WORDS = {word for group in _PARTNERS for pair in group for word in pair} | _TEXT_WORDS | _LANGUAGE_WORDS
_ABOUT_TEXT = {"key", "index", "score", "label", "url", "comment", "note", "notes", "context", "length", "status"}
_HEADER_WORDS |= _ABOUT_TEXT | {"id", "col", "column"}
_FILLER = "|".join(sorted({*_SIDE_OF, *_TEXT_WORDS, "lang", "language"}, key=len, reverse=True))
_AROUND_LANGUAGE = re.compile(rf"^(?:(?:{_FILLER})[\s_.:/-]+)+(?:in )?|(?:[\s_.:/-]+\(?(?:{_FILLER})\)?)+$", re.I)
_LONGEST_NAME = 80
COUNTERS = ("id", "no", "nr")  # the codes of Indonesian, Norwegian and Ndebele are also the names of row numbers


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip()[:_LONGEST_NAME])


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", _spaced(name).casefold())


def _whole(name: str) -> str:
    return name.strip()[:_LONGEST_NAME].removeprefix("translation.").removeprefix("translations.")


def _without_fillers(name: str) -> str:
    """As in ``en_text``, ``sentence_eng_Latn`` and ``Source (German)``."""
    rest = _AROUND_LANGUAGE.sub("", _spaced(name))
    return rest[1:-1] if rest[:1] + rest[-1:] in ("()", "[]") else rest


def _one_word(name: str) -> str:
    """As in ``de_raw`` and ``German version``, but not ``de facto``."""
    words = re.split(r"[_. ]", _spaced(name))
    if set(_words(name)) & _ABOUT_TEXT:
        return ""
    if " " in name.strip():
        words = [word for word in words if len(word) > 3 and len(words) == 2]
    return next((word for word in words[:1] + words[-1:] if _is_widely_used(word)), "")


def _is_widely_used(spelling: str) -> bool:
    """Nearly every short word is the code or name of some small language."""
    return parse_language(spelling) is not None and len(language_code(spelling)) == 2


def _role(name: str) -> tuple[str, tuple[str, ...]]:
    """For ``source_text``, ``("source", ("text",))``."""
    last = name.rpartition(".")[2]
    words = [] if re.search(r"\d", last) else _words(last if _words(last) != ["text"] else name)
    telling = [word for word in words if word not in _TEXT_WORDS] or words
    return (telling[0], tuple(word for word in words if word != telling[0])) if len(telling) == 1 else ("", ())


def _by_role(names: Sequence[str]) -> Fits:
    roles = {place: role for place, name in enumerate(names) if (role := _role(name))[0] in _HEADER_WORDS}
    for partners in _PARTNERS:
        pairs = [
            (first, second)
            for first, (source, around_source) in roles.items()
            for second, (target, around_target) in roles.items()
            if (source, target) in partners and around_source == around_target
        ]
        if pairs:
            return sorted({first for first, _ in pairs}), sorted({second for _, second in pairs})
    source, target = ([place for place, (word, _) in roles.items() if _SIDE_OF.get(word) == side] for side in (0, 1))
    return source, target


def _by_language(reading: Callable[[str], str], names: Sequence[str], languages: tuple[str, str]) -> Fits:
    return best_fits([reading(name) for name in names], languages)


def side_columns(names: Sequence[str], languages: tuple[str, str]) -> Fits:
    """The plainest way of naming that finds both sides counts or, failing that, the plainest for each."""
    ways = [
        _by_language(_whole, names, languages),
        _by_language(_without_fillers, names, languages),
        _by_role(names),
        _by_language(_one_word, names, languages),
    ]
    if complete := next((fits for fits in ways if all(fits)), None):
        return complete
    source, target = (next(filter(None, (fits[side] for fits in ways)), []) for side in (0, 1))
    return source, target


def names_language(name: str) -> bool:
    return any(_is_widely_used(reading(name)) for reading in (_whole, _without_fillers, _one_word))


def language_side(name: str) -> int | None:
    """The side whose language a column such as ``source_lang``, or plain ``source``, may hold."""
    words = [word for word in _words(re.sub(r"(?i)(?<=[a-z])(?=lang)", "_", name)) if word not in _LANGUAGE_WORDS]
    return _SIDE_OF.get(words[0]) if len(words) == 1 else None


def _plain_language(cell: str) -> str | None:
    """The language that a cell names, unless it may as well be a short sentence, such as "No" or "Ja"."""
    spelling = _without_fillers(_whole(cell))
    return (
        language_code(spelling) if parse_language(spelling) and (len(spelling) > 3 or not spelling.istitle()) else None
    )


def names_both_sides(cells: Sequence[str], languages: tuple[str, str]) -> bool:
    source, target = side_columns(cells, languages)
    return bool(source and target) and len({*source, *target}) > 1


def looks_like_header(cells: Sequence[str], languages: tuple[str, str]) -> bool:
    """Whether a row that does not name both sides is a header all the same, and so no pair."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    named = [_plain_language(cell) for cell in filled]
    # "Text" for "Text", or "Deutsch" for "German", is a translation.
    if len({language or cell.casefold() for language, cell in zip(named, filled, strict=True)}) < 2:
        return False
    if set(named) & set(map(language_code, languages)):
        return True
    return all(
        len(language or "") == 2
        or re.fullmatch(r"[a-z]+(_[a-zA-Z\d]+)+", cell)
        or (set(_words(cell)) or {""}) <= _HEADER_WORDS
        for language, cell in zip(named, filled, strict=True)
    )
