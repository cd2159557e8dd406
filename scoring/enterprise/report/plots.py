"""The report's plots of firms."""

from itertools import pairwise

import numpy as np
import sqlalchemy as sa
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.ticker import MaxNLocator

from scoring.report.plots import ACCENT, INK, MUTED, plot
from scoring.report.wording import Wording, number

# About what a Chinese character takes of the score axis, in points of score.
_CHARACTER_WIDTH = 3.4
_LABEL_BANDS = {"E": "0–20", "D": "20–40", "C": "40–60", "B": "60–80", "A": "80–100"}
# From the worst grade to the best. They differ in lightness too, for a printer without colour.
_GRADE_COLOURS = LinearSegmentedColormap.from_list(
    "grades", ["#7d2f0c", "#dd9246", "#e9dcc0", "#86aecd", ACCENT]
)


def grade_colours(grades: list[str]) -> dict[str | None, str]:
    colours = map(to_hex, _GRADE_COLOURS(np.linspace(0, 1, len(grades))))
    return {None: MUTED, **dict(zip(grades, colours, strict=True))}


@plot(4.7, 2.2)
def scores(axes: Axes, say: Wording, histogram: list[int], scale: sa.Row) -> None:
    axes.stairs(histogram, range(101), fill=True, color=ACCENT)
    bands = pairwise([*scale.min_scores, 100])
    for grade, (low, high) in zip(scale.grades, bands, strict=True):
        if low:
            axes.axvline(low, color=MUTED, linewidth=0.7, linestyle=(0, (3, 2)))
        # A name that does not fit its band is left to the table beside the plot.
        if len(grade) * _CHARACTER_WIDTH <= high - low:
            above = axes.get_xaxis_transform()
            axes.text((low + high) / 2, 1.02, grade, transform=above, ha="center", weight="bold")
    axes.set(xlim=(0, 100), xlabel=say("Model's score", "模型分数"), ylabel=say("Firms", "企业数"))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.grid(False)


@plot(4.7, 2.7)
def learner_errors(axes: Axes, say: Wording, learners: list[sa.Row]) -> None:
    """A row for each family, in which each learner is a pair of dots."""
    families = list(dict.fromkeys(row.family for row in learners))
    places = np.array([families.index(row.family) for row in learners])
    alone, corrected = [row.rmse for row in learners], [row.corrected_rmse for row in learners]
    axes.plot(alone, places - 0.12, "o", color=MUTED, fillstyle="none", markersize=5)
    axes.plot(corrected, places + 0.12, "o", color=ACCENT, markersize=5, alpha=0.8)
    axes.set_yticks(range(len(families)), say.terms_of(families))
    axes.set(ylim=(len(families) - 0.5, -0.5), xlabel=say("RMSE, points", "均方根误差（分）"))
    axes.yaxis.grid(False)
    _legend(axes, say)


@plot(4.7, 2.7)
def bias_by_label(axes: Axes, say: Wording, bias: list[sa.Row]) -> None:
    places = np.arange(len(bias))
    alone, corrected = [row.bias for row in bias], [row.corrected_bias for row in bias]
    axes.bar(places - 0.17, alone, 0.3, facecolor="white", edgecolor=MUTED)
    axes.bar(places + 0.17, corrected, 0.3, color=ACCENT)
    _legend(axes, say)
    axes.axhline(0, color=INK, linewidth=0.7)
    axes.set_xticks(places, [f"{_LABEL_BANDS[row.grade]} ({number(row.firms)})" for row in bias])
    axes.set_xlabel(say("Assessed score (firms)", "评定分数（企业数）"))
    axes.set_ylabel(say("Predicted less assessed", "预测值减评定值"))
    axes.xaxis.grid(False)


def _legend(axes: Axes, say: Wording) -> None:
    names = [say("Learner alone", "修正前"), say("After correction", "残差修正后")]
    axes.legend(names, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
