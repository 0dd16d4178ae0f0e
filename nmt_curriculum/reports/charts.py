"""Charts as plain shapes, which the page's template writes as inline SVG. Values that are not finite are left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nmt_curriculum.reports.axes import LONGEST_NAME, Axis, short_number

WIDTH, HEIGHT = 540, 290
LEFT, RIGHT, TOP, BOTTOM = 62, WIDTH - 16, 10, HEIGHT - 44
CHARACTER_WIDTH = 6.5
MOST_DOTS = 40
# Okabe and Ito's colours, which colour-blind readers can tell apart, then darker ones.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#7b3294", "#8c510a", "#a6a600")
_ORDERED = ((23, 78, 140), (66, 152, 196), (158, 208, 200), (246, 214, 120), (232, 133, 58), (172, 44, 44))
_INTENSITY = ((228, 238, 247), (120, 176, 216), (12, 60, 120))
_DIVERGING = ((190, 70, 30), (247, 247, 247), (20, 95, 165))


@dataclass(frozen=True)
class Shape:
    tag: str
    attributes: dict[str, Any]
    hover: str = ""
    text: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    x_label: str
    y_label: str
    shapes: list[Shape]
    legend: dict[str, str] = field(default_factory=dict)
    note: str = ""
    grid: bool = True
    kind: ClassVar[str] = "chart"

    @property
    def size(self) -> tuple[float, float]:
        return WIDTH, max(self.y.start, self.y.stop) + HEIGHT - BOTTOM


@dataclass(frozen=True)
class Line:
    """``band`` is a half-width around ``y``, such as a standard deviation. ``dots`` draws points alone."""

    name: str
    x: ArrayLike
    y: ArrayLike
    band: ArrayLike | None = None
    dots: bool = False
    colour: str | None = None


def _blend(stops: Sequence[tuple[int, int, int]], fraction: float) -> str:
    channels = (np.interp(fraction, np.linspace(0, 1, len(stops)), channel) for channel in zip(*stops, strict=True))
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)


def ordered_colours(count: int) -> list[str]:
    """From blue to red, for things with an order, such as bins."""
    return [_blend(_ORDERED, fraction) for fraction in np.linspace(0, 1, count)]


def _points(x: NDArray[np.float64], y: NDArray[np.float64]) -> str:
    return " ".join(f"{across:g},{down:g}" for across, down in zip(x, y, strict=True))


def _between(x: NDArray[np.float64], lower: NDArray[np.float64], upper: NDArray[np.float64]) -> str:
    return f"{_points(x, upper)} {_points(x[::-1], lower[::-1])}"


def _box(x: NDArray[np.float64], y: NDArray[np.float64], colour: str, hover: str) -> Shape:
    place = {"x": x.min(), "y": y.min(), "width": f"{np.ptp(x):.1f}", "height": f"{np.ptp(y):.1f}"}
    return Shape("rect", {**place, "fill": colour}, hover)


def _room_for(names: Sequence[str]) -> float:
    return 32 + CHARACTER_WIDTH * min(LONGEST_NAME, max(map(len, names)))


def _rows(names: Sequence[str]) -> Axis:
    height = float(np.clip(BOTTOM - TOP, 15 * len(names), 44 * len(names)))
    return Axis.of_names(names, TOP, TOP + height, most=len(names))


def line_chart(title: str, lines: Sequence[Line], x_label: str, y_label: str, note: str = "") -> Chart:
    tables = []
    for line in lines:
        columns = (np.asarray(values, dtype=float) for values in (line.x, line.y, line.band))
        table = np.array(np.broadcast_arrays(*columns))  # (3, points)
        table[2] = np.nan_to_num(table[2])
        tables.append(table[:, np.isfinite(table).all(axis=0)])
    xs, ys, bands = np.concatenate([np.empty((3, 0)), *tables], axis=1)
    x, y = Axis.covering(xs, LEFT, RIGHT), Axis.covering([ys - bands, ys + bands], BOTTOM, TOP, pad=0.04)
    shapes: list[Shape] = []
    legend = {}
    for index, (line, (xs, ys, bands)) in enumerate(zip(lines, tables, strict=True)):
        colour = legend[line.name] = line.colour or PALETTE[index % len(PALETTE)]
        if bands.any():
            outline = _between(x(xs), y(ys - bands), y(ys + bands))
            shapes.insert(0, Shape("polygon", {"points": outline, "fill": colour, "opacity": 0.16}, line.name))
        if not line.dots:
            shapes.append(Shape("polyline", {"points": _points(x(xs), y(ys)), "stroke": colour}, line.name))
        if line.dots or len(xs) <= MOST_DOTS:
            for across, up in zip(xs, ys, strict=True):
                dot = {"cx": x(across), "cy": y(up), "r": 2.5, "fill": colour}
                shapes.append(Shape("circle", dot, f"{line.name}: {up:.4g} at {short_number(across)}"))
    return Chart(title, x, y, x_label, y_label, shapes, legend if len(legend) > 1 else {}, note)


def stacked_areas(
    title: str, edges: ArrayLike, shares: Mapping[str, ArrayLike], x_label: str, y_label: str, note: str = ""
) -> Chart:
    """Layers that sum to 1, the first at the bottom. Share ``i`` holds from ``edges[i]`` to ``edges[i + 1]``."""
    x, y = Axis.covering(edges, LEFT, RIGHT), Axis.covering([0, 1], BOTTOM, TOP, percent=True)
    steps = np.repeat(x(edges), 2)[1:-1]
    legend = dict(zip(shares, ordered_colours(len(shares)), strict=True))
    shapes, floor = [], np.zeros(len(steps))
    for name, values in shares.items():
        layer = np.asarray(values, dtype=float)
        ceiling = floor + np.repeat(layer, 2)
        hover = f"{name}: {np.average(layer, weights=np.diff(np.asarray(edges))):.1%} overall"
        shapes.append(Shape("polygon", {"points": _between(steps, y(floor), y(ceiling)), "fill": legend[name]}, hover))
        floor = ceiling
    return Chart(title, x, y, x_label, y_label, shapes, legend, note)


def bar_chart(
    title: str,
    values: Mapping[str, float],
    label: str,
    errors: Mapping[str, float | None] | None = None,
    note: str = "",
) -> Chart:
    """Horizontal bars from zero, with whiskers of half-width ``errors``."""
    names = list(values)
    whiskers = [(errors or {}).get(name) or 0.0 for name in names]
    ends = [values[name] + side * whisker for name, whisker in zip(names, whiskers, strict=True) for side in (-1, 1)]
    x = Axis.covering([0, *ends], _room_for(names), RIGHT, pad=0.04)
    y = _rows(names)
    shapes = []
    for row, ((name, value), whisker) in enumerate(zip(values.items(), whiskers, strict=True)):
        if np.isfinite(value):
            hover = f"{name}: {value:.4g}" + (f" ± {whisker:.2g}" if whisker else "")
            shapes.append(_box(x([0, value]), y([row - 0.35, row + 0.35]), PALETTE[int(value < 0)], hover))
            if whisker:
                span = _points(x([value - whisker, value + whisker]), y([row, row]))
                shapes.append(Shape("polyline", {"points": span, "stroke": "currentColor"}, hover))
    return Chart(title, x, y, label, "", shapes, note=note, grid=False)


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
    finite = cells[np.isfinite(cells)]
    low, high = limits or ((finite.min(), finite.max()) if finite.size else (0.0, 1.0))
    if centre is not None:
        reach = max(high - centre, centre - low) or 1.0
        low, high = centre - reach, centre + reach
    stops = _INTENSITY if centre is None else _DIVERGING
    left = _room_for(rows)
    x = Axis.of_names(columns, left, RIGHT, most=max(1, int((RIGHT - left) / (_room_for(columns) - 24))))
    y = _rows(rows)
    shapes = []
    for row, column in np.argwhere(np.isfinite(cells)):
        fraction, text = (cells[row, column] - low) / (high - low or 1), format(cells[row, column], number_format)
        hover = f"{rows[row]}, {columns[column]}: {text}"
        shapes.append(_box(x([column - 0.5, column + 0.5]), y([row - 0.5, row + 0.5]), _blend(stops, fraction), hover))
        if len(columns) <= 10:
            dark = fraction > 0.65 if centre is None else abs(fraction - 0.5) > 0.35
            place = {"x": x(column), "y": y(row), "class": "cell", "fill": "#fff" if dark else "#111"}
            shapes.append(Shape("text", place, text=text))
    legend = {format(low + part * (high - low), number_format): _blend(stops, part) for part in (0, 0.5, 1)}
    return Chart(title, x, y, x_label, y_label, shapes, legend, note, grid=False)


def histogram(
    title: str, samples: Mapping[str, ArrayLike], x_label: str, note: str = "", ordered: bool = False
) -> Chart:
    """Each sample's distribution, over shared buckets. ``ordered`` colours them as ``stacked_areas`` does."""
    arrays = {name: np.asarray(values, dtype=float) for name, values in samples.items()}
    arrays = {name: values[np.isfinite(values)] for name, values in arrays.items()}
    pooled = np.concatenate(list(arrays.values()))
    edges = np.histogram_bin_edges(pooled, 40)
    if pooled.size and (pooled % 1 == 0).all():  # whole numbers need buckets of whole width, or they look like a comb
        width = np.ceil((np.ptp(pooled) + 1) / 40)
        edges = np.arange(pooled.min() - 0.5, pooled.max() + width, width)
    shares = {name: np.histogram(values, edges)[0] / max(1, len(values)) for name, values in arrays.items()}
    x = Axis.covering(edges, LEFT, RIGHT)
    y = Axis.covering([0, *map(np.max, shares.values())], BOTTOM, TOP, pad=0.04, percent=True)
    colours = ordered_colours(len(shares)) if ordered else PALETTE
    legend = {name: colours[index % len(colours)] for index, name in enumerate(shares)}
    shapes = []
    for name, heights in shares.items():
        outline = _points(np.repeat(x(edges), 2), y([0, *np.repeat(heights, 2), 0]))
        style = {"fill": legend[name], "fill-opacity": 0.25, "stroke": legend[name], "stroke-width": 1.5}
        shapes.append(Shape("polygon", {"points": outline, **style}, name))
    return Chart(title, x, y, x_label, "share", shapes, legend if len(legend) > 1 else {}, note)
