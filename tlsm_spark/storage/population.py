"""A run's users, as the sample that the driver fits models to and the blocks that apply them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from pandas.util import hash_array

from tlsm_spark.config import Settings
from tlsm_spark.numeric.arrays import slices
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.user_frames import Work, map_blocks
from tlsm_spark.storage.user_tables import Columns, write_user_table

# A sample has up to so many documents for each user that the setting allows it. Where users have
# far more, it still takes this share of that number of users.
_SAMPLED_DOCUMENTS, _LEAST_SAMPLE = 10, 1 / 8
# A sample of nearly everyone would save nothing.
_NEARLY_ALL = 0.7
# A block pays for each interval that it goes through, so a long run has larger ones.
_BLOCK_DOCUMENTS, _DOCUMENTS_AN_INTERVAL = (60_000, 300_000), 200
_HASHED_AT_ONCE = 100_000


@dataclass(frozen=True)
class Population:
    """The sorted `user_ids`, which the file `roster` lists too, in so many `blocks`.

    The sample is a `share` of them. Neither depends on the cluster, so no result does.
    """

    user_ids: pa.Array
    roster: Location
    share: float = 1
    blocks: int = 1

    @classmethod
    def of(
        cls,
        user_ids: pa.Array,
        roster: Location,
        documents: int,
        intervals: int,
        settings: Settings,
    ) -> Population:
        """A document is what a user posted in an interval. A small corpus is one block."""
        users, wanted = len(user_ids), settings.sample.users
        affordable = min(wanted / users, _SAMPLED_DOCUMENTS * wanted / max(1, documents))
        if (share := max(affordable, _LEAST_SAMPLE * wanted / users)) > _NEARLY_ALL:
            return cls(user_ids, roster)
        size = np.clip(_DOCUMENTS_AN_INTERVAL * intervals, *_BLOCK_DOCUMENTS)
        blocks = np.ceil(max(users / settings.latent.block_rows, documents / size, 2))
        return cls(user_ids, roster, share, min(users, int(blocks)))

    @cached_property
    def sample(self) -> np.ndarray:
        """The sampled users' places in `user_ids`. An update keeps them, or the most of them."""
        if self.share == 1:
            return np.arange(len(self.user_ids))
        draws = uniform_draws(self.user_ids)
        return np.flatnonzero(draws <= max(self.share, draws.min()))

    @cached_property
    def sample_ids(self) -> pa.Array:
        return self.user_ids if self.share == 1 else self.user_ids.take(self.sample)

    def all_sampled(self) -> Population:
        """For a method that needs every user at once, and so holds them all on the driver."""
        return self if self.share == 1 else replace(self, share=1, blocks=1)

    def map[Summary](
        self,
        work: Work[Summary],
        sources: list[Columns],
        schema: str = "user_id string",
        target: Location | None = None,
    ) -> list[Summary]:
        """Call `work(user_ids, *tables)` on each block, with its rows of each of the `sources`.

        It returns the block's rows of the `target` table, which has that `schema`, and a summary.
        The summaries come back in order of block. A lone block is not worth a Spark job.
        """
        if self.blocks > 1:
            firsts = self.user_ids.take(np.arange(self.blocks) * len(self.user_ids) // self.blocks)
            return map_blocks(work, [Columns([self.roster], []), *sources], firsts, schema, target)
        table, summary = work(self.user_ids, *(one.read(self.user_ids) for one in sources))
        if target:
            write_user_table(target, table)
        return [summary]


def uniform_draws(user_ids: pa.Array, seed: int = 2**31) -> np.ndarray:
    """Return a number between 0 and 1 for each user, which depends on the id and the seed alone."""
    draws = np.empty(len(user_ids))
    for some in slices(len(user_ids), _HASHED_AT_ONCE):
        names = user_ids[some].to_numpy(zero_copy_only=False)
        draws[some] = (hash_array(names, hash_key=f"{seed:016}", categorize=False) + 1.0) / 2**64
    return draws
