"""A matplotlib figure as SVG to put inside a page: its text stays text, and its marks have tooltips."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from lxml import etree
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.figure import Figure

SVG = "{http://www.w3.org/2000/svg}"
_FAINT = "#5b6675"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",  # the same chart gives the same bytes
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "ytick.left": False,
    "grid.color": "#e1e5ea",
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _FAINT),
}


def printable(text: str) -> str:
    """XML cannot hold control characters."""
    return re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)


class Drawing:
    def __init__(self, height: float) -> None:
        self.axes = Figure((5.6, height), layout="tight").subplots()
        self._tooltips: dict[str, tuple[str, ...]] = {}

    def mark(self, artist: Artist, *tooltips: str) -> None:
        """Give each of the artist's shapes its tooltip."""
        artist.set(gid=f"mark-{len(self._tooltips)}", clip_on=False, in_layout=False)
        self._tooltips[str(artist.get_gid())] = tooltips

    def svg(self) -> str:
        file = io.BytesIO()
        self.axes.figure.savefig(file, format="svg", transparent=True)  # type: ignore[union-attr]
        root = etree.fromstring(file.getvalue(), etree.XMLParser(remove_blank_text=True, remove_comments=True))
        etree.strip_elements(root, f"{SVG}metadata", f"{SVG}style")
        for group in root.iter(f"{SVG}g"):
            shapes = (shape for shape in group.iter(f"{SVG}path", f"{SVG}use") if "id" not in shape.attrib)
            # Ids would repeat from chart to chart.
            for tooltip, shape in zip(self._tooltips.get(group.attrib.pop("id", ""), ()), shapes, strict=False):
                shape.set("class", "mark")
                etree.SubElement(shape, f"{SVG}title").text = printable(tooltip)
        # A tenth of a point is as fine as a screen shows.
        for path in root.iter(f"{SVG}path"):
            path.set("d", " ".join(re.sub(r"(\.\d)\d+", r"\1", path.get("d", "")).split()))
        return etree.tostring(root, encoding="unicode")


@contextmanager
def drawing(height: float = 3.0) -> Iterator[Drawing]:
    """``height`` is in inches. A user's own matplotlib settings neither apply nor change."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the browser draws the text
        yield Drawing(height)
