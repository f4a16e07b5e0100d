import os
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings
from toys import as_lines, hostile_posts, planted_posts, predict, save

from tlsm_spark.runtime.session import spark_session

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Toy jobs end before Java's optimising compiler pays back the core that it takes.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
# No result may depend on the machine's zone, so the tests run far from UTC.
os.environ["TZ"] = "Pacific/Chatham"


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that the other processes have the rest done with it."""
    items.sort(key=lambda item: item.path.name != "test_commands.py")


@pytest.fixture(scope="session")
def spark():
    with spark_session() as session:
        yield session


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    return save(tmp_path_factory.mktemp("in") / "posts.jsonl", as_lines(planted_posts()))


@pytest.fixture(scope="session")
def answered(spark, tmp_path_factory):
    """The folder of a finished run on `hostile_posts`, which no test may change."""
    folder = tmp_path_factory.mktemp("answered")
    save(folder / "in/key@<b>notes.txt", "no posts")
    save(folder / "in/posts.jsonl", as_lines([*hostile_posts(), "{broken"]))
    changes = {"topics.count": 6, "latent.dimensions": 8, "communities.store_graph": True}
    predict(spark, folder / "in", folder / "run", changes)
    return folder / "run"


@pytest.fixture
def broadcasts(spark, monkeypatch):
    """Counts by module the values that are sent to the executors, which shows work done there."""
    senders, send = Counter(), spark.sparkContext.broadcast

    def counting(value):
        senders[Path(sys._getframe(1).f_code.co_filename).name] += 1
        return send(value)

    monkeypatch.setattr(spark.sparkContext, "broadcast", counting)
    return senders
