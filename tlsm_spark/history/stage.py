"""Writing a run's history: its record, each interval's subjects, the events and the bursts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tlsm_spark.communities.members import NO_COMMUNITY, community_sizes
from tlsm_spark.communities.stored_changes import community_columns, read_names, unpack_changes
from tlsm_spark.config import Settings
from tlsm_spark.history.bursts import find_bursts, find_surges
from tlsm_spark.history.events import LEAST_USERS, Event, find_events, largest_change
from tlsm_spark.history.labels import make_labels
from tlsm_spark.history.quotes import Request, fetch_quotes
from tlsm_spark.history.record import Record
from tlsm_spark.history.subjects import WINDOW, Documents, Subject, changes_of_subject
from tlsm_spark.numeric.arrays import from_lists, groups, places_in
from tlsm_spark.posts.intervals import Timeline
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.storage.location import Location

# A burst of the last few stored intervals may still be rising, so an update finds it again.
_RISING_STEPS = 7
_SAMPLED_A_STEP, _MOST_SAMPLED, _EVERY_STEP_UNTIL = 2000, 400_000, 128
_LEAST_SAMPLED = 50
_QUOTE = pa.struct([(name, pa.string()) for name in ("user_id", "created_at", "text")])
SUBJECTS = pa.schema(
    {"interval": pa.int64(), "identity": pa.int32(), "label": pa.string()}
    | {"words": pa.list_(pa.string()), "posts": pa.list_(_QUOTE)}
)


@dataclass(frozen=True)
class History:
    """`earlier` is the folder that an update carries on. A run that has no posts has no `terms`."""

    latent: Location
    communities: Location
    earlier: Location | None
    terms: Terms | None
    timeline: Timeline
    settings: Settings

    def write(self, folder: Location) -> None:
        """Write the record, `subjects.parquet` and `evolution.json`."""
        record, timeline = self._record, self.timeline
        numbers = record.intervals.tolist()
        record.write(folder)
        new_subjects, (bursts, surges) = self._subjects(), self._bursts_and_surges()
        self._add_quotes([*new_subjects, *bursts, *surges])
        subjects = pa.Table.from_pylist(new_subjects, SUBJECTS)
        if self.earlier:
            stored = (self.earlier / "subjects.parquet").read_table().cast(SUBJECTS)
            subjects = pa.concat_tables(
                [stored.filter(self._is_before(record.first_new)), subjects]
            )
        (folder / "subjects.parquet").write_table(subjects)

        recent = numbers[-self.settings.evolution.intervals :]
        events = sorted(find_events(record.ledger) + self._changes_of_subject(subjects))
        evolution = {
            "last": numbers[-1],
            "recent": recent,
            "labels": {str(one): timeline.label(one) for one in numbers},
            "predicted": timeline.label(timeline.last + 1),
            "identities": record.codes,
            "events": [event.dated(numbers) for event in events],
            "largest_change": largest_change(record.ledger, len(recent)),
            "bursts": self._kept("bursts") + bursts,
            "surges": self._kept("surges") + surges,
            **(self.communities / "moves.json").read_json(),
        }
        (folder / "evolution.json").write_json(evolution)

    @cached_property
    def _record(self) -> Record:
        return Record.join(self.earlier, self.latent, self.communities)

    @property
    def _first_rising(self) -> int:
        return max(0, self._record.first_new - _RISING_STEPS)

    @cached_property
    def _documents(self) -> Documents | None:
        """The words of a sample of the users, if the run has many."""
        if not self.terms:
            return None
        intervals = self._record.intervals
        first = max(0, self._first_rising - WINDOW)
        active = self._record.ledger.active[first:].sum(axis=1)
        share = min(_SAMPLED_A_STEP * len(active), _MOST_SAMPLED) / max(1, active.sum())
        user_ids = self.terms.posts.user_ids
        identities = (self.communities / "users.parquet").read_table(["identity"])["identity"]
        identities = identities.fill_null(NO_COMMUNITY).to_numpy()
        # A small community would otherwise have nobody in the sample.
        shares = np.append(
            np.maximum(share, _LEAST_SAMPLED / community_sizes(identities).clip(1)), share
        )
        draws = np.random.default_rng(self.settings.seed).random(len(user_ids), np.float32)
        drawn = user_ids.filter(draws < shares.astype(np.float32)[identities])
        block = self.terms.read(drawn, int(intervals[first]))
        return Documents(block, len(self.terms.word_topics), intervals)

    def _subjects(self) -> list[dict[str, Any]]:
        record, rows = self._record, []
        if not (documents := self._documents):
            return []
        is_alive = record.ledger.sizes > 0
        stored = community_columns(self.communities, "changes").read(documents.user_ids)
        places = places_in(documents.user_ids, stored["user_id"])
        changes = unpack_changes(stored, places, read_names(self.communities))
        for step, codes in enumerate(record.codes_of(len(documents.user_ids), changes)):
            # A long run describes its communities ever less often, and always when they change.
            is_due = (
                step % (1 + step // _EVERY_STEP_UNTIL) == 0
                or (is_alive[step] != is_alive[step - 1]).any()
            )
            if step >= record.first_new and is_due:
                found = [
                    {
                        "interval": int(record.intervals[step]),
                        "identity": code,
                        **self._spelt(one, step),
                    }
                    for code, one in documents.of_communities(step, codes).items()
                ]
                labels = make_labels([one | {"phrases": {}} for one in found])
                rows += [one | {"label": label} for one, label in zip(found, labels, strict=True)]
        return rows

    def _bursts_and_surges(self) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        record, documents = self._record, self._documents

        def told(found: dict[str, Any], relevance: np.ndarray | float) -> dict[str, Any]:
            start, peak = found.pop("step"), found["peak"]
            dates = {"interval": int(record.intervals[start]), "peak": int(record.intervals[peak])}
            subject = (
                self._spelt(documents.of_burst(start, peak, relevance), peak) if documents else {}
            )
            return {"words": [], "posts": []} | found | dates | subject

        shares = from_lists(record.topic_shares["shares"])
        bursts = [
            told(one._asdict(), self.terms.word_topics[:, one.topic] if self.terms else 1)
            for one in find_bursts(shares, self._first_rising)
        ]
        posts = self.timeline.posts[np.searchsorted(self.timeline.intervals, record.intervals)]
        surges = find_surges(posts) if documents else []
        return bursts, [told(one._asdict(), 1) for one in surges if one.step >= self._first_rising]

    def _spelt(self, subject: Subject, step: int) -> dict[str, Any]:
        assert self.terms and self._documents
        words = self.terms.vocabulary.terms.take(subject.words).to_pylist()
        authors = self._documents.user_ids.take(subject.authors).to_pylist()
        return {
            "words": words,
            "request": Request(int(self._record.intervals[step]), authors, words),
        }

    def _add_quotes(self, described: list[dict[str, Any]]) -> None:
        if self.terms:
            found = fetch_quotes(self.terms.posts, [one.pop("request") for one in described])
            for one, quotes in zip(described, found, strict=True):
                one["posts"] = quotes

    def _changes_of_subject(self, subjects: pa.Table) -> list[Event]:
        ledger, events = self._record.ledger, []
        steps = np.searchsorted(self._record.intervals, subjects["interval"].to_numpy())
        for code, rows in groups(subjects["identity"].to_numpy()):
            for now in changes_of_subject(subjects["words"].take(rows).to_pylist()):
                since, step = steps[rows[[now - WINDOW, now]]].tolist()
                if (
                    ledger.is_mature[since]
                    and (size := int(ledger.sizes[step, code])) >= LEAST_USERS
                ):
                    events.append(Event(step, "changed subject", code, (), size, since))
        return events

    def _is_before(self, step: int) -> pc.Expression:
        return pc.field("interval") < np.append(self._record.intervals, 2**62)[step]

    def _kept(self, kind: str) -> list[dict[str, Any]]:
        stored = (self.earlier / "evolution.json").read_json()[kind] if self.earlier else []
        return [
            one for one in stored if one["interval"] < self._record.intervals[self._first_rising]
        ]
