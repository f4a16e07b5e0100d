"""Whether a run finds 50 users who write on a theme of their own, among a million."""

import argparse
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import generated
from shapes import time_job

from tlsm_spark.synthetic.generator import FIRST_DAY
from tlsm_spark.synthetic.themes import CHATTER, FILLER

MEMBERS, POSTS_EACH, DAYS = 50, 20, 61
THEME = "falconry hawk kestrel jesses lure mews talons perch quarry hood glove moult"


def planted_posts(random):
    """As in the generated posts, about half the words are the theme's and the rest anyone's."""

    def text():
        kinds = (THEME, 7), (FILLER, 5), (CHATTER, 1)
        return " ".join(x for words, count in kinds for x in random.choice(words.split(), count))

    # Their ids lie among the others', so that they fall in many blocks.
    members = [f"user{number}x" for number in random.choice(10**6, MEMBERS, replace=False)]
    rows = [
        (f"{user}-{number}", user, FIRST_DAY + timedelta(random.uniform(0, DAYS)), text())
        for user in members
        for number in range(POSTS_EACH)
    ]
    return pd.DataFrame(rows, columns=["post_id", "user_id", "created_at", "text"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("bench-data"), help="a folder for inputs")
    parser.add_argument("--users", type=int, default=10**6)
    arguments = parser.parse_args()
    others = generated(arguments.work, "paper", users=arguments.users)
    with tempfile.TemporaryDirectory(dir=arguments.work) as folder:
        posts, run = Path(folder, "posts"), Path(folder, "run")
        posts.mkdir()
        for file in others.iterdir():
            (posts / file.name).symlink_to(file.absolute())
        planted = planted_posts(np.random.default_rng(0))
        planted.to_parquet(
            posts / "niche.parquet", coerce_timestamps="ms", allow_truncated_timestamps=True
        )
        time_job("With a niche", "tlsm", "predict", posts, run)
        found = pd.read_parquet(run / "communities.parquet").set_index("user_id")["community"]
    theirs = found[planted["user_id"].unique()].value_counts()
    print(
        f"{theirs.iloc[0]} of the {MEMBERS} are in one community, of "
        f"{(found == theirs.index[0]).sum():,} members. The run has {found.nunique()} communities."
    )


if __name__ == "__main__":
    main()
