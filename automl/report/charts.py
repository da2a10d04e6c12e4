"""The few shapes that the report's figures are made of, as the plain data that plotly.js draws."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Trace = dict[str, Any]
BLUE, ORANGE, GREY = "#2563b0", "#d9730d", "#8a93a0"
PALETTE = (
    BLUE,
    ORANGE,
    "#2a9d6f",
    "#b5479b",
    "#7a5fd0",
    "#c23b3b",
    "#1b9aaa",
    "#8c6d31",
    "#5d6b7a",
    "#a3a920",
)
_LABEL_CHARACTERS = 22
_ROW_PIXELS = 30


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    data: list[Trace]
    layout: dict[str, Any]


def label(text: object, most: int = _LABEL_CHARACTERS) -> str:
    """Users' text for plotly, which reads tags in every label. It never goes into a hover template.

    >>> label("<b>a & b</b>"), label("a long name", most=6)
    ('&lt;b&gt;a &amp; b&lt;/b&gt;', 'a lon…')
    """
    flat = " ".join(str(text).split())
    return html.escape(flat if len(flat) <= most else flat[: most - 1] + "…", quote=False)


def colour(place: int) -> str:
    return PALETTE[place % len(PALETTE)]


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    style = {"automargin": True, "gridcolor": "#e8ebef", "zerolinecolor": "#c5cbd3", "fixedrange": True}
    return style | {"title": {"text": label(title, 44), "standoff": 8}} | options


def named_axis(names: Sequence[object], title: str = "", **options: Any) -> dict[str, Any]:
    """Marks 0, 1, ... with the names. A category axis would merge two names that are cut alike."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name) for name in names]}
    return axis(title, zeroline=False, showgrid=False, ticklabelstandoff=6, **ticks) | options


def chart(
    title: str, caption: str, data: list[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any
) -> Chart:
    style = {
        "height": 320,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1f2933"},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "showlegend": sum(bool(trace.get("name")) for trace in data) > 1,
        "hovermode": "closest",
    }
    named = [trace | {"showlegend": bool(trace.get("name")), "name": trace.get("name", "")} for trace in data]
    return Chart(title, caption, named, style | {"xaxis": x, "yaxis": y} | layout)


def rows_chart(
    title: str, caption: str, data: list[Trace], names: Sequence[object], x: dict[str, Any]
) -> Chart:
    """One name to a line, from the top down."""
    y = named_axis(names, range=[len(names) - 0.5, -0.5])
    return chart(title, caption, data, x, y, height=70 + _ROW_PIXELS * max(len(names), 2))


def bars(values: Sequence[float], **options: Any) -> Trace:
    style = {"orientation": "h", "marker": {"color": BLUE}, "hoverinfo": "x", "width": 0.66}
    return {"type": "bar", "x": values, "y": list(range(len(values)))} | style | options


def line(x: Any, y: Any, color: str = BLUE, **options: Any) -> Trace:
    return {"x": x, "y": y, "mode": "lines", "line": {"color": color, "width": 2}} | options


def dots(x: Any, y: Any, color: Any = BLUE, size: int = 8, opacity: float = 1, **options: Any) -> Trace:
    marker = {"color": color, "size": size, "opacity": opacity}
    return {"x": x, "y": y, "mode": "markers", "marker": marker} | options


def guide(x: Any, y: Any) -> Trace:
    return line(x, y, hoverinfo="skip") | {"line": {"color": GREY, "width": 1, "dash": "dot"}}
