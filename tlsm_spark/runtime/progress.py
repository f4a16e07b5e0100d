"""A line for each stage of a run."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from rich.console import Console

_DOING = {
    "posts": "reading posts",
    "topics": "fitting topics",
    "preferences": "storing the topic vectors",
    "terms": "counting each user's terms in each interval",
    "drift": "looking for words that the topics lack",
    "projection": "finding the main axes of the users' terms",
    "transition": "learning how one interval leads to the next",
    "graphs": "joining the snapshot graphs",
    "latent": "moving users through the latent space",
    "activity": "forecasting who will post",
    "ranker": "fitting the article ranker",
    "readers": "storing each user's profile for the ranker",
    "prediction": "joining the predicted graph",
    "communities": "finding communities",
    "answers": "describing the communities and tracing their past",
    "report": "writing the report",
    "labels": "reading the labels",
    "gold": "collecting the links of the test intervals",
    "first-posts": "collecting the first posts of new links and threads",
    "follows": "reading who follows whom",
    "archive": "collecting the posts' words and mentions for the baselines",
    "results": "writing the scores and the plots",
}
_SHOWN_COUNTS = (
    "posts",
    "users",
    "words",
    "tokens",
    "snapshots",
    "rounds",
    "edges",
    "links",
    "communities",
    "events",
)


class Progress:
    def __init__(self, console: Console) -> None:
        self._console = console

    def working_on(self, stage: str) -> AbstractContextManager[Any]:
        # Any other stage is named after a method under evaluation.
        doing = _DOING.get(stage, "forecasting and scoring each test interval")
        if self._console.is_terminal:
            return self._console.status(f"{stage}: {doing}")
        self._console.print(f"{stage:<16}{doing} ...")
        return nullcontext()

    def note(self, text: str) -> None:
        self._console.print(text)

    def finished(
        self, stage: str, seconds: float, summary: Mapping[str, Any], reused: bool
    ) -> None:
        values = {name: summary[name] for name in _SHOWN_COUNTS if name in summary}
        counts = [
            f"{len(one) if isinstance(one, list) else one:,} {name}" for name, one in values.items()
        ]
        took = "reused" if reused else f"{seconds:.1f} s"
        self._console.print(f"{stage:<16}{took:>7}  {', '.join(counts)}".rstrip())
