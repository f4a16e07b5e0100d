"""BCGD's loss when blocks follow a sample, beside that of solving each snapshot among everyone.

python benchmarks/following.py RUN [--set KEY=VALUE ...] [--share 0.2]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from staged import Staged

from tlsm_spark.config import changed
from tlsm_spark.graphs.snapshots import Moments
from tlsm_spark.latent.model import LatentModel
from tlsm_spark.latent.stage import model_of_sample
from tlsm_spark.latent.tracker import Follower
from tlsm_spark.runtime.session import spark_session


def losses(model, last, settings):
    """Return each snapshot's |G - YY'|^2 + lambda sum (1 - y . y(t-1)), over the users in G."""
    mover, found = model.mover, []
    previous = mover.positions.copy()
    for snapshot, _ in model.advance(last + 1):
        users = slice(None) if settings.latent.silent_users == "anchor" else snapshot.users
        sums = Moments.of(mover.preferences[users], mover.positions[users])
        error = sum(w * np.square(x).sum() for w, x in ((1, sums.xx), (-2, sums.xy), (1, sums.yy)))
        before, now = previous[snapshot.users], mover.positions[snapshot.users]
        drift = before.any(axis=1).sum() - np.vdot(before, now)
        found.append((error + settings.latent.smoothness * drift, np.square(sums.xx).sum()))
        previous[snapshot.users] = now
    return np.transpose(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--share", type=float, help="in place of the run's own")
    arguments = parser.parse_args()
    with spark_session() as spark:
        run = Staged(spark, arguments.run)
        settings = changed(run.settings, dict(one.split("=") for one in arguments.set))
        everyone, last = run.snapshots().under(settings), run.posts.timeline.last
        population = everyone.terms.population
        population = replace(population, share=arguments.share or population.share)
        sample, tracker = model_of_sample(replace(everyone, population=population), None)
        sample.finish(last)
        users = everyone.user_ids
        following = LatentModel(
            users, everyone.replay(), Follower(len(users), tracker.guides()), settings
        )
        ours = losses(following, last, settings)[0]
        sequential, norms = losses(model_of_sample(everyone, None)[0], last, settings)
    print(
        f"From a sample of {population.share:.0%}, the loss is {ours.sum() / sequential.sum():.3f} "
        f"times the sequential solver's, and {ours[-1] / sequential[-1]:.3f} in the last snapshot. "
        f"The sequential loss is {sequential.sum() / norms.sum():.2%} of |G|^2."
    )


if __name__ == "__main__":
    main()
