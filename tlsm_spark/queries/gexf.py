"""The predicted graph or a snapshot, as GEXF for Gephi."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tlsm_spark.history.labels import code_of
from tlsm_spark.numeric.arrays import slices
from tlsm_spark.queries.colours import colour_of
from tlsm_spark.queries.results import RunResults
from tlsm_spark.queries.tables import shown_names

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ATTRIBUTES = {
    "code": "string",
    "community_label": "string",
    "community": "integer",
    "strength": "float",
}
_BATCH_EDGES = 500_000
_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" \
version="1.2">
<meta><creator>tlsm-spark</creator><description>{title}</description></meta>
<graph mode="static" defaultedgetype="undirected">
<attributes class="node" mode="static">{attributes}</attributes>
"""


def write_gexf(run: RunResults, interval: str | None, path: Path) -> None:
    """Written as a stream of text: networkx would need minutes and gigabytes at paper scale."""
    is_predicted = interval in (None, run.evolution["predicted"])
    rows, identities, graph = _predicted(run) if is_predicted else _snapshot(run, str(interval))
    declared = "".join(
        f'<attribute id="{name}" title="{name}" type="{kind}"/>'
        for name, kind in list(_ATTRIBUTES.items())[: None if is_predicted else 2]
    )
    title = (
        f"Predicted graph for {run.evolution['predicted']}"
        if is_predicted
        else f"Snapshot {interval}"
    )
    ids = [_quoted(one) for one in run.people["user_id"].take(rows).to_pylist()]
    with path.open("w", encoding="utf-8") as file:
        file.write(_HEAD.format(title=title, attributes=declared) + "<nodes>\n")
        file.writelines(_nodes(run, rows, ids, identities, is_predicted))
        file.write("</nodes>\n<edges>\n")
        file.writelines(_edges(pa.array(ids, pa.string()), graph))
        file.write("</edges>\n</graph>\n</gexf>\n")


def _predicted(run: RunResults) -> tuple[np.ndarray, list[int | None], sparse.csr_array]:
    placed = np.flatnonzero(run.users["intervals"].to_numpy())
    rows, graph = _joined(run, placed, run.positions[placed], run.settings.communities.neighbours)
    return rows, run.users["identity"].take(rows).to_pylist(), graph


def _snapshot(run: RunResults, label: str) -> tuple[np.ndarray, list[int | None], sparse.csr_array]:
    from tlsm_spark.queries.past_snapshots import snapshot_rows

    interval = run.find_interval(label)
    rows, graph = _joined(run, *snapshot_rows(run, interval), run.settings.graph.neighbours)
    then = run.identities_at(interval, rows)
    return rows, pa.array(then, mask=then < 0).to_pylist(), graph


def _joined(
    run: RunResults, rows: np.ndarray, vectors: np.ndarray, count: int
) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the users' rows in the order to show, and the graph of each one's nearest."""
    # This brings in numba and pyspark, which no other export needs.
    from tlsm_spark.graphs.join import local_neighbour_graph

    graph = local_neighbour_graph(vectors, count, run.settings.graph, run.settings.seed)
    shown = run.in_shown_order(rows)
    order = pc.index_in(shown, pa.array(rows)).to_numpy()
    return shown, graph[order][:, order]


def _nodes(
    run: RunResults,
    rows: np.ndarray,
    ids: list[str],
    identities: list[int | None],
    is_predicted: bool,
) -> Iterator[str]:
    names = shown_names(run).take(rows).to_pylist()
    ranks = run.users.select(["community", "strength"]).take(rows).to_pylist()
    for node, name, identity, rank in zip(ids, names, identities, ranks, strict=True):
        values: dict[str, Any] = {}
        if identity is not None:
            values = {"code": code_of(identity), "community_label": run.labels[identity]}
            values |= rank | {"strength": f"{rank['strength']:.4f}"} if is_predicted else {}
        cells = "".join(
            f'<attvalue for="{key}" value={_quoted(str(values[key]))}/>' for key in values
        )
        red, green, blue = bytes.fromhex(colour_of(identity)[1:])
        yield (
            f"<node id={node} label={_quoted(name)}><attvalues>{cells}</attvalues>"
            f'<viz:color r="{red}" g="{green}" b="{blue}"/></node>\n'
        )


def _edges(ids: pa.Array, graph: sparse.csr_array) -> Iterator[str]:
    edges = sparse.triu(graph.maximum(graph.T).sorted_indices(), 1, "coo")
    for batch in slices(edges.nnz, _BATCH_EDGES):
        numbers = pa.array(np.arange(batch.start, batch.stop)).cast("string")
        weights = pa.array(edges.data[batch].round(4).clip(1e-4, 1)).cast("string")
        lines = pc.binary_join_element_wise(
            *('<edge id="', numbers, '" source=', ids.take(edges.row[batch])),
            *(" target=", ids.take(edges.col[batch]), ' weight="', weights, '"/>\n', ""),
        )
        yield "".join(lines.to_pylist())


def _quoted(text: str) -> str:
    """XML has no way to hold most control characters, so they are spelt out."""
    return quoteattr(_NOT_XML.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
