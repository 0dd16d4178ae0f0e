import itertools
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.checks import Count
from nmt_curriculum.options.decoding import DECODING, DecodingOptions
from nmt_curriculum.options.text import TextOptions

BUFFER_LINES = 5000


@dataclass(frozen=True, kw_only=True)
class Options(DecodingOptions):
    input: Annotated[Path | None, "read this file, plain or compressed, not standard input"] = None
    references: Annotated[Path | None, "a target for each line, for --prefix-size or --score-reference"] = None
    encoding: Annotated[str, "of the input; the output is UTF-8"] = "utf-8"
    buffer_size: Annotated[Count, f"most lines to translate at once; unset, {BUFFER_LINES}"] = 0
    text: TextOptions = field(default_factory=TextOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.search.nbest > 1:
            raise InputError("translate gives one line for each input line. For --nbest, use generate.")
        if bool(self.references) != bool(self.search.prefix_size or self.search.score_reference):
            raise InputError("--prefix-size and --score-reference need --references FILE, which has no other use.")


def _chunks(options: Options) -> Iterator[tuple[list[str], list[str] | None]]:
    """Lines to translate together, with their references. A pipe's lines come as soon as no more are waiting."""
    from data_prep.formats.lines import read_lines, waiting_lines

    size, named = options.buffer_size or BUFFER_LINES, options.input not in (None, Path("-"))
    if options.input and named:
        lines = read_lines(options.input, options.encoding)
        chunks = iter(lambda: list(itertools.islice(lines, size)), [])
    else:
        chunks = waiting_lines(sys.stdin.buffer, size, "standard input", options.encoding)
    if not options.references:
        yield from ((chunk, None) for chunk in chunks)
        return
    sources, references = list(itertools.chain(*chunks)), list(read_lines(options.references, options.encoding))
    if len(sources) != len(references):
        raise InputError(
            f"{options.input if named else 'Standard input'} has {len(sources):,} lines, but {options.references} "
            f"has {len(references):,}. Give files that match line for line."
        )
    if sources:
        yield sources, references


def run(options: Options) -> None:
    flags = DECODING.screen(options.fairseq_flags)

    from nmt_curriculum.translation import Translator

    # fairseq-interactive takes a data directory first, for its dictionaries.
    data = Path(flags[0]) if flags and not flags[0].startswith("-") else None
    translator = Translator(options.path, options.hardware, flags[bool(data) :], options.text, options.remove_bpe)
    translator.check_languages(options.source_lang, options.target_lang)
    if data:
        translator.open_corpus(data)
    for lines, references in _chunks(options):
        if references and options.search.score_reference:
            outputs = [str(score / math.log(2)) for score in translator.score(lines, references, options.search)]
        else:
            outputs = translator.translate(lines, options.search, references)
        print("\n".join(outputs), flush=True)
