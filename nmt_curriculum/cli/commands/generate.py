from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from nmt_curriculum.options.decoding import DECODING, DecodingOptions


@dataclass(frozen=True, kw_only=True)
class Options(DecodingOptions):
    data: Annotated[Path, "a directory made by prepare or bin", "DATA"]
    gen_subset: Annotated[str, "the split to translate"] = "test"
    scoring: Annotated[Literal["sacrebleu"], "always sacreBLEU, on detokenised text"] = "sacrebleu"
    sacrebleu: Annotated[bool, "the same as --scoring sacrebleu"] = False
    results_path: Annotated[Path | None, "write generate-SUBSET.txt into this directory"] = None
    quiet: Annotated[bool, "give only the last line"] = False


def run(options: Options) -> None:
    flags = DECODING.screen(options.fairseq_flags)

    from data_prep.runtime.outputs import check_outputs, write_output
    from nmt_curriculum.generation import generate
    from nmt_curriculum.translation import Translator

    out = options.results_path and options.results_path / f"generate-{options.gen_subset}.txt"
    if out:
        check_outputs(out)
    translator = Translator(options.path, options.hardware, flags, post_process=options.remove_bpe)
    translator.check_languages(options.source_lang, options.target_lang)
    lines = list(generate(options.data, translator, options.gen_subset, options.search))
    text = "".join(f"{line}\n" for line in (lines[-1:] if options.quiet else lines))
    if out:
        write_output(out, text)
    print(f"{lines[-1]}\n" if out else text, end="")
