import itertools
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError
from nmt_curriculum.options import HardwareOptions
from nmt_curriculum.options.search import SearchOptions

BUFFER_LINES = 5000


@dataclass(frozen=True)
class Options:
    path: Annotated[Path, "the checkpoint"]
    input: Annotated[Path | None, "read this file, plain or compressed, not standard input"] = None
    encoding: Annotated[str, "of the input; the output is UTF-8"] = "utf-8"
    buffer_size: Annotated[int, f"lines to read before translating; unset, {BUFFER_LINES}, or 1 from a terminal"] = 0
    search: SearchOptions = field(default_factory=SearchOptions)
    hardware: HardwareOptions = field(default_factory=HardwareOptions)
    fairseq_flags: tuple[str, ...] = ()  # such as --user-dir, for a model of the fairseq backend


def run(options: Options) -> None:
    from data_prep.formats.lines import read_lines, stream_lines
    from nmt_curriculum.translation import Translator

    if options.search.nbest > 1:
        raise InputError("translate gives one line for each input line. For --nbest, use generate.")
    translator = Translator(options.path, options.hardware, options.fairseq_flags)
    if options.input:
        lines = read_lines(options.input, options.encoding)
    else:
        lines = stream_lines(sys.stdin.buffer, "standard input", options.encoding)
    size = max(0, options.buffer_size) or (1 if not options.input and sys.stdin.isatty() else BUFFER_LINES)
    while chunk := list(itertools.islice(lines, size)):
        print("\n".join(translator.translate(chunk, options.search)), flush=True)
