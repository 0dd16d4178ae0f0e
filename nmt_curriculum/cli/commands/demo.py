from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal


@dataclass(frozen=True)
class Options:
    out: Annotated[Path, "directory for the text, the data and the runs"] = Path("demo-out")
    corpus: Annotated[Literal["generated", "multi30k"], "multi30k is real text, downloaded once"] = "generated"
    mirror: Annotated[str | None, "fetch Multi30k's files from this URL, not from its publisher"] = None
    max_update: Annotated[int | None, "updates of each run; unset, 400, or 3,000 for multi30k"] = None


def run(options: Options) -> None:
    from nmt_curriculum.cli.demo_run import demo

    for part in demo(options.out, options.corpus, options.max_update, options.mirror):
        print(part, end="\n\n", flush=True)
