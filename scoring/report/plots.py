"""Plots as inline SVG whose text stays text, so that the reader's browser supplies the font."""

import io
import re
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

ACCENT, MUTED, INK, RULE = "#1f5582", "#8793a0", "#1b2430", "#dfe4e9"

_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "figure.constrained_layout.use": True,
}


def plot(width: float, height: float) -> Callable[[Callable[..., None]], Callable[..., Markup]]:
    """Turns `draw(axes, ...)` into a function of the other arguments that returns SVG."""

    def decorate(draw: Callable[..., None]) -> Callable[..., Markup]:
        @wraps(draw)
        def drawn(*arguments: Any) -> Markup:
            output = io.StringIO()
            with matplotlib.rc_context(), warnings.catch_warnings():
                # A user's matplotlibrc could send text to LaTeX.
                matplotlib.rcdefaults()
                matplotlib.rcParams.update(_STYLE | {"svg.hashsalt": draw.__name__})
                # The server's font only measures the text, and a missing glyph is wide enough.
                warnings.filterwarnings("ignore", "Glyph .* missing from")
                figure = Figure(figsize=(width, height))
                draw(figure.add_subplot(), *arguments)
                unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
                figure.savefig(output, format="svg", metadata=unsigned)
            svg = output.getvalue()
            # Every plot numbers its groups from 1, and the page's ids must differ.
            return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))

        return drawn

    return decorate
