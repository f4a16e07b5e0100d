"""The report's three charts as Plotly figures, for a notebook."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tlsm_spark.errors import UserError
from tlsm_spark.history.labels import code_of
from tlsm_spark.numeric.arrays import groups
from tlsm_spark.queries.colours import colour_of, shape_of
from tlsm_spark.queries.results import RunResults
from tlsm_spark.queries.tables import shown_names
from tlsm_spark.report import charts
from tlsm_spark.report.map_frames import MapFrames


def figure(run: RunResults, chart: str, date: str | None) -> go.Figure:
    if chart not in ("map", "flows", "topics"):
        raise UserError(f"There is no chart '{chart}'. Choose from map, flows and topics.")
    if chart == "map":
        return _map(run, None if date is None else run.find_interval(date))
    if date is not None:
        raise UserError("Only the map is of one date.")
    return _flows(run) if chart == "flows" else _topics(run)


def _map(run: RunResults, interval: int | None) -> go.Figure:
    frames, then = MapFrames.of(run), run.evolution["last"] if interval is None else interval
    points, names = frames.at(then), shown_names(run).take(frames.rows).to_pylist()
    traces = []
    for identity, own in groups(run.identities_at(then, frames.rows)):
        if identity >= 0:
            label = run.labels[identity] if interval is None else run.label_at(identity, interval)
            marker = {"color": colour_of(identity), "symbol": shape_of(identity)[0]}
            x, y = points[own].T
            traces.append(
                {"x": x, "y": y, "mode": "markers", "marker": marker, "hoverinfo": "text+name"}
                | {"name": _title(identity, label), "text": [_plain(names[one]) for one in own]}
            )
    date = f"Forecast for {run.evolution['predicted']}" if interval is None else run.label_of(then)
    return _figure(traces, date, xaxis_visible=False, yaxis_visible=False)


def _flows(run: RunResults) -> go.Figure:
    flows = charts.flows(run)
    bands, sizes = flows["bands"], np.array(flows["sizes"], int)
    links = []
    for column, moves in enumerate(flows["moves"]):
        moved = np.zeros((len(bands), len(bands)), int)
        for source, target, users in moves:
            moved[source, target] = users
        stayed = np.minimum(
            sizes[column] - moved.sum(axis=1), sizes[column + 1] - moved.sum(axis=0)
        )
        moved += np.diag(stayed.clip(0))
        first = column * len(bands)
        links += [(first + a, first + len(bands) + b, moved[a, b]) for a, b in np.argwhere(moved)]
    titles = [_title(one, run.labels[one]) if one >= 0 else "others" for one in bands]
    node = {
        "label": [code_of(one) if one >= 0 else "others" for one in bands] * len(sizes),
        "color": [colour_of(one if one >= 0 else None) for one in bands] * len(sizes),
        "customdata": [f"{title}<br>{date}" for date in flows["columns"] for title in titles],
        "hovertemplate": "%{customdata}",
    }
    link = dict(zip(("source", "target", "value"), np.reshape(links, (-1, 3)).T, strict=True))
    return _figure(
        [go.Sankey(node=node, link=link, valueformat=",d")], " → ".join(flows["columns"])
    )


def _topics(run: RunResults) -> go.Figure:
    if not (topics := charts.topics_over_time(run)):
        raise UserError("This run was made from graphs, so it has no topics.")
    traces = [
        go.Scatter(x=topics["periods"], y=shares, name=_plain(name), mode="lines")
        for name, shares in zip(topics["names"], topics["shares"], strict=True)
    ]
    return _figure(traces, "Topics over time", yaxis_title="% of the talk")


def _figure(traces: list[Any], title: str, **layout: Any) -> go.Figure:
    return go.Figure(traces).update_layout(title=title, plot_bgcolor="#f5f6f9", **layout)


def _title(identity: int, label: str) -> str:
    return f"{code_of(identity)} {_plain(label)}"


def _plain(text: str) -> str:
    """Plotly reads some HTML in its labels."""
    return escape(text, quote=False)
