"""``nmt-curriculum images export``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated


@dataclass(frozen=True)
class Options:
    run: Annotated[Path, "the --save-dir of `images train`", "RUN"]
    out: Annotated[Path, "a new folder, for the weights, the classes and the preprocessing"]


def run(options: Options) -> None:
    from nmt_curriculum.images.use.exporting import export_classifier

    print(f"Load it with:\n\n{export_classifier(options.run, options.out)}", end="")
