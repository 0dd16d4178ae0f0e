import io
import math
import re

import pytest
from lxml import etree
from PIL import Image

from nmt_curriculum.reports.charts import Line, bar_chart, heat_map, histogram, line_chart, stacked_areas
from nmt_curriculum.reports.page import Details, Facts, ImageGrid, Section, write_page
from nmt_curriculum.reports.spread import Spread
from nmt_curriculum.reports.table import Table

MARKUP = '"><b onerror="x">{{7*7}}$\\x$</b>'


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
    assert seen["charts"] == {"line": 5, "flat": 3, "areas": 2, "bars": 2, "map": 3, MARKUP: 2}


def marks(chart):
    """Each tooltip, with the horizontal extent of its shape."""
    shapes = etree.fromstring(chart.svg).xpath("//*[@class='mark']")
    across = {shape[0].text: list(map(float, re.findall(r"[ML] (\S+)", shape.get("d")))) for shape in shapes}
    return {tooltip: (min(values), max(values)) for tooltip, values in across.items()}


def test_a_bar_is_as_long_as_its_value_and_any_name_can_be_drawn():
    found = marks(bar_chart("", {"猫\x00": 1, "قط": 4}, ""))
    (zero, short), (_, long) = found["猫 : 1"], found["قط: 4"]
    assert (long - zero) / (short - zero) == pytest.approx(4, abs=0.01)


def test_a_cell_has_its_own_tooltip_and_a_chart_repeats():
    first, second = (heat_map("", [[math.nan, 1], [2, 3]], ["a", "b"], ["c", "d"], "", "") for _ in range(2))
    found = marks(first)
    assert found["b, c: 2"] < found["a, d: 1"] == found["b, d: 3"] and first == second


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
