import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from data_prep.errors import InputError
from data_prep.runtime.checks import Checked, Positive, PositiveAmount, flag_of

FLAGS_OF = {
    "ctranslate2": ("quantization",),
    "opustrainer": ("pairs", "epochs", "stages"),
    "text": ("keep", "max_score", "min_score", "rejects"),
}
Quantization = Literal[
    "float32", "float16", "bfloat16", "int16", "int8", "int8_float32", "int8_float16", "int8_bfloat16"
]


@dataclass(frozen=True)
class Options(Checked):
    source: Annotated[
        Path,
        "a run (for a model, also a checkpoint); for text, prepared data or a run that back-translated",
        "RUN|DATA",
    ]
    to: Annotated[
        Literal["ctranslate2", "transformers", "fairseq", "opustrainer", "text"],
        "the model for one of three libraries, the schedule, or the cleanest pairs",
    ]
    out: Annotated[Path, "where to write; for text, a prefix, or a .tsv, .csv, .jsonl, .tmx or .xlsx file"]
    quantization: Annotated[Quantization | None, "ctranslate2: the weights' type (default: float32)"] = None
    keep: Annotated[float | None, "text: the cleanest fraction to keep (default: all)"] = None
    max_score: Annotated[float | None, "text: keep the pairs that score at most this, such as 0.5"] = None
    min_score: Annotated[float | None, "text: the same for outside scores in which higher is cleaner"] = None
    rejects: Annotated[Path | None, "text: also write all other pairs here, each with its reason"] = None
    pairs: Annotated[Positive | None, "opustrainer: your budget in training pairs (default: the run's)"] = None
    epochs: Annotated[PositiveAmount | None, "opustrainer: your budget in multiples of the corpus's size"] = None
    stages: Annotated[Positive | None, "opustrainer: the most stages to write (default: 8)"] = None
    data: Annotated[Path | None, "opustrainer, text: the run's data, if it has moved"] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for target, flags in FLAGS_OF.items():
            for flag in flags:
                if target != self.to and getattr(self, flag) is not None:
                    raise InputError(f"{flag_of(flag)} goes with --to {target}, not with --to {self.to}.")
        if self.epochs is not None and self.pairs is not None:
            raise InputError("--epochs does not go with --pairs.")


def _to_ctranslate2(options: Options) -> str:
    from nmt_curriculum.exchange.ctranslate2 import export_to_ctranslate2

    export_to_ctranslate2(options.source, options.out, options.quantization or "float32")
    return f"Wrote {options.out}. Its README.md shows how to use it."


def _to_transformers(options: Options) -> str:
    from nmt_curriculum.exchange.transformers import export_to_transformers

    export_to_transformers(options.source, options.out)
    return f"Wrote {options.out}. Its README.md shows how to use it."


def _to_fairseq(options: Options) -> str:
    from nmt_curriculum.exchange.fairseq import export_to_fairseq

    export_to_fairseq(options.source, options.out)
    return f"Wrote {options.out}"


def _to_opustrainer(options: Options) -> str:
    from nmt_curriculum.exchange.opustrainer import export_to_opustrainer
    from nmt_curriculum.runs.history import History

    history = History(options.source)
    corpus = history.open_corpus(options.data)
    pairs = round(options.epochs * len(corpus.order)) if options.epochs else options.pairs
    export = export_to_opustrainer(history, corpus, options.out, pairs, options.stages)
    command = f"opustrainer-train -c {shlex.quote(str(export.config))} marian ..."
    return f"{export.table(history.names)}\n\nRun it with: {command}"


def _synthetic_text(options: Options) -> str:
    from nmt_curriculum.backtranslation.stored import export_synthetic
    from nmt_curriculum.runs.history import History

    history = History(options.source)
    paths = export_synthetic(history, history.open_corpus(options.data), options.out)
    return f"Wrote the synthetic pairs to {' and '.join(map(str, paths))}"


def _to_text(options: Options) -> str:
    from data_prep.cleaning.cut import Cut
    from data_prep.cleaning.export import export_text
    from nmt_curriculum.runs import rundir

    cut = Cut(options.keep, options.max_score, options.min_score)
    if (options.source / rundir.LAST).exists():
        if cut != Cut() or options.rejects:
            raise InputError(f"{options.source} is a run. To cut a corpus by its scores, give its prepared data.")
        return _synthetic_text(options)
    return str(export_text(options.source, options.out, cut, options.rejects))


EXPORTS = {
    "ctranslate2": _to_ctranslate2,
    "transformers": _to_transformers,
    "fairseq": _to_fairseq,
    "opustrainer": _to_opustrainer,
    "text": _to_text,
}


def run(options: Options) -> None:
    print(EXPORTS[options.to](options))
