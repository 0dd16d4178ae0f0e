"""``nmt-curriculum images predict``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated


@dataclass(frozen=True)
class Options:
    run: Annotated[Path, "the --save-dir of `images train`", "RUN"]
    pictures: Annotated[Path, "a folder at any depth, a tar, a zip or one image", "PICTURES"]
    out: Annotated[Path | None, "CSV file for the predictions (default: standard output)"] = None
    cpu: Annotated[bool, "use the CPU even if there is a GPU"] = False


def run(options: Options) -> None:
    from data_prep.runtime.outputs import check_outputs, write_output
    from nmt_curriculum.images.reports.sheets import csv_text, file_cell, text_cell
    from nmt_curriculum.images.use.predicting import predict

    check_outputs(*filter(None, [options.out]))
    predictions = predict(options.run, options.pictures, options.cpu)
    rows = ([file_cell(one.file), text_cell(one.label), round(one.confidence, 4)] for one in predictions)
    text = csv_text(["file", "label", "confidence"], rows, marked=bool(options.out))
    if options.out:
        write_output(options.out, text)
    else:
        print(text, end="")
