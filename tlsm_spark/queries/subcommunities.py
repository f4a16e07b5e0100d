"""A closer look at one community: the parts that Louvain finds among its members alone."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from tlsm_spark.communities.members import community_sums, strengths
from tlsm_spark.communities.partition import as_groups, find_communities, number_by_size
from tlsm_spark.errors import UserError
from tlsm_spark.forecast.descriptions import distinctiveness
from tlsm_spark.history.labels import code_of, make_labels
from tlsm_spark.history.subjects import word_scores
from tlsm_spark.numeric.arrays import groups, largest, summing_matrix, unit_rows
from tlsm_spark.queries.results import RunResults
from tlsm_spark.queries.tables import shown_names
from tlsm_spark.topics.engagement import KINDS

_PANEL_USERS, _NEIGHBOURS, _WORDS, _CENTRAL_MEMBERS = 1500, 15, 10, 8


def subcommunities(run: RunResults, community: str | int, count: int | None) -> pa.Table:
    """The most active members are grouped, and the others go to the nearest group's centre."""
    number = run.find_community(community)
    rows = np.flatnonzero(run.membership == number)
    if count is not None and not 2 <= count <= len(rows) // 2:
        raise UserError(f"{len(rows):,} members cannot make {count} parts of two or more.")
    positions = run.vectors("embeddings", rows)
    panel = largest(run.users["intervals"].to_numpy()[rows], _PANEL_USERS)
    settings = run.settings.communities.model_copy(update={"count": count, "resolution": 1.0})
    graph = _neighbour_graph(positions[panel])
    found = find_communities(positions[panel], graph, settings, run.settings.seed)[0].clip(0)
    parts = (positions @ unit_rows(community_sums(found, positions[panel])).T).argmax(axis=1)
    parts[panel] = found
    parts = number_by_size(as_groups(parts)).clip(0)

    words, closeness = _words(run, rows, parts), strengths(parts, positions)
    labels = make_labels(
        [{"identity": n, "words": x, "phrases": {}} for n, x in enumerate(words, 1)]
    )
    code, names = code_of(run.communities[number]["identity"]), shown_names(run).take(rows)
    return pa.Table.from_pylist(
        [
            {
                "code": f"{code}.{part + 1}",
                "label": labels[part],
                "size": len(own),
                "words": words[part],
                "central_members": names.take(
                    own[largest(closeness[own], _CENTRAL_MEMBERS)]
                ).to_pylist(),
                "user_ids": run.users["user_id"].take(rows[own]).to_pylist(),
            }
            for part, own in groups(parts)
        ]
    )


def _neighbour_graph(positions: np.ndarray) -> sparse.csr_array:
    cosines = positions @ positions.T
    np.fill_diagonal(cosines, 0)
    count = min(_NEIGHBOURS, max(1, len(cosines) // 4))
    return sparse.csr_array(cosines * (cosines >= np.partition(cosines, -count)[:, [-count]]))


def _words(run: RunResults, rows: np.ndarray, parts: np.ndarray) -> list[list[str]]:
    """The words that weigh more in each part's term profiles than in the community's others."""
    count = parts.max() + 1
    if not run.has_ranker:
        return _topic_words(run, rows, parts) if run.topics else [[]] * count
    words = np.flatnonzero(run.vocabulary.kinds == KINDS.index("words"))
    readers, known = run.readers_among(rows)
    profiles = readers.profiles[np.searchsorted(known, rows)][:, words]
    members = summing_matrix(parts, count)
    sums, sizes = (members @ profiles).toarray(), members.sum(axis=1)[:, None]
    others = (sums.sum(axis=0) - sums) / (len(rows) - sizes).clip(1)
    scores = word_scores(sums / sizes, others) * ((members @ profiles.sign()).toarray() > 1)
    best = (words[largest(row, min(_WORDS, (row > 0).sum()))] for row in scores)
    return [run.vocabulary.terms.take(one).to_pylist() for one in best]


def _topic_words(run: RunResults, rows: np.ndarray, parts: np.ndarray) -> list[list[str]]:
    sums = community_sums(parts, run.interests[rows])
    scores = distinctiveness(sums / sums.sum(axis=1, keepdims=True), sums.sum(axis=0) / sums.sum())
    return [[x for topic in largest(row, 2) for x in run.words_of(topic)] for row in scores]
