"""Whether the numbers of two sentences contradict each other, however each language writes them.

Only a number on each side that the other lacks is a contradiction. One on a single side may be a word on the other.
"""

import re
from itertools import product
from typing import NamedTuple

_DIGITS = re.compile(r"\d{1,18}")
_NUMBER = re.compile(r"\d{1,18}(?:[-.,:/'’\s٫٬，．]\d{1,18}){0,5}")
_MONTH = re.compile(r"(?<!\d)(?:(\d\d?)[./-](\d\d?)[./-]\d\d|\d{4}[./-](\d\d?)[./-]\d|(\d\d?)\s?[月월])")
_MYRIADS = re.compile("[十百千万萬億亿兆천만억조]|lakh|crore|लाख|करोड")
_IMPERIAL = re.compile(
    r"(?i:\b(?:miles?|mph|f(?:ee|oo)?t|inch(?:es)?|yards?|pounds?|lbs?|acres?|gallons?|oz|degrees)\b)|°\s?F"
)
_TO_METRIC = (1.609, 0.3048, 0.0929, 30.48, 2.54, 25.4, 0.9144, 0.4536, 0.4047, 3.785, 28.35)
MOST_NUMBERS = 40  # of a sentence are compared


class _Group(NamedTuple):
    """Digits between separators."""

    value: int
    runs: set[int]  # its values when run together with its neighbours: 1000 for either group of 1,000
    whole: str  # all digits of its number
    leads: bool


def _groups(text: str) -> list[_Group]:
    groups = []
    for number in _NUMBER.findall(text)[:MOST_NUMBERS]:
        parts = _DIGITS.findall(number)
        whole = "".join(parts)
        joinable = len(parts) > 2 or (len(parts) == 2 and len(parts[1]) > 1)  # 1.5 is not 15
        for place, part in enumerate(parts):
            spans = product(range(place + 1), range(place + 1, len(parts) + 1)) if joinable else ()
            runs = {int("".join(parts[start:end])) for start, end in spans if end - start > 1}
            groups.append(_Group(int(part), runs, whole, place == 0))
    return groups


def _without(groups: list[_Group], others: list[_Group]) -> list[_Group]:
    """The groups that are left when each of ``others`` has cancelled one of its value."""
    values, left = [other.value for other in others], []
    for group in groups:
        if group.value in values:
            values.remove(group.value)
        else:
            left.append(group)
    return left


def _significant(digits: str) -> str:
    return str(int(digits)).rstrip("0")


def _equivalent(first: _Group, second: _Group, text: str) -> bool:
    if first.value in second.runs or second.value in first.runs or first.runs & second.runs:
        return True
    low, high = sorted((first.value, second.value))
    if high - low == 12 and high <= 24:  # 5 p.m.
        return True
    if 1900 <= high < 2100 and low == high % 100:  # the '80s
        return True
    if _significant(first.whole) == _significant(second.whole):  # 1.5 million, 150万, 1.50
        scaled = abs(len(first.whole) - len(second.whole)) >= 3 or _MYRIADS.search(text)
        return bool(scaled or not (first.leads or second.leads))
    return False


def _converted(first: _Group, second: _Group) -> bool:
    """Whether one may be the other in metric units, rounded."""
    for imperial, metric in ((first, second), (second, first)):
        for given, wanted in product({imperial.value, *imperial.runs}, {metric.value, *metric.runs}):
            converted = [given * factor for factor in _TO_METRIC] + [(given - 32) / 1.8]
            if any(abs(value - wanted) <= 0.5 + wanted / 14 for value in converted):
                return True
    return False


def unmatched_numbers(source: str, target: str) -> tuple[int, int]:
    """How many groups of digits on each side have no counterpart on the other."""
    if sorted(_DIGITS.findall(source)) == sorted(_DIGITS.findall(target)):
        return 0, 0
    sides, text = (_groups(source), _groups(target)), f"{source} {target}"
    left = _without(*sides), _without(*sides[::-1])
    imperial = _IMPERIAL.search(text)
    months = [{int(n) for date in _MONTH.findall(side) for n in date if n} for side in (source, target)]

    def count(own: int, other: int) -> int:
        named = set() if months[other] else months[own] & set(range(13))  # the other side may give the month's name
        return sum(
            not any(_equivalent(group, rival, text) or (imperial and _converted(group, rival)) for rival in left[other])
            for group in left[own]
            if group.value not in named
        )

    return count(0, 1), count(1, 0)
