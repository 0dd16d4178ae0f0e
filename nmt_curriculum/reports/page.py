"""One HTML file that needs no network and no script. Every string put into it stays text."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from jinja2 import Environment, PackageLoader, StrictUndefined

from data_prep.runtime.atomic import write_text
from nmt_curriculum.reports.charts import Chart
from nmt_curriculum.reports.table import Table


@dataclass(frozen=True)
class Facts:
    """A row of headline figures: each label with its formatted value."""

    values: dict[str, str]
    kind: ClassVar[str] = "facts"


@dataclass(frozen=True)
class ImageGrid:
    """``images`` are the bytes of PNG files, each with its caption."""

    title: str
    images: Sequence[tuple[bytes, str]]
    kind: ClassVar[str] = "images"

    @property
    def encoded(self) -> list[tuple[str, str]]:
        return [(base64.b64encode(png).decode("ascii"), caption) for png, caption in self.images]


@dataclass(frozen=True)
class Details:
    """A table that is folded away until the reader opens it."""

    title: str
    table: Table
    kind: ClassVar[str] = "details"


Block = str | Table | Chart | Facts | ImageGrid | Details


@dataclass(frozen=True)
class Section:
    """A string is a paragraph. Charts stand two abreast; the rest take the full width."""

    title: str
    blocks: Sequence[Block]


def render_page(title: str, lead: str, sections: Sequence[Section]) -> str:
    """``lead`` is the finding, in a sentence or two, under the title."""
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(title=title, lead=lead, sections=sections)


def write_page(path: Path, title: str, lead: str, sections: Sequence[Section]) -> None:
    """For a directory of our own. Among a user's files, give ``render_page``'s text to ``write_output``."""
    write_text(path, render_page(title, lead, sections))
