from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from toys import as_lines, post, predict, save

from tlsm_spark.config import load_settings
from tlsm_spark.errors import UserError
from tlsm_spark.posts.intervals import MOST_INTERVALS, Timeline
from tlsm_spark.runtime.limits import require_memory_for


def timeline_of(hours, **changes):
    activity = pa.table({"hour": hours, "posts": np.ones(len(hours), int)})
    return Timeline.of(activity, load_settings(changes=changes))


def test_too_many_intervals_are_refused():
    hours = np.arange(MOST_INTERVALS + 1)
    timeline_of(hours[1:], interval="1h").require_few_enough()
    with pytest.raises(UserError, match="longer --interval"):
        timeline_of(hours, interval="1h").require_few_enough()


def test_weeks_count_from_a_monday_or_from_the_start():
    thursday = [(date(2024, 1, 4) - date(1970, 1, 1)).days * 24]
    for changes, first in [({}, "2024-01-01"), ({"input.start": "2024-01-03"}, "2024-01-03")]:
        timeline = timeline_of(thursday, interval="1w", **changes)
        assert timeline.label(timeline.intervals[0]) == first


def test_more_users_than_the_driver_holds_are_refused(spark):
    require_memory_for(10**7, 5 * 10**7, load_settings())
    with pytest.raises(UserError, match="--min-posts"):
        require_memory_for(10**10, 10**10, load_settings())


def test_edges_count_against_the_driver_only_where_it_must_hold_them():
    def check(method):
        changes = {"communities.method": method, "communities.consensus": False}
        require_memory_for(10**6, 10**6, load_settings(changes=changes | {"spark.driver_gb": 2.5}))

    check("auto")
    check("label-propagation")
    with pytest.raises(UserError, match="method=label-propagation"):
        check("louvain")


def test_a_missing_jar_is_named_before_any_work(spark, tmp_path):
    source = save(tmp_path / "posts.jsonl", as_lines([post()]))
    with pytest.raises(UserError, match=r"--packages io\.graphframes:graphframes-spark4"):
        predict(spark, source, tmp_path / "run", {"communities.method": "label-propagation"})
    assert not (tmp_path / "run").exists()
