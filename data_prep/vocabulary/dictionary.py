"""fairseq's dictionary: four implicit special symbols, then a ``symbol count`` line for each id."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.runtime.atomic import write_text

BOS, PAD, EOS, UNK = range(4)
SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
FILLER = "madeupword"
_OVERWRITE = " #fairseq:overwrite"


class Dictionary:
    def __init__(self, symbols: list[str], counts: list[int]) -> None:
        """Both lists start with the four special symbols."""
        self.symbols = symbols
        self.counts = counts

    @classmethod
    def from_symbols(cls, symbols: Iterable[str]) -> "Dictionary":
        """The special symbols are put in front, unless they are there already."""
        listed = list(symbols)
        if tuple(listed[:4]) != SPECIALS:
            listed = [*SPECIALS, *listed]
        return cls(listed, [1] * len(listed))

    @classmethod
    def from_counts(cls, counts: dict[str, int]) -> "Dictionary":
        """Ordered by falling count and padded to a multiple of 8, as fairseq-preprocess does."""
        symbols = [*SPECIALS, *sorted(counts.keys() - set(SPECIALS), key=lambda symbol: (-counts[symbol], symbol))]
        symbols += [f"{FILLER}{number:04d}" for number in range(-len(symbols) % 8)]
        return cls(symbols, [counts.get(symbol, 0) for symbol in symbols])

    @classmethod
    def load(cls, path: Path | str) -> "Dictionary":
        symbols, counts, seen = list(SPECIALS), [1] * 4, set(SPECIALS)
        for number, line in enumerate(read_lines(path), 1):
            if not (entry := line.rstrip()):
                continue
            symbol, space, count = entry.removesuffix(_OVERWRITE).rpartition(" ")
            if not space or not count.removeprefix("-").isdecimal():
                raise InputError(
                    f"{path}, line {number}: expected a symbol, a space and a count, as in fairseq's dict.LANG.txt, "
                    f"but found {line[:60]!r}."
                )
            if symbol in seen and not entry.endswith(_OVERWRITE):
                raise InputError(f"{path}, line {number}: {symbol!r} is repeated. End the line with{_OVERWRITE}.")
            seen.add(symbol)
            symbols.append(symbol)
            counts.append(int(count))
        if len(symbols) == len(SPECIALS):
            raise InputError(f"{path} has no symbols. Give the model's dict.LANG.txt.")
        return cls(symbols, counts)

    def save(self, path: Path | str) -> None:
        lines, seen = [], set(SPECIALS)
        for symbol, count in zip(self.symbols[4:], self.counts[4:], strict=True):
            lines.append(f"{symbol} {count}{_OVERWRITE if symbol in seen else ''}\n")
            seen.add(symbol)
        write_text(Path(path), "".join(lines))

    def ids(self, symbols: Sequence[str]) -> list[int]:
        """Text that merely spells a special symbol is unknown, so that it cannot end or pad a sentence."""
        known = {symbol: index for index, symbol in enumerate(self.symbols) if index > UNK}
        return [known.get(symbol, UNK) for symbol in symbols]

    @cached_property
    def fingerprint(self) -> str:
        """Equal only for the same symbols in the same order."""
        return hashlib.sha256("\n".join(self.symbols).encode()).hexdigest()[:16]

    def __len__(self) -> int:
        return len(self.symbols)
