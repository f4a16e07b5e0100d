"""The paper's baselines as methods of the backtest."""

from functools import cached_property

import numpy as np

from tlsm_spark.communities.partition import number_by_size
from tlsm_spark.evaluation.archive import Archive
from tlsm_spark.evaluation.baselines.appel import Appel
from tlsm_spark.evaluation.baselines.danmf import Danmf
from tlsm_spark.evaluation.baselines.fani2017 import Fani2017
from tlsm_spark.evaluation.baselines.hu import Hu
from tlsm_spark.evaluation.baselines.link_louvain import LinkLouvain
from tlsm_spark.evaluation.baselines.model import BaselineModel, Rows
from tlsm_spark.evaluation.baselines.rrn import Rrn
from tlsm_spark.evaluation.baselines.timesvdpp import TimeSvd
from tlsm_spark.evaluation.methods import Forecast, Method
from tlsm_spark.numeric.arrays import unit_rows
from tlsm_spark.profiles.stage import Snapshots

BASELINES: dict[str, type[BaselineModel]] = {
    "appel": Appel,
    "hu": Hu,
    "fani2017": Fani2017,
    "danmf": Danmf,
    "link-louvain": LinkLouvain,
    "timesvdpp": TimeSvd,
    "rrn": Rrn,
}


class Baseline(Method):
    """Gives a model every document before the test interval."""

    def __init__(self, snapshots: Snapshots, model: BaselineModel, archive: Archive) -> None:
        super().__init__(snapshots)
        self._model, self._archive = model, archive

    @cached_property
    def _documents(self) -> tuple[np.ndarray, ...]:
        """Each document's author, interval and unit topic counts, in order of time."""
        parts = (
            (one.users, np.full(len(one.users), one.interval), unit_rows(one.counts))
            for one in self.snapshots.preferences().by_interval()
        )
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def forecast(self, interval: int, users: np.ndarray) -> Forecast:
        end = np.searchsorted(self._documents[1], interval)
        authors, intervals, preferences = (column[:end] for column in self._documents)
        documents = Rows(np.searchsorted(users, authors), intervals)
        past = self._archive.past(users, documents, preferences)
        prediction = self._model.predict(past, self.count_for(users))
        if prediction.labels is not None:
            return Forecast(number_by_size(prediction.labels), prediction.vectors)
        vectors = prediction.vectors
        assert vectors is not None
        return Forecast(self.communities_of(vectors), vectors)
