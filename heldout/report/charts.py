"""Charts as inline SVG. `report.css` colours them, so they follow the light and dark themes."""

from collections.abc import Sequence
from typing import Any

import pygal
from markupsafe import Markup
from pygal.etree import etree

MAX_DAYS = 60


def history_chart(points: Sequence[dict[str, Any]], labels: Sequence[str]) -> Markup:
    """The corrected rate with its interval, and the judge's. A day with no published value is a gap."""
    chart = pygal.Line(
        width=520,
        height=210,
        margin=8,
        range=(0, 1),
        dots_size=4 if len(points) < 20 else 2,
        show_legend=False,
        allow_interruptions=True,
        x_labels_major_count=4,
        show_minor_x_labels=False,
        truncate_label=24,
        css=[],
        js=[],
    )
    chart.x_labels = list(labels)
    chart.y_labels = [{"value": rate, "label": f"{rate:.0%}"} for rate in (0, 0.25, 0.5, 0.75, 1)]
    chart.add("corrected", [_with_interval(point) for point in points])
    chart.add("judge", [point["judge_value"] for point in points])
    picture = chart.render_tree()
    for part in list(picture):
        if part.tag != "g":
            picture.remove(part)
    del picture.attrib["id"]
    picture.attrib.update({"role": "img", "aria-label": "The success rate by day. The table below has the figures."})
    return Markup(etree.tostring(picture, encoding="unicode"))


def _with_interval(point: dict[str, Any]) -> dict[str, Any] | None:
    if point["value"] is None:
        return None
    return {"value": point["value"], "ci": {"low": point["low"], "high": point["high"]}}
