"""A line for each stage of a run, and the time left while a long one works."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from rich.console import Console

from tlsm_spark.runtime.counting import COUNTS, Count
from tlsm_spark.runtime.internals import running_steps

# A terminal's line is redrawn. A log gets a new one, and so far less often.
_TERMINAL_SECONDS, _LOG_SECONDS = 1, 30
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
    "waiting": "finishing the activity forecast and the article ranker",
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

    @contextmanager
    def working_on(self, stage: str) -> Iterator[None]:
        # Any other stage is named after a method under evaluation.
        doing, console = (
            _DOING.get(stage, "forecasting and scoring each test interval"),
            self._console,
        )
        with ExitStack() as stack:
            if console.is_terminal:
                line = stack.enter_context(console.status(f"{stage}: {doing}"))
                stack.enter_context(
                    _watching(lambda x: line.update(f"{stage}: {doing}{x}"), _TERMINAL_SECONDS)
                )
            elif not console.quiet:
                console.print(f"{stage:<16}{doing} ...")
                stack.enter_context(
                    _watching(lambda x: console.print(f"{stage:<16}{doing}{x}"), _LOG_SECONDS)
                )
            yield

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


@contextmanager
def _watching(show: Callable[[str], None], seconds: float) -> Iterator[None]:
    """Every so many seconds, show how far this thread's loop is, or else Spark's largest step."""
    owner, is_over = threading.get_ident(), threading.Event()

    def watch() -> None:
        while not is_over.wait(seconds):
            # The job itself tells of a Spark that has failed.
            with suppress(Exception):
                count = COUNTS.get(owner) or _largest_step()
                show(f": {count}" if count else "")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()


def _largest_step() -> Count | None:
    steps = running_steps()
    if not steps:
        return None
    total, done, submitted = max(steps)
    return Count("task", done, total, time.monotonic() - (time.time() - submitted))
