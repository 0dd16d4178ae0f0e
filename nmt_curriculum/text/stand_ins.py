"""Checks that spans have arrived in a translation, and gets them there by way of stand-ins that a model can copy."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

from nmt_curriculum.text.scripts import SPACED, WORD
from nmt_curriculum.text.spans import Span, find_spans

CODE = "X{}"  # the form that training teaches
NUMBER = "{}7"  # the form that a model which was not taught is likeliest to copy
FORMS = {CODE: regex.compile(r"X ?\d+"), NUMBER: regex.compile(r"\d+")}  # with what a model makes of each
SPELT_OUT = 12  # numbers up to this may become words
MOST_GROUPS = 8  # of digits in one number

_is_spaced = regex.compile(SPACED, regex.V1).match
_NUMBER = regex.compile(r"\d+(?:[.,:/'\sh-]\d+)*")
_THOUSANDS = regex.compile(r"(?<=\d)[.,'\s](?=\d{3}(?!\d))")
_DIGITS = regex.compile(r"\d+")
_BY_POSITION = regex.compile(r"%[^$(%]*[A-Za-z@]|\{\}")  # placeholders that take their values in order


def set_apart(before: str, word: str, after: str) -> str:
    """The three joined, with spaces where ``word`` would run into a neighbour."""
    return before + " " * bool(_is_spaced(before[-1:])) + word + " " * bool(_is_spaced(after[:1])) + after


def _digit_groups(text: str) -> list[str]:
    return ["".join(str(unicodedata.decimal(digit)) for digit in group) for group in _DIGITS.findall(text)]


def _numbers_arrived(spans: Sequence[Span], output: str) -> bool:
    """In any script's digits and with any separators, of which only those of thousands may come or go.

    A date's parts may move, and a small number be a word.
    """
    written = [_digit_groups(number) for number in _NUMBER.findall(f"{output} | {_THOUSANDS.sub('', output)}")]
    runs = {tuple(own[at : at + n + 1]) for own in written for at in range(len(own)) for n in range(MOST_GROUPS)}
    none_made_up = {group for span in spans for group in _digit_groups(span.text)}.issuperset(_digit_groups(output))
    for span in (span for span in spans if span.kind == "number"):
        own = _digit_groups(span.text)
        is_date = len(own) == 3 and len(own[0] + own[2]) == 6 and sorted(own) in map(sorted, written)
        is_small = len(own) == 1 and len(own[0]) <= 2 and int(own[0]) <= SPELT_OUT
        is_same = tuple(_digit_groups(_THOUSANDS.sub("", span.text))) in runs and (span.text[0] != "+" or "+" in output)
        if not (is_same or span.text in output.split() or is_date or (is_small and none_made_up)):
            return False
    return True


def _is_nested(spans: Sequence[Span]) -> bool:
    """Whether each closing tag closes the latest one that is open. Tags that never close, as ``<br>``, are left out."""
    closed, stack = {span.tag_name for span in spans if span.closes}, []
    for span in spans:
        if span.opens and span.tag_name in closed:
            stack.append(span.tag_name)
        elif span.closes and (not stack or stack.pop() != span.tag_name):
            return False
    return True


def _in_working_order(spans: Sequence[Span], found: Sequence[Span]) -> bool:
    ours, theirs = ([span.text for span in side if _BY_POSITION.fullmatch(span.text)] for side in (spans, found))
    return ours == theirs and (_is_nested(found) or not _is_nested(spans))


def arrived(spans: Sequence[Span], output: str) -> bool:
    """Whether ``output`` has every span, with no tag or placeholder added or put in an order that breaks it."""
    found = find_spans(output)
    ours, theirs = (Counter(s.text for s in side if s.kind in ("tag", "placeholder")) for side in (spans, found))
    whole = Counter(span.text for span in found)
    return (
        ours == theirs
        and all(
            (output.count(text) if kind in ("symbol", "foreign") else whole[text]) == count
            for (kind, text), count in Counter((span.kind, span.text) for span in spans).items()
            if kind != "number"
        )
        and _in_working_order(spans, found)
        and _numbers_arrived(spans, output)
    )


class Masked:
    """A sentence with a stand-in of the given ``form`` for each span. Spans that touch each other share one."""

    def __init__(self, sentence: str, spans: Sequence[Span], form: str) -> None:
        self._sentence, self._spans, self._pattern = sentence, spans, FORMS[form]
        self._groups: list[list[Span]] = []
        for span in spans:
            if self._groups and self._groups[-1][-1].stop == span.start:
                self._groups[-1].append(span)
            else:
                self._groups.append([span])
        self._numbers = {form.format(number + 1): number for number in range(len(self._groups))}
        self.text = sentence
        for name, number in reversed(self._numbers.items()):
            group = self._groups[number]
            self.text = set_apart(self.text[: group[0].start], name, self.text[group[-1].stop :])

    def _written(self, output: str) -> list[tuple[int, int, int | None]]:
        """Where each stand-in is, and whose it is: ``None`` for one that is garbled or repeated."""
        unseen = dict(self._numbers)
        return [
            (match.start(), match.end(), unseen.pop(match[0].replace(" ", ""), None))
            for match in self._pattern.finditer(output)
        ]

    def errors(self, output: str) -> int:
        """How many stand-ins are missing or surplus."""
        numbers = [number for _, _, number in self._written(output)]
        return len(self._groups) - len(numbers) + 2 * numbers.count(None)

    def _free_place(self, output: str, number: int, taken: Sequence[tuple[int, int, int | None]]) -> int:
        """The word boundary that lies about as far into ``output`` as the span does in the sentence."""
        before, after = (len(WORD.findall(part)) for part in self._around(number))
        words = [word.span() for word in regex.finditer(r"\S*[^\s\p{P}]" if " " in output else WORD, output)]
        count = round(len(words) * before / max(1, before + after))
        place = words[count - 1][1] if count else 0
        if before and not self._around(number)[1]:
            place = len(output)
        return next((stop for start, stop, _ in taken if start < place < stop), place)

    def _around(self, number: int) -> tuple[str, str]:
        group = self._groups[number]
        return self._sentence[: group[0].start], self._sentence[group[-1].stop :]

    def restore(self, output: str) -> str:
        """Every span goes in, once. One that the model lost takes a garbled stand-in's place, or else a likely one."""
        places = self._written(output)
        lost = sorted(set(range(len(self._groups))) - {number for _, _, number in places})
        places = [(start, stop, lost.pop(0) if n is None and lost else n) for start, stop, n in places]
        places += [(at, at, number) for number in lost for at in [self._free_place(output, number, places)]]
        places.sort(key=lambda place: place[:2])
        order = [number for _, _, number in places if number is not None]
        if not _in_working_order(self._spans, [span for number in order for span in self._groups[number]]):
            markup = {n for n in order if any(span.kind in ("tag", "placeholder") for span in self._groups[n])}
            as_in_source = iter(sorted(markup))
            places = [(start, stop, next(as_in_source) if n in markup else n) for start, stop, n in places]
        text, done = "", 0
        for (start, stop, whose), following in zip(places, [*places[1:], (len(output), 0, None)], strict=True):
            text, after, done = text + output[done:start], output[stop : following[0]], following[0]
            text = text + after if whose is None else self._put(text, whose, after, done < len(output))
        return " ".join((text + output[done:]).split())

    def _put(self, before: str, number: int, after: str, more_follows: bool) -> str:
        """Tags touch the words that they touched in the source; other spans, only a unit that was copied too."""
        first, last = self._groups[number][0], self._groups[number][-1]
        left, right = self._around(number)
        touches_left, touches_right = bool(left[-1:].strip()), bool(right[:1].strip())
        unit, next_word = WORD.match(right), WORD.match(after.lstrip())
        if touches_left and first.kind == "tag" and not first.opens:
            before = before.rstrip()
        elif _is_spaced(before[-1:]) or (before and not touches_left and (first.opens or before[-1] in ".,;:!?")):
            before += " "
        if touches_right and (
            (last.kind == "tag" and not last.closes) or (unit and next_word and unit[0] == next_word[0])
        ):
            after = after.lstrip()
        elif _is_spaced(after[:1]) or (not after and more_follows and not touches_right):
            after = f" {after}"
        return before + self._sentence[first.start : last.stop] + after
