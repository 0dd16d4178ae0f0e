"""Translates lines as people write them with any function that translates tidy sentences."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import regex

from data_prep.languages import language_code
from data_prep.vocabulary.normalisation import REWRITTEN
from nmt_curriculum.options.text import TextOptions
from nmt_curriculum.text.casing import Recaser, in_capitals
from nmt_curriculum.text.scripts import join_sentences
from nmt_curriculum.text.sentences import QUOTE, split_sentences
from nmt_curriculum.text.spans import Span, blanked, find_spans
from nmt_curriculum.text.stand_ins import FORMS, Masked, arrived
from nmt_curriculum.text.vocabulary import Vocabulary

Translate = Callable[[list[str]], list[list[str]]]  # sentences to their candidate translations, best first

_REWRITING = str.maketrans(REWRITTEN)
_SMALL_LETTER = regex.compile(r" ?\p{Ll}")
_LINE_BREAK = regex.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def _has_words(text: str, spans: Sequence[Span]) -> bool:
    return any(map(str.isalpha, blanked(text, spans)))


def _inner_part(text: str, spans: Sequence[Span]) -> tuple[int, int]:
    """The bounds of a sentence without the emoji, tags and lone quotation mark at its ends.

    A tag stays if it pairs with one inside, and an emoji if it begins the sentence as a word would.
    """
    if len(QUOTE.findall(text)) == 1:
        text = QUOTE.sub(" ", text)
    loose = [s for s in spans if s.kind == "tag" or (s.kind == "symbol" and not _SMALL_LETTER.match(text, s.stop))]

    def bounds(staying: set[str]) -> tuple[int, int]:
        rest = blanked(text, [span for span in loose if span.tag_name not in staying])
        return len(rest) - len(rest.lstrip()), len(rest.rstrip())

    start, stop = bounds(set())
    return bounds({span.tag_name for span in spans if span.kind == "tag" and start <= span.start < stop})


@dataclass
class Sentence:
    """``text`` is for the model, and is empty if there is nothing to translate; ``head`` and ``tail`` are copied."""

    head: str
    text: str = ""
    tail: str = ""
    spans: list[Span] = field(default_factory=list)
    capitals: bool = False
    translation: str = ""


class TextHandler:
    """``pieces`` are the model's source subwords. ``routes`` counts how the sentences with spans came through."""

    def __init__(
        self, source_lang: str, target_lang: str, pieces: Iterable[str], options: TextOptions | None = None
    ) -> None:
        self._source_lang, self._target_lang = language_code(source_lang), language_code(target_lang)
        self._options, self._vocabulary = options or TextOptions(), Vocabulary(pieces)
        self._recaser = Recaser(self._vocabulary, self._source_lang)
        self.routes: Counter[str] = Counter()

    def _spans(self, text: str) -> list[Span]:
        spans = find_spans(text)
        return sorted(spans + self._vocabulary.foreign_words(blanked(text, spans)))

    def _sentence(self, text: str) -> Sentence:
        spans = self._spans(text)
        if not _has_words(text, spans):
            return Sentence(text)
        start, stop = _inner_part(text, spans) if self._options.protect else (0, len(text.rstrip()))
        inner = text[start:stop]
        spans = [Span(s.start - start, s.stop - start, s.kind, s.text) for s in spans if start <= s.start < stop]
        inner, capitals = self._recaser(inner, spans) if self._options.recase else (inner, False)
        return Sentence(text[:start], inner, text[stop:], spans if self._options.protect else [], capitals)

    def _sentences(self, line: str) -> list[Sentence]:
        text = " ".join(unicodedata.normalize("NFC", line.translate(_REWRITING)).split())
        parts = split_sentences(text, find_spans(text), self._source_lang) if self._options.split_sentences else [text]
        return [self._sentence(part) for part in parts]

    def _joined(self, sentences: list[Sentence]) -> str:
        parts: list[str] = []
        touches = False
        for one in sentences:
            text = one.head + (in_capitals(one.translation, self._target_lang) if one.capitals else one.translation)
            text += one.tail
            if touches and (parts[-1].endswith(">") or text.startswith("<")):
                parts[-1] += text.rstrip()
            else:
                parts.append(text.strip())
            touches = not text.endswith(" ")
        return join_sentences(parts)

    def _through_stand_ins(self, sentences: list[Sentence], translate: Translate) -> None:
        """Try each form of stand-in. Where the model copies none of them fully, repair its closest attempt."""
        attempts: list[list[tuple[int, str]]] = [[] for _ in sentences]
        waiting = list(range(len(sentences)))
        for form in FORMS:
            masks = [Masked(sentences[at].text, sentences[at].spans, form) for at in waiting]
            for at, mask, outputs in zip(
                waiting, masks, translate([m.text for m in masks]) if masks else [], strict=True
            ):
                best = min(outputs, key=mask.errors)
                attempts[at].append((mask.errors(best), mask.restore(best)))
            waiting = [at for at in waiting if attempts[at][-1][0]]
        for sentence, own in zip(sentences, attempts, strict=True):
            errors, sentence.translation = min(own, key=lambda attempt: attempt[0])
            self.routes["repaired" if errors else "stand-ins"] += 1

    def translate(self, lines: Sequence[str], translate: Translate) -> list[str]:
        """One line for each line. A sentence is first given as it is; stand-ins are for those that lose a span."""
        paragraphs = [self._sentences(line) for line in lines]
        sentences = [sentence for paragraph in paragraphs for sentence in paragraph if sentence.text]
        failed = []
        for sentence, outputs in zip(
            sentences, translate([s.text for s in sentences]) if sentences else [], strict=True
        ):
            whole = next((output for output in outputs if not sentence.spans or arrived(sentence.spans, output)), None)
            if whole is None:
                failed.append(sentence)
            else:
                sentence.translation = whole
                self.routes["as written"] += bool(sentence.spans)
        self._through_stand_ins(failed, translate)
        return [
            self._joined(paragraph) if any(sentence.text for sentence in paragraph) else _LINE_BREAK.sub(" ", line)
            for line, paragraph in zip(lines, paragraphs, strict=True)
        ]
