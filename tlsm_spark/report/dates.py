"""The data of the time control: the communities and the map's colours at each date."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.queries.results import RunResults
from tlsm_spark.report.map_frames import MapFrames
from tlsm_spark.report.metadata import Metadata
from tlsm_spark.report.roster import Roster

_MOST_DATES, _MOST_ENTRIES, _QUOTED_BYTES, _WORDS = 400, 6000, 600_000, 8


def dates_and_map(
    run: RunResults, frames: MapFrames, roster: Roster, metadata: Metadata
) -> dict[str, Any]:
    """The last of the `dates` is the forecast. Each has the points that `changed` community."""
    rows = run.in_shown_order(frames.rows)
    # Only the make-up of the communities needs everyone's past.
    followed, mapped = (None, rows) if metadata.attributes else (rows, slice(None))
    now = run.users["identity"].take(rows) if followed is not None else run.users["identity"]
    identities = now.fill_null(-1).to_numpy()
    subjects = {one["identity"]: one for one in run.communities}
    sizes = {key: one["size"] for key, one in subjects.items()}
    dates = [_date(len(run.intervals), sizes, identities, subjects, metadata)]
    colours, past = [identities[mapped]], dict(_subjects_by_interval(run, roster))
    counts = run.table("counts").filter(pc.field("sizes") > 0)
    for interval, identities in run.identities_back_in_time(followed):
        if interval in past:
            then = counts.filter(pc.equal(counts["interval"], interval)).to_pydict()
            step, sizes = (
                int(run.steps_of(interval)),
                dict(zip(then["identity"], then["sizes"], strict=True)),
            )
            dates.append(_date(step, sizes, identities, past[interval], metadata))
            colours.append(identities[mapped])
    before = np.full(len(rows), -1)
    for date, after in zip(reversed(dates), reversed(colours), strict=True):
        changed = np.flatnonzero(after != before)
        date["changed"], before = [changed.tolist(), after[changed].tolist()], after
    return {
        "dates": dates[::-1],
        "map": {
            "users": roster.places(rows),
            "of": int((run.users["intervals"].to_numpy() > 0).sum()),
            "values": [one.of_user[rows].tolist() for one in metadata.attributes],
            "frames": [
                {"step": int(run.steps_of(interval)), **_thousandths(points)}
                for interval, points in frames.of_rows(rows).items()
            ],
        },
    }


def quote(post: Mapping[str, str], roster: Roster) -> dict[str, Any]:
    """Dumps leave entities in, and a link's host says as much as the whole of it."""
    text = re.sub(r"https?://(?:www\.)?([^/\s]+)\S*", r"\1/…", html.unescape(post["text"]))
    return {"text": text, "day": post["created_at"][:10], "by": roster.person(post["user_id"])}


def _date(
    step: int,
    sizes: Mapping[int, int],
    identities: np.ndarray,
    subjects: Mapping[int, Mapping[str, Any]],
    metadata: Metadata,
) -> dict[str, Any]:
    count = max([identities.max(initial=0), *sizes]) + 1
    make_ups = [one.make_up(identities, count) for one in metadata.attributes]
    communities = []
    for identity in sorted(sizes, key=lambda one: (-sizes[one], one)):
        subject = subjects.get(identity, {"label": "", "words": []})
        communities.append(
            {"identity": identity, "size": sizes[identity], "label": subject["label"]}
            | {"words": " ".join(subject["words"][:_WORDS])}
            | ({"quote": subject["quote"]} if "quote" in subject else {})
            | ({"makeUp": [one[identity].tolist() for one in make_ups]} if make_ups else {})
        )
    return {"step": step, "communities": communities}


def _subjects_by_interval(
    run: RunResults, roster: Roster
) -> Iterator[tuple[int, dict[int, dict[str, Any]]]]:
    """Yield the intervals that there is room for, with each community's latest subject."""
    counts = run.table("counts").filter(pc.field("sizes") > 0)
    intervals = np.unique(counts["interval"].to_numpy())
    room = min(_MOST_DATES, max(2, _MOST_ENTRIES * len(intervals) // max(1, len(counts))))
    shown = intervals[:: -max(1, -(-len(intervals) // room))][::-1].tolist()
    if not run.subjects:
        last = {key: {"label": label, "words": []} for key, label in run.labels.items()}
        yield from ((interval, last) for interval in shown)
        return
    rows = run.subjects.filter(pc.is_in(run.subjects["interval"], pa.array(shown, pa.int64())))
    # A long run does not describe its communities in every interval.
    rows = rows if len(rows["interval"].unique()) == len(shown) else run.subjects
    firsts = pc.list_slice(rows["posts"], 0, 1).combine_chunks().flatten()
    stride = (
        1
        + pc.sum(pc.add(pc.binary_length(firsts.field("text")), 80), min_count=0).as_py()
        // _QUOTED_BYTES
    )
    pending, latest = rows.to_pylist()[::-1], {}
    for place, interval in enumerate(shown):
        while pending and pending[-1]["interval"] <= interval:
            subject = pending.pop()
            latest[subject["identity"]] = subject
        has_quotes = (len(shown) - 1 - place) % stride == 0
        yield (
            interval,
            {
                key: one | {"quote": quote(one["posts"][0], roster)}
                if has_quotes and one["posts"] and one["interval"] == interval
                else one
                for key, one in latest.items()
            },
        )


def _thousandths(points: np.ndarray) -> dict[str, list[int]]:
    x, y = np.nan_to_num(np.rint(1000 * points), nan=-1).astype(int).T
    return {"x": x.tolist(), "y": y.tolist()}
