"""The charts of the pages, drawn by matplotlib. Values that are not finite are left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.ticker import AutoLocator, MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from nmt_curriculum.reports.svg import Drawing, drawing, printable

MOST_DOTS, LONGEST_NAME, CHARACTERS_ACROSS = 40, 34, 72
# Okabe and Ito's colours, which colour-blind readers can tell apart, then darker ones.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#7b3294", "#8c510a", "#a6a600")
_ORDERED = LinearSegmentedColormap.from_list("", ["#174e8c", "#4298c4", "#9ed0c8", "#f6d678", "#e8853a", "#ac2c2c"])
_INTENSITY = LinearSegmentedColormap.from_list("", ["#e4eef7", "#78b0d8", "#0c3c78"])
_DIVERGING = LinearSegmentedColormap.from_list("", ["#be461e", "#f7f7f7", "#145fa5"])


@dataclass(frozen=True)
class Chart:
    """``legend`` gives each name's colour."""

    title: str
    svg: str
    legend: dict[str, str]
    note: str
    kind: ClassVar[str] = "chart"


@dataclass(frozen=True)
class Line:
    """``band`` is a half-width around ``y``, such as a standard deviation. ``dots`` draws points alone."""

    name: str
    x: ArrayLike
    y: ArrayLike
    band: ArrayLike | None = None
    dots: bool = False
    colour: str | None = None


def ordered_colours(count: int) -> list[str]:
    """From blue to red, for things with an order, such as bins."""
    return [to_hex(colour) for colour in _ORDERED(np.linspace(0, 1, count))]


def _short(names: Sequence[str]) -> list[str]:
    return [printable(name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…") for name in names]


def _height(rows: Sequence[str]) -> float:
    return 0.6 + float(np.clip(2.4, 0.17 * len(rows), 0.45 * len(rows)))


def _finished(chart: Drawing, x_label: str, y_label: str, rows: Sequence[str] = (), percent: bool = False) -> str:
    """The vertical axis has the names of ``rows``, or else numbers and a grid."""
    axes = chart.axes
    axes.set(xlabel=printable(x_label), ylabel=printable(y_label))
    if isinstance(axes.xaxis.get_major_locator(), AutoLocator):  # numbers, not names
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=3))
        axes.xaxis.set_major_formatter("{x:,.10g}")
    if len(rows):
        axes.set_yticks(range(len(rows)), _short(rows))
        axes.set_ylim(len(rows) - 0.5, -0.5)
    else:
        axes.grid(axis="y")
        axes.margins(x=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1) if percent else "{x:,.10g}")
    return chart.svg()


def line_chart(title: str, lines: Sequence[Line], x_label: str, y_label: str, note: str = "") -> Chart:
    legend = {}
    with drawing() as chart:
        for index, line in enumerate(lines):
            colour = legend[line.name] = line.colour or PALETTE[index % len(PALETTE)]
            x, y, band = np.broadcast_arrays(*(np.asarray(values, float) for values in (line.x, line.y, line.band)))
            known = np.isfinite(x) & np.isfinite(y)
            x, y, band = x[known], y[known], np.nan_to_num(band[known], posinf=0)
            if band.any():
                chart.mark(chart.axes.fill_between(x, y - band, y + band, color=colour, alpha=0.16, lw=0), line.name)
            if not line.dots and len(x) > 1:
                chart.mark(chart.axes.plot(x, y, color=colour)[0], line.name)
            if line.dots or len(x) <= MOST_DOTS:
                tooltips = (f"{line.name}: {up:.4g} at {across:,.10g}" for across, up in zip(x, y, strict=True))
                chart.mark(chart.axes.plot(x, y, "o", color=colour, markersize=3)[0], *tooltips)
        return Chart(title, _finished(chart, x_label, y_label), legend if len(legend) > 1 else {}, note)


def stacked_areas(
    title: str, edges: ArrayLike, shares: Mapping[str, ArrayLike], x_label: str, y_label: str, note: str = ""
) -> Chart:
    """Layers that sum to 1, the first at the bottom. Share ``i`` holds from ``edges[i]`` to ``edges[i + 1]``."""
    legend, steps = dict(zip(shares, ordered_colours(len(shares)), strict=True)), np.asarray(edges, float)
    layers = np.nan_to_num(np.array(list(shares.values()), float))
    with drawing() as chart:
        for name, layer, top in zip(shares, layers, layers.cumsum(axis=0), strict=True):
            area = chart.axes.stairs(top, steps, baseline=top - layer, fill=True, color=legend[name])
            chart.mark(area, f"{name}: {np.average(layer, weights=np.diff(steps)):.1%} overall")
        chart.axes.set_ylim(0, 1)
        return Chart(title, _finished(chart, x_label, y_label, percent=True), legend, note)


def bar_chart(
    title: str,
    values: Mapping[str, float],
    label: str,
    errors: Mapping[str, float | None] | None = None,
    note: str = "",
) -> Chart:
    """Horizontal bars from zero, with whiskers of half-width ``errors``."""
    with drawing(_height(list(values))) as chart:
        for row, (name, value) in enumerate(values.items()):
            if np.isfinite(value):
                whisker = (errors or {}).get(name) or None
                bar = chart.axes.barh(row, value, 0.7, xerr=whisker, color=PALETTE[int(value < 0)])[0]
                chart.mark(bar, f"{name}: {value:,.6g}" + (f" ± {whisker:.2g}" if whisker else ""))
        return Chart(title, _finished(chart, label, "", list(values)), {}, note)


def heat_map(
    title: str,
    values: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str],
    x_label: str,
    y_label: str,
    note: str = "",
    centre: float | None = None,
    number_format: str = ".3g",
    limits: tuple[float, float] | None = None,
) -> Chart:
    """``values`` has the shape (rows, columns).

    With ``centre``, values above it are blue and those below it red. Maps with equal ``limits`` share a colour scale.
    """
    cells = np.asarray(values, dtype=float)
    places, finite = np.argwhere(np.isfinite(cells)), cells[np.isfinite(cells)]
    low, high = limits or ((finite.min(), finite.max()) if finite.size else (0.0, 1.0))
    if centre is not None:
        reach = max(high - centre, centre - low) or 1.0
        low, high = centre - reach, centre + reach
    colours, fractions = _INTENSITY if centre is None else _DIVERGING, (finite - low) / (high - low or 1)
    texts = [format(value, number_format) for value in finite]
    with drawing(_height(rows)) as chart:
        corners = places[:, None, ::-1] + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
        squares = PolyCollection(list(corners), color=colours(fractions), linewidths=0.3)
        tooltips = (f"{rows[y]}, {columns[x]}: {text}" for (y, x), text in zip(places, texts, strict=True))
        chart.mark(chart.axes.add_collection(squares), *tooltips)
        if len(columns) <= 10:
            dark = fractions > 0.65 if centre is None else abs(fractions - 0.5) > 0.35
            for (y, x), text, ink in zip(places, texts, np.where(dark, "#fff", "#111"), strict=True):
                chart.axes.text(x, y, text, color=ink, ha="center", va="center", in_layout=False, size=8)
        names, room = _short(columns), CHARACTERS_ACROSS - max(map(len, _short(rows)))
        step = -(-len(names) * (max(map(len, names)) + 1) // room)
        chart.axes.set_xticks(range(0, len(names), step), names[::step])
        chart.axes.set_xlim(-0.5, len(columns) - 0.5)
        legend = {format(low + part * (high - low), number_format): to_hex(colours(part)) for part in (0.0, 0.5, 1.0)}
        return Chart(title, _finished(chart, x_label, y_label, rows), legend, note)


def histogram(
    title: str, samples: Mapping[str, ArrayLike], x_label: str, note: str = "", ordered: bool = False
) -> Chart:
    """Each sample's distribution, over shared buckets. ``ordered`` colours them as ``stacked_areas`` does."""
    arrays = {name: np.ma.masked_invalid(np.asarray(values, float)).compressed() for name, values in samples.items()}
    pooled = np.concatenate(list(arrays.values()))
    edges = np.histogram_bin_edges(pooled, 40)
    if pooled.size and (pooled % 1 == 0).all():  # whole numbers need buckets of whole width, or they look like a comb
        width = np.ceil((np.ptp(pooled) + 1) / 40)
        edges = np.arange(pooled.min() - 0.5, pooled.max() + width, width)
    colours = ordered_colours(len(arrays)) if ordered else PALETTE
    legend = {name: colours[index % len(colours)] for index, name in enumerate(arrays)}
    with drawing() as chart:
        for name, values in arrays.items():
            shares, colour = np.histogram(values, edges)[0] / max(1, len(values)), legend[name]
            chart.mark(chart.axes.stairs(shares, edges, fill=True, fc=f"{colour}40", ec=colour, lw=1.2), name)
        return Chart(title, _finished(chart, x_label, "share", percent=True), legend if len(legend) > 1 else {}, note)
