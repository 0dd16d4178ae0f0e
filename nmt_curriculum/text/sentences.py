"""Cuts a paragraph into sentences, with Wikimedia's sentencex."""

from collections.abc import Sequence
from itertools import pairwise

import regex
import sentencex

from nmt_curriculum.text.spans import Span, blanked

LONGEST = 1000  # characters; a longer sentence is cut at a space
NO_FULL_STOP, LONGEST_UNMARKED = ("th", "lo"), 120  # these mark the end of a sentence, or a clause, with a space alone

QUOTE = regex.compile('["«»“”„「」『』()]')
_AFTER_QUOTE = regex.compile(rf"(?<={QUOTE.pattern}\s*)")
_SPACES = regex.compile(" *")
_BLOCK_TAGS = regex.compile(r"br|hr|p|div|[uod]l|li|d[td]|t[rdh]|h[1-6]|title|option|blockquote")
# sentencex also cuts after an initial, as in "M. Dupont", after a list's number, and before a quotation's particle.
_GOES_ON = regex.compile(r"(?<=(?:^|[\s.])[\p{Lu}--I]\.\s*|^\s*\d{1,3}\.\s*)|(?<=[」』])(?=と|って)", regex.V1)


def _starts(text: str, language: str) -> set[int]:
    starts = (sentence["start_index"] for sentence in sentencex.get_sentence_boundaries(language, text))
    return {start for start in starts if not _GOES_ON.match(text, start)}


def split_sentences(line: str, spans: Sequence[Span], language: str) -> list[str]:
    """Parts that add up to ``line``. None ends inside a span, and tags stay with the words that they mark."""
    unread = [span for span in spans if span.kind in ("tag", "symbol")]
    plain = blanked(blanked(line, unread), [s for s in spans if s.kind in ("address", "placeholder", "code")], "X")
    cuts = _starts(plain, language)
    # sentencex keeps a quotation whole, however many sentences it has.
    if QUOTE.search(plain):
        inner = _starts(QUOTE.sub(" ", plain), language)
        cuts.update(cut for cut in inner if not _AFTER_QUOTE.match(plain, cut) and not plain[cut : cut + 1].islower())
    for span in reversed(unread):
        following = _SPACES.match(line, span.stop).end()
        if span.opens and following in cuts:
            cuts.remove(following)
            cuts.add(span.start)
    cuts.update(span.start if span.opens else span.stop for span in unread if _BLOCK_TAGS.fullmatch(span.tag_name))
    longest = LONGEST_UNMARKED if language in NO_FULL_STOP else LONGEST
    for start, stop in pairwise(sorted({0, *cuts, len(line)})):
        while stop - start > longest:
            start = line.rfind(" ", start + 1, start + longest) + 1 or start + longest
            cuts.add(start)
    cuts.difference_update(place for span in spans for place in range(span.start + 1, span.stop))
    return [line[start:stop] for start, stop in pairwise(sorted({0, *cuts, len(line)}))]
