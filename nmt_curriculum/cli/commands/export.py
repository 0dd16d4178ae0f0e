import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from data_prep.errors import InputError

FLAGS_OF = {"opustrainer": ("pairs", "epochs", "stages", "data"), "text": ("keep",)}


@dataclass(frozen=True)
class Options:
    source: Annotated[Path, "a run (for fairseq, also a checkpoint); for text, prepared data", "RUN|DATA"]
    to: Annotated[Literal["fairseq", "opustrainer", "text"], "the model, the schedule, or the cleanest pairs"]
    out: Annotated[Path, "where to write; for text, a prefix or a .tsv file, with .gz to compress"]
    keep: Annotated[float | None, "text: the cleanest fraction to keep (default: all)"] = None
    pairs: Annotated[int | None, "opustrainer: your budget in training pairs (default: the run's)"] = None
    epochs: Annotated[float | None, "opustrainer: your budget in multiples of the corpus's size"] = None
    stages: Annotated[int | None, "opustrainer: the most stages to write (default: 8)"] = None
    data: Annotated[Path | None, "opustrainer: the run's data, if it has moved"] = None

    def __post_init__(self) -> None:
        for target, flags in FLAGS_OF.items():
            for flag in flags:
                if target != self.to and getattr(self, flag) is not None:
                    raise InputError(f"--{flag} goes with --to {target}, not with --to {self.to}.")
        if self.epochs is not None and (self.pairs is not None or not 0 < self.epochs < float("inf")):
            raise InputError("--epochs must be above 0, and does not go with --pairs.")


def _to_opustrainer(options: Options) -> None:
    from nmt_curriculum.exchange.opustrainer import export_to_opustrainer
    from nmt_curriculum.runs.history import History

    history = History(options.source)
    corpus = history.open_corpus(options.data)
    pairs = round(options.epochs * len(corpus.order)) if options.epochs else options.pairs
    export = export_to_opustrainer(history, corpus, options.out, pairs, options.stages)
    print(export.table(history.names))
    print(f"\nRun it with: opustrainer-train -c {shlex.quote(str(export.config))} marian ...")


def run(options: Options) -> None:
    if options.to == "opustrainer":
        _to_opustrainer(options)
    elif options.to == "text":
        from data_prep.pipeline.export_text import export_text

        count, paths = export_text(options.source, options.out, 1.0 if options.keep is None else options.keep)
        print(f"Wrote {count:,} pairs to {' and '.join(map(str, paths))}")
    else:
        from nmt_curriculum.exchange.fairseq import export_to_fairseq

        export_to_fairseq(options.source, options.out)
        print(f"Wrote {options.out}")
