"""A finished run, opened so that a benchmark can repeat one stage on that stage's real input."""

import json
from dataclasses import replace

from tlsm_spark.config import Settings
from tlsm_spark.latent.recording import read_positions
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.profiles.stage import Snapshots
from tlsm_spark.profiles.term_stage import Terms
from tlsm_spark.storage.location import Location


class Staged:
    def __init__(self, spark, output):
        record, root = (
            json.loads((output / "run.json").read_text()),
            Location.parse(spark, str(output)),
        )
        self.spark, self.settings = spark, Settings.model_validate(record["settings"])
        self.folders = {name: root / one for name, one in record["stages"].items()}
        self.posts = Posts.load(self.folders["posts"], self.settings)

    def snapshots(self):
        """Those of all the users, and not of a sample."""
        terms = Terms.load(self.folders["terms"], self.folders["topics"], self.posts, self.settings)
        snapshots = Snapshots.of_terms(terms, self.folders.get("projection"), self.settings)
        return replace(snapshots, transition=self.folders["transition"]).of_everyone()

    def history(self):
        return self.snapshots().replay().before(self.posts.timeline.last + 1)

    def positions(self):
        return read_positions(self.folders["latent"])[1]
