from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from nmt_curriculum.options import HardwareOptions
from nmt_curriculum.options.search import SearchOptions


@dataclass(frozen=True)
class Options:
    data: Annotated[Path, "a directory made by prepare or bin", "DATA"]
    path: Annotated[Path, "the checkpoint"]
    gen_subset: Annotated[str, "the split to translate"] = "test"
    remove_bpe: Annotated[
        str | None,
        "join subwords in H lines too: sentencepiece, or bare for subword-nmt",
        "--post-process",
        "?subword_nmt",
    ] = None
    scoring: Annotated[Literal["sacrebleu"], "always sacreBLEU, on detokenised text"] = "sacrebleu"
    sacrebleu: Annotated[bool, "the same as --scoring sacrebleu"] = False
    task: Annotated[Literal["translation"], "fairseq's task"] = "translation"
    results_path: Annotated[Path | None, "write generate-SUBSET.txt into this directory"] = None
    quiet: Annotated[bool, "give only the last line"] = False
    search: SearchOptions = field(default_factory=SearchOptions)
    hardware: HardwareOptions = field(default_factory=HardwareOptions)
    fairseq_flags: tuple[str, ...] = ()  # such as --user-dir, for a model of the fairseq backend


def run(options: Options) -> None:
    from data_prep.runtime.atomic import write_text
    from nmt_curriculum.generation import generate

    lines = list(
        generate(
            options.data,
            options.path,
            options.gen_subset,
            options.search,
            options.hardware,
            options.remove_bpe,
            options.fairseq_flags,
        )
    )
    text = "".join(f"{line}\n" for line in (lines[-1:] if options.quiet else lines))
    if options.results_path:
        write_text(options.results_path / f"generate-{options.gen_subset}.txt", text)
    print(f"{lines[-1]}\n" if options.results_path else text, end="")
