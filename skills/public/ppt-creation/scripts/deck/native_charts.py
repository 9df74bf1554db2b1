"""Charts that PowerPoint can edit, each with its data in a workbook."""

from __future__ import annotations

import io
from typing import Any

import openpyxl
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE, XL_LABEL_POSITION, XL_LEGEND_POSITION, XL_TICK_LABEL_POSITION, XL_TICK_MARK
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.util import Pt

from .model import Box, Chart, Run
from .text import add_runs

TYPES = {
    "column": XL_CHART_TYPE.COLUMN_CLUSTERED,
    "bar": XL_CHART_TYPE.BAR_CLUSTERED,
    "stacked": XL_CHART_TYPE.COLUMN_STACKED,
    "line": XL_CHART_TYPE.LINE,
    "pie": XL_CHART_TYPE.PIE,
}
# With more values than this, an axis is clearer than a label on each.
MAX_LABELS = 12


def add_chart(shapes: Any, chart: Chart, box: Box) -> Any:
    data = CategoryChartData()
    data.categories = chart.categories
    for name, values in chart.series:
        data.add_series(name, values)
    shape = shapes.add_chart(TYPES[chart.kind], *map(Pt, box), data)
    drawn = shape.chart
    drawn.part.chart_workbook.update_from_xlsx_blob(_workbook(chart))
    drawn.font.size, drawn.font.bold, drawn.font.color.theme_color = Pt(14), False, MSO_THEME_COLOR.TEXT_1
    title = chart.title or (chart.series[0][0] if len(chart.series) == 1 else "")
    drawn.has_title = bool(title)
    if title:
        add_runs(drawn.chart_title.text_frame.paragraphs[0], [Run(title, bold=True)], 16, MSO_THEME_COLOR.TEXT_2)
    drawn.has_legend = len(chart.series) > 1 or chart.kind == "pie"
    if drawn.has_legend:
        drawn.legend.position, drawn.legend.include_in_layout = XL_LEGEND_POSITION.BOTTOM, False
    plot = drawn.plots[0]
    plot.vary_by_categories = chart.kind == "pie"
    is_few = len(chart.categories) * len(chart.series) <= MAX_LABELS
    is_labelled = chart.kind == "pie" or (is_few and chart.kind in ("column", "bar"))
    for at, series in enumerate(plot.series):
        if chart.kind == "line":
            series.smooth, series.format.line.width = False, Pt(3)
            series.format.line.color.theme_color = _accent(at)
        elif chart.kind == "pie":
            for number, point in enumerate(series.points):
                _paint(point, number)
        else:
            series.invert_if_negative = False
            _paint(series, at)
        if is_labelled:
            labels = series.data_labels
            labels.show_value, labels.position = True, XL_LABEL_POSITION.OUTSIDE_END
            labels.number_format, labels.number_format_is_linked = chart.number_format, False
            labels.font.size, labels.font.color.theme_color = Pt(14), MSO_THEME_COLOR.TEXT_1
    if chart.kind != "pie":
        _axes(drawn, chart, is_labelled)
    shape.element.xpath(".//p:cNvPr")[0].set("descr", title or ", ".join(name for name, _ in chart.series))
    return shape


def _accent(at: int) -> Any:
    return MSO_THEME_COLOR[f"ACCENT_{at % 6 + 1}"]


def _paint(part: Any, at: int) -> None:
    part.format.fill.solid()
    part.format.fill.fore_color.theme_color = _accent(at)
    if at >= 6:
        part.format.fill.fore_color.brightness = 0.5


def _axes(drawn: Any, chart: Chart, is_labelled: bool) -> None:
    names, values = drawn.category_axis, drawn.value_axis
    names.major_tick_mark = values.major_tick_mark = XL_TICK_MARK.NONE
    names.tick_label_position, names.reverse_order = XL_TICK_LABEL_POSITION.LOW, chart.kind == "bar"
    names.format.line.color.theme_color = MSO_THEME_COLOR.ACCENT_6
    values.visible = values.has_major_gridlines = not is_labelled
    if not is_labelled:
        values.major_gridlines.format.line.color.theme_color = MSO_THEME_COLOR.BACKGROUND_2
        values.major_gridlines.format.line.width = Pt(1.25)
        values.format.line.fill.background()
        values.tick_labels.number_format, values.tick_labels.number_format_is_linked = chart.number_format, False
    if chart.kind != "line":
        drawn.plots[0].gap_width = 60
        # PowerPoint would cut the bars short when they are of similar length.
        if all((value or 0) >= 0 for _, series in chart.series for value in series):
            values.minimum_scale = 0


def _workbook(chart: Chart) -> bytes:
    """The one that python-pptx writes turns a label that starts with = into a formula."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    sheet = book.active
    sheet.title = "Sheet1"
    columns: list[list[Any]] = [[None, *chart.categories], *([name, *values] for name, values in chart.series)]
    for column, values in enumerate(columns, 1):
        for row, value in enumerate(values, 1):
            cell = sheet.cell(row, column, value)
            cell.data_type = "s" if isinstance(value, str) else "n"
    book.save(file)
    return file.getvalue()
