"""How far a long loop on the driver has come, for whatever shows a stage's progress."""

import threading
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Count(NamedTuple):
    noun: str
    done: int
    total: int
    started: float

    def __str__(self) -> str:
        told = f"{self.noun} {min(self.done + 1, self.total):,} of {self.total:,}"
        if not self.done:
            return told
        seconds = (time.monotonic() - self.started) * (self.total - self.done) / self.done
        left = f"{seconds / 60:.0f} min" if seconds >= 90 else f"{seconds:.0f} s"
        return f"{told}, about {left} left in this step"


# The loop that each thread is in, if any.
COUNTS: dict[int, Count] = {}


def counted[Item](items: Iterable[Item], noun: str, total: int) -> Iterator[Item]:
    thread, started = threading.get_ident(), time.monotonic()
    try:
        for done, item in enumerate(items):
            COUNTS[thread] = Count(noun, done, total, started)
            yield item
    finally:
        COUNTS.pop(thread, None)
