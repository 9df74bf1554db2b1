"""Charts from pandas data. The index gives the categories, and each column is a series."""

from __future__ import annotations

import re
import sys
import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from chart_style import COLOURS, MUTED, SOFT_INK, apply_style
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

MAX_BARS = 60

apply_style()


def axes(height: float = 3.6) -> Axes:
    """Empty axes in the shared style. The height is in inches."""
    return plt.subplots(figsize=(8, height), layout="constrained")[1]


def bar(
    data: Any, *, stacked: bool = False, horizontal: bool | None = None, highlight: object = None, fmt: str = ""
) -> Axes:
    """Bars lie on their side when their names would not fit under them."""
    frame = _numeric(data)
    if len(frame) > MAX_BARS:
        raise ValueError(f"{len(frame)} categories are too many for bars. Aggregate them, or draw a line.")
    names = _names(frame.index)
    if highlight is not None and str(highlight) not in names:
        raise ValueError(f"{highlight!r} is not one of the categories: {', '.join(names)}.")
    if horizontal is None:
        horizontal = max(map(len, names)) * len(names) > 85
    side_by_side = 1 if stacked else frame.shape[1]
    ax = axes(max(2.4, 0.6 + len(names) * (0.14 + 0.2 * side_by_side)) if horizontal else 3.6)
    show, thickness = _formatter(fmt, frame), 0.7 / side_by_side
    is_labelled = not stacked and (horizontal or frame.size <= 14)
    above, below, handles = np.zeros(len(names)), np.zeros(len(names)), []
    for at, (_, series) in enumerate(frame.items()):
        values = series.fillna(0).to_numpy()
        places = np.arange(len(names)) + (0 if stacked else (at - (side_by_side - 1) / 2) * thickness)
        colour: str | list[str] = COLOURS[at]
        if highlight is not None and frame.shape[1] == 1:
            colour = [COLOURS[0] if name == str(highlight) else MUTED for name in names]
        start = np.where(values < 0, below, above)
        handles.append((ax.barh if horizontal else ax.bar)(places, values, thickness * 0.96, start, color=colour))
        if stacked:
            above, below = above + values.clip(min=0), below + values.clip(max=0)
        if is_labelled:
            ax.bar_label(handles[-1], ["" if pd.isna(it) else show(it) for it in series], padding=3, fontsize=9.5)
    category_axis, value_axis = (ax.yaxis, ax.xaxis) if horizontal else (ax.xaxis, ax.yaxis)
    category_axis.set_ticks(range(len(names)), [textwrap.fill(name, 36) for name in names])
    category_axis.set_tick_params(length=0, pad=6)
    category_axis.grid(False)
    value_axis.set_major_formatter(_ticks(fmt))
    value_axis.grid(True)
    value_axis.set_visible(not is_labelled)
    ax.spines["bottom"].set_visible(False)
    (ax.axvline if horizontal else ax.axhline)(0, color=MUTED, linewidth=1)
    ax.margins(*((0.12, 0.02) if horizontal else (0.03, 0.1)))
    if horizontal:
        ax.invert_yaxis()
    _legend(ax, handles, frame)
    return ax


def line(data: Any, *, fmt: str = "") -> Axes:
    frame, ax = _numeric(data), axes()
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    if pd.api.types.is_datetime64_any_dtype(index) or pd.api.types.is_numeric_dtype(index):
        frame = frame.set_axis(index).sort_index()
        places = frame.index
        if pd.api.types.is_integer_dtype(index):
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        names, places = _names(index), np.arange(len(index))
        step = 1 + max(map(len, names)) * len(names) // 80
        ax.set_xticks(places[::step], names[::step])
    marker = "o" if len(frame) <= 24 else None
    handles = [ax.plot(places, series.to_numpy(), marker=marker, markersize=4)[0] for _, series in frame.items()]
    if 0 <= frame.min().min() < frame.max().max() / 2:
        ax.set_ylim(0, frame.max().max() * 1.08)
    ax.yaxis.set_major_formatter(_ticks(fmt))
    _legend(ax, handles, frame)
    return ax


def scatter(data: pd.DataFrame, x: str, y: str) -> Axes:
    frame, ax = _numeric(data[[x, y]]), axes()
    few = len(frame) < 500
    ax.scatter(frame.iloc[:, 0], frame.iloc[:, 1], s=36 if few else 8, alpha=0.75 if few else 0.3, linewidths=0)
    ax.set(xlabel=x, ylabel=y)
    ax.grid(True, axis="both")
    ax.yaxis.set_major_formatter(_ticks(""))
    return ax


def histogram(data: Any, *, bins: int | None = None) -> Axes:
    values, ax = _numeric(data).iloc[:, 0].dropna(), axes()
    ax.hist(values, bins=bins or min(40, max(5, round(len(values) ** 0.5))), edgecolor="white")
    ax.set_xlabel(values.name or "")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def save(ax: Axes, path: str | Path, title: str = "", subtitle: str = "", source: str = "") -> None:
    """The ending of the name gives the format: .png, .svg or .pdf."""
    figure = ax.figure
    # The headings stand outside the figure, and the tight box takes them in, so they never squeeze the plot.
    top = 6.0
    for text, size, weight, colour in [(subtitle, 10.5, "normal", SOFT_INK), (title, 14, "bold", None)]:
        if text:
            text = textwrap.fill(text, int((850 if text.isascii() else 700) / size))
            style = {"fontsize": size, "weight": weight, "color": colour, "va": "bottom"}
            ax.annotate(text, (0.008, 1), (0, top), figure.transFigure, "offset points", **style).set_in_layout(False)
            top += size * 1.2 * (text.count("\n") + 1) + 5
    if source:
        style = {"fontsize": 8.5, "color": SOFT_INK, "va": "top"}
        text = textwrap.fill(source, 120)
        ax.annotate(text, (0.008, 0), (0, -6), figure.transFigure, "offset points", **style).set_in_layout(False)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        extras = [*figure.get_default_bbox_extra_artists(), *ax.texts]
        figure.savefig(path, bbox_inches="tight", bbox_extra_artists=extras, pad_inches=0.18)
    plt.close(figure)
    codes = {int(found[1]) for it in caught if (found := re.match(r"Glyph (\d+)", str(it.message)))}
    if codes:
        missing = "".join(map(chr, sorted(codes)[:20]))
        remedy = "Reword the labels, or tell the user to install a font such as fonts-noto-cjk."
        print(f"WARNING: No font here has {missing}, so they show as boxes. {remedy}", file=sys.stderr)
    print(f"Wrote {path}")


def _numeric(data: Any) -> pd.DataFrame:
    frame = pd.DataFrame(pd.Series(data) if isinstance(data, dict) else data)
    if words := [str(name) for name, series in frame.items() if not pd.api.types.is_numeric_dtype(series)]:
        raise ValueError(f"Not numbers: {', '.join(words)}. Move labels to the index with set_index, or convert them.")
    if not frame.notna().to_numpy().any():
        raise ValueError("There are no values to draw.")
    if frame.shape[1] > len(COLOURS):
        raise ValueError(f"{frame.shape[1]} series are too many to tell apart. Keep at most {len(COLOURS)}.")
    return frame.astype(float)


def _names(index: pd.Index) -> list[str]:
    return [" ".join(map(str, it)) if isinstance(it, tuple) else str(it).removesuffix(" 00:00:00") for it in index]


def _formatter(fmt: str, frame: pd.DataFrame) -> Callable[[float], str]:
    largest, is_whole = frame.abs().max().max(), (frame.fillna(0) % 1 == 0).to_numpy().all()
    usual = "{:,.0f}" if is_whole or largest >= 100 else "{:.1f}" if largest >= 10 else "{:.3g}"
    return (fmt or usual).format


def _ticks(fmt: str) -> FuncFormatter:
    return FuncFormatter(lambda value, _: (fmt or "{:,.12g}").format(round(value, 12)))


def _legend(ax: Axes, handles: list[Any], frame: pd.DataFrame) -> None:
    if len(handles) > 1:
        names = _names(frame.columns)
        columns = max(1, min(len(names), 80 // (max(map(len, names)) + 6)))
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2}
        # Before 3.10, Matplotlib leaves out a label that is given with an underscore at its start.
        for text, name in zip(ax.legend(handles, ["-"] * len(names), ncols=columns, **place).get_texts(), names):
            text.set_text(name)
