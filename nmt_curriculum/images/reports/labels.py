"""The likely wrong labels: their section of the page of ``images score``, and their table."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nmt_curriculum.images.measures.labels import SPLITS, LabelCheck
from nmt_curriculum.images.reports.sheets import csv_text, file_cell, text_cell
from nmt_curriculum.images.task import Task
from nmt_curriculum.reports.page import Block, Facts, ImageGrid, Section
from nmt_curriculum.reports.table import Table

MOST_SHOWN, MOST_CONFUSIONS, THUMBNAIL = 200, 10, 84


def thumbnail(pixels: NDArray[np.uint8]) -> bytes:
    image, png = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.save(png, "PNG")
    return png.getvalue()


def finding(check: LabelCheck) -> str:
    if not check.informed:
        return "The classifiers did no better than chance, so no label could be checked. Try --pretrained."
    return (
        f"About {check.share('train'):.1%} of the training labels are wrong. Of all {len(check.images):,} labels, "
        f"{len(check.suspects):,} are more likely wrong than right."
    )


def suspects_table(task: Task, check: LabelCheck) -> str:
    """``wrong`` is the probability that the label is wrong; ``confidence``, that the suggested one is right."""
    classes, wrong, suggested = list(map(text_cell, task.images.classes)), check.wrong, check.suggested
    rows = (
        [
            file_cell(task.images.files[check.images.rows[image]]),
            str(check.splits[image]),
            classes[check.images.labels[image]],
            classes[suggested[image]],
            round(float(wrong[image]), 4),
            round(float(check.posterior[image, suggested[image]]), 4),
        ]
        for image in check.suspects
    )
    return csv_text(["file", "split", "given", "suggested", "wrong", "confidence"], rows, marked=True)


def _confusions(check: LabelCheck, classes: list[str]) -> Table:
    counts, sizes = check.confusions, np.bincount(check.images.labels, minlength=len(classes))
    commonest = zip(*np.divmod(np.argsort(-counts, axis=None)[:MOST_CONFUSIONS], len(classes)), strict=True)
    rows = [
        [classes[given], classes[true], f"{counts[given, true]:,.0f}", f"{counts[given, true] / sizes[given]:.1%}"]
        for given, true in commonest
        if counts[given, true] >= 0.5
    ]
    return Table(["labelled", "but likely", "images", "share of the label"], rows)


def suspects_section(task: Task, check: LabelCheck) -> Section:
    classes, pixels, suggested, suspects = task.images.classes, task.images.pixels(), check.suggested, check.suspects

    def picture(image: int) -> tuple[bytes, str]:
        row, true = check.images.rows[image], suggested[image]
        change = f"{classes[check.images.labels[image]]} → {classes[true]}, {check.posterior[image, true]:.0%}"
        return thumbnail(pixels[row]), f"{change} ({task.images.files[row].rpartition('/')[2]})"

    blocks: list[Block] = [
        Facts({f"wrong in {name}": f"{check.share(name):.1%}" for name in SPLITS}),
        "Each image was predicted by classifiers that never saw its label. These are estimates: a mistake that the "
        "classifiers share with the labels goes unseen, and an unusual picture can be listed with a right label.",
    ]
    if (confusions := _confusions(check, classes)).rows:
        blocks += ["The classes most often confused:", confusions]
    if len(suspects):
        title = (
            f"The surest {min(MOST_SHOWN, len(suspects)):,}: given label → suggested label, and the confidence in it"
        )
        blocks.append(ImageGrid(title, [picture(image) for image in suspects[:MOST_SHOWN]]))
    return Section("Likely wrong labels", blocks)
