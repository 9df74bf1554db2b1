"""The look that all charts share."""

from __future__ import annotations

import matplotlib as mpl
from matplotlib import font_manager

# They differ in lightness as well as in hue, for readers who see few colours and for print.
COLOURS = ["#1F5FA8", "#E8913A", "#3AA68B", "#7A3E8E", "#8FBCE6", "#B5413C", "#6B7280", "#D9C24A"]
MUTED = "#B9C4D2"
INK = "#1F2937"
SOFT_INK = "#5B6472"
RULE = "#E3E7ED"
# Matplotlib falls back along the list for each character.
FONTS = ["DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"]


def apply_style() -> None:
    mpl.use("Agg")
    installed = {font.name for font in font_manager.fontManager.ttflist}
    mpl.rcParams.update(
        {
            "font.family": [name for name in FONTS if name in installed],
            "font.size": 10,
            # Otherwise "$5 to $9" is set as a formula.
            "text.parse_math": False,
            "text.color": INK,
            "figure.figsize": (8, 3.6),
            "axes.prop_cycle": mpl.cycler(color=COLOURS),
            "axes.edgecolor": MUTED,
            "axes.labelcolor": SOFT_INK,
            "axes.axisbelow": True,
            "axes.grid": True,
            "axes.grid.axis": "y",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.spines.left": False,
            "axes.formatter.useoffset": False,
            "grid.color": RULE,
            "xtick.color": MUTED,
            "xtick.labelcolor": SOFT_INK,
            "ytick.labelcolor": SOFT_INK,
            "ytick.left": False,
            "lines.linewidth": 2.2,
            "legend.frameon": False,
            "date.converter": "concise",
            "savefig.dpi": 200,
            "pdf.fonttype": 42,
        }
    )
