import io
import math

import pytest
from PIL import Image

from nmt_curriculum.reports.axes import Axis
from nmt_curriculum.reports.charts import Line, bar_chart, heat_map, histogram, line_chart, stacked_areas
from nmt_curriculum.reports.page import Details, Facts, ImageGrid, Section, write_page
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table

MARKUP = '"><b onerror="x">{{7*7}}</b>'


def test_every_block_is_drawn_and_text_stays_text(tmp_path, in_browser):
    png = io.BytesIO()
    Image.new("RGB", (5, 5)).save(png, "PNG")
    table = Table([MARKUP], [[MARKUP]])
    charts = [
        line_chart("line", [Line(MARKUP, [1, 2, 3], [1, math.nan, 2], 0.1), Line("one", [2], [1])], MARKUP, MARKUP),
        line_chart("flat", [Line("a", [0, 1e7], [-0.00012, -0.00012])], "x", "y", note=MARKUP),
        stacked_areas("areas", [0, 1, 3], {MARKUP: [1, 0.5], "b": [0, 0.5]}, "x", "y"),
        bar_chart("bars", {MARKUP: 2, "long " * 30: -1, "none": math.nan}, "x", {MARKUP: 0.5}),
        heat_map("map", [[1, math.nan], [-2, 0]], [MARKUP, "b"], [MARKUP, "d"], "x", "y", centre=0),
        histogram(MARKUP, {MARKUP: [1, 2, 2], "empty": []}, "x"),
    ]
    blocks = [MARKUP, table, Details(MARKUP, table), Facts({MARKUP: MARKUP}), ImageGrid("", [(png.getvalue(), MARKUP)])]
    write_page(tmp_path / "page.html", MARKUP, MARKUP, [Section(MARKUP, [*blocks, *charts])])
    seen = in_browser(tmp_path / "page.html")
    assert (seen["lead"], seen["cells"], seen["image_widths"]) == (MARKUP, [MARKUP] * 2, [5])
    assert seen["charts"] == {"line": 5, "flat": 3, "areas": 2, "bars": 3, "map": 3, MARKUP: 2}


def test_a_bar_is_as_long_as_its_value():
    short, long = (float(shape.attributes["width"]) for shape in bar_chart("", {"a": 1, "b": 4}, "").shapes)
    assert long / short == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0, 3000], "0 500 1,000 1,500 2,000 2,500 3,000"),
        ([0.07, 0.31], "0.1 0.15 0.2 0.25 0.3"),
        ([0, 7e4], "0 20k 40k 60k"),
    ],
)
def test_ticks_are_round(values, labels):
    assert [label for _, label in Axis.covering(values, 0, 1).ticks] == labels.split()


def test_a_terminal_table_aligns_numbers_to_the_right():
    table = Table(
        ["name", "gain"], [["uniform", None], ["dqn", f"{Spread.of([1, 2, 3]):+.1f}"], ["one", f"{Spread.of([4]):.1f}"]]
    )
    assert str(table).splitlines() == [
        "name           gain",
        "-------  ----------",
        "uniform           –",
        "dqn      +2.0 ± 1.0",
        "one             4.0",
    ]
