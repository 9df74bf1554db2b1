from __future__ import annotations

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import matplotlib as mpl
import pandas as pd
from harness import ScriptTest

# isort: split
import charts


class Charts(ScriptTest):
    def draw(self, ax: Any, **headings: str) -> str:
        with mpl.rc_context({"svg.fonttype": "none"}), redirect_stdout(io.StringIO()) as said, redirect_stderr(said):
            charts.save(ax, self.folder / "chart.svg", **headings)
        self.said = said.getvalue()
        return (self.folder / "chart.svg").read_text("utf-8")

    def test_labels_stay_text_and_a_gap_has_no_number(self) -> None:
        frame = pd.DataFrame({"_old": [1200, None], r"$\bad$": [5, 7]}, index=["$5 to $9", "Süd"])
        picture = self.draw(charts.bar(frame), title="Up $1 or $2", source="A & B")
        for text in ["_old", r"$\bad$", "$5 to $9", "Süd", "Up $1 or $2", "A &amp; B", "1,200"]:
            self.assertIn(f">{text}<", picture)
        self.assertNotRegex(picture, ">(0|nan)<")

    def test_stacked_bars_grow_both_ways_from_zero_and_long_names_lie_down(self) -> None:
        ax = charts.bar(pd.DataFrame([[3, -2, 4]], index=["long " * 20]), stacked=True)
        self.assertEqual([(bar.get_x(), bar.get_width()) for bar in ax.patches], [(0, 3), (0, -2), (3, 4)])

    def test_a_line_runs_in_the_order_of_time(self) -> None:
        ax = charts.line(pd.Series([0.3, 0.1], pd.PeriodIndex(["2024-02", "2024-01"], freq="M")), fmt="{:.0%}")
        self.assertEqual(list(ax.lines[0].get_ydata()), [0.1, 0.3])
        self.assertIn(">30%<", self.draw(ax))

    def test_every_value_is_in_a_histogram_and_a_scatter(self) -> None:
        frame = pd.DataFrame({"x": range(30), "y": range(30), "name": "a"})
        self.assertEqual(sum(bar.get_height() for bar in charts.histogram(frame["x"]).patches), 30)
        self.assertEqual(len(charts.scatter(frame, "x", "y").collections[0].get_offsets()), 30)

    def test_a_character_that_no_font_has_is_named(self) -> None:
        self.draw(charts.axes(), title="a\U0010ff00")
        self.assertIn("No font here has \U0010ff00", self.said)

    def test_data_that_cannot_be_drawn_says_why(self) -> None:
        for data, cause in [({"a": "x"}, "Not numbers"), ({"a": float("nan")}, "no values"), (range(99), "too many")]:
            with self.subTest(cause), self.assertRaisesRegex(ValueError, cause):
                charts.bar(data)
