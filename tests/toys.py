"""Small inputs with a known structure."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from reference import unit
from rich.console import Console
from scipy import sparse

from tlsm_spark import pipeline
from tlsm_spark.config import load_settings
from tlsm_spark.runtime.progress import Progress
from tlsm_spark.synthetic.themes import THEMES

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the real data is not beside the project")

SMALL = {"topics.count": 4, "topics.engagement": 2, "topics.rounds": 6, "latent.dimensions": 4}


def planted_vectors(users, groups, width, noise=0.15, seed=0):
    """Return non-negative unit vectors and their groups, each of which leans on its own axes."""
    random = np.random.default_rng(seed)
    labels = np.arange(users) % groups
    vectors = noise * random.random((users, width)) + (np.arange(width) % groups == labels[:, None])
    return unit(vectors).astype(np.float32), labels


def planted_documents(documents, topics, words_each=20, length=30, seed=0):
    """Return counts in which topic k owns the k-th run of words, and each document mixes two."""
    random = np.random.default_rng(seed)
    counts = np.zeros((documents, topics * words_each), np.float32)
    for row in counts:
        chosen = random.choice(random.integers(topics, size=2), length, p=[0.8, 0.2])
        np.add.at(row, chosen * words_each + random.integers(words_each, size=length), 1)
    return sparse.csr_array(counts)


def planted_posts(users=48, groups=3, days=4, seed=0):
    """User `u<n>` writes on the theme n % groups, and is silent on about a fifth of the days."""
    random, posts = np.random.default_rng(seed), []
    for day in range(days):
        for user in range(users):
            if day == user % days or random.random() < 0.75:
                words = random.choice(THEMES[2 * (user % groups)].split(), 15)
                instant = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(day, hours=user % 24)
                posts.append(post(len(posts), f"u{user}", instant.isoformat(), " ".join(words)))
    return posts


MARKUP = '</script><img src=x onerror="window.hacked=1"><a href="https://evil.example">{{7*7}}</a>'
HOSTILE_HANDLES = {0: MARKUP, 1: "=CMD()|calc", 2: "a\x1b[31m\x00;=1+1", 4: "Ann_Kitchener"}
MOVERS = (30, 33)


def hostile_posts():
    """As `planted_posts` for eight days, with handles, hashtags and markup.

    The MOVERS leave football for cooking on the fifth day. Cooks write one cook's handle as a word.
    """
    posts = planted_posts(days=8)
    for one in posts:
        user = int(one["user_id"][1:])
        group = 1 if user in MOVERS and one["created_at"] >= "2024-01-05" else user % 3
        words = np.random.default_rng(one["id"]).choice(THEMES[2 * group].split(), 15)
        one["text"] = " ".join([*words, "@outsider", *["annkitchener outsider"] * 2 * (group == 1)])
        one["text"] += f" {MARKUP}\ud83d" * (group == 2)
        one["handle"] = HOSTILE_HANDLES.get(user, f"Handle{user}x")
        one["hashtags"] = [["matchday"], ["annkitchenerfans"], ["<b>x</b>"]][group]
    return [*posts, post(9999, "wordless", text="and the")]


def post(post_id=1, user_id="ann", created_at="2024-01-01T10:00:00Z", text="hello world", **more):
    return {"id": post_id, "user_id": user_id, "created_at": created_at, "text": text, **more}


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **{"lineterminator": "\n", **dialect})
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_lines(records):
    return "".join((one if isinstance(one, str) else json.dumps(one)) + "\n" for one in records)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def predict(spark, source, output, changes=None, config=None):
    settings = load_settings(config, SMALL | (changes or {}))
    return pipeline.predict(
        spark, str(source), str(output), settings, Progress(Console(quiet=True))
    )


def communities_of(run):
    table = pq.read_table(run / "communities.parquet").to_pydict()
    return dict(zip(table["user_id"], table["community"], strict=True))


def positions_of(run):
    return np.array(
        pq.read_table(run / "embeddings.parquet").sort_by("user_id")["vector"].to_pylist()
    )


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
