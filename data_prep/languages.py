"""One notion of a language, however it is spelt: ``de``, ``deu``, ``deu_Latn``, ``de-AT`` or ``German``."""

from functools import cache

import langcodes


@cache
def parse_language(spelling: str) -> langcodes.Language | None:
    """``None`` for what names no language, such as ``src``."""
    try:
        language = langcodes.Language.get(langcodes.standardize_tag(spelling, macro=True))
        if language.is_valid() and language.language:
            return language
    except ValueError:
        pass
    try:
        return langcodes.find(spelling)
    except LookupError:
        return None


def language_code(spelling: str) -> str:
    """The shortest code, without region or script. What names no language stays as it is, in lower case."""
    language = parse_language(spelling)
    return (language and language.language) or spelling.lower()
