"""One look for every plot, and its way into the page as SVG."""

import io
import re
import threading
import warnings

from markupsafe import Markup
from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from raterwise.display.plots import BLUE, GREY, GRID, INK, ORANGE, PALE, RULE, SOFT
from raterwise.display.view import Panel

# Small enough for the text to stay legible when a phone's width scales it.
_INCHES = 4.7, 3.2
_STYLE = {
    "svg.fonttype": "none",  # The browser draws the text, in whatever script.
    "svg.hashsalt": "raterwise",
    "text.parse_math": False,
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "font.size": 11.5,
    "text.color": INK,
    "axes.labelcolor": SOFT,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": GRID,
    "xtick.color": RULE,
    "xtick.labelcolor": SOFT,
    "ytick.labelcolor": SOFT,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "figure.subplot.left": 0.16,
    "figure.subplot.right": 0.96,
    "figure.subplot.bottom": 0.16,
    "figure.subplot.top": 0.96,
}
_VARIABLES = {
    **{BLUE: "blue", PALE: "pale", ORANGE: "orange", GREY: "grey"},
    **{INK: "ink", SOFT: "soft", RULE: "axis", GRID: "rule"},
}
"""The page's names for the colours, which it changes in dark mode."""
_COLOUR = re.compile(f"({'|'.join(_VARIABLES)})(?=[^<>]*>)")
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# Matplotlib's settings belong to the process, and a server renders on several threads.
_one_at_a_time = threading.Lock()


def drawn(panel: Panel) -> tuple[str, str, Markup]:
    """Its title, its caption and an `svg` element."""
    text = io.StringIO()
    with _one_at_a_time, style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(_INCHES)
        panel.plot(figure.add_subplot())
        FigureCanvasSVG(figure).print_svg(text, metadata=_NO_METADATA)
    svg = text.getvalue()
    # A page needs no XML prologue or namespaces, and the plots in it would share group ids.
    svg = re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    svg = _COLOUR.sub(lambda colour: f"var(--{_VARIABLES[colour[0]]}, {colour[0]})", svg)
    return panel.title, panel.caption, Markup(re.sub(r'<g id="[^"]*"', "<g", svg))
