import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from reference import unit
from toys import planted_vectors

from tlsm_spark.communities.stage import Inputs, write_communities
from tlsm_spark.config import load_settings
from tlsm_spark.latent.recording import Recorder, write_topic_shares
from tlsm_spark.storage.location import Location
from tlsm_spark.storage.population import Population
from tlsm_spark.storage.user_tables import user_table, write_user_table

USERS, WIDTH, DAYS = 20_000, 16, 5
APART = np.arange(0, USERS, USERS // 25)


def communities_of(positions_on, tmp_path):
    folder, recorder = Location.of(tmp_path), Recorder(USERS, WIDTH)
    for day in range(DAYS):
        recorder.note(day, np.arange(USERS), positions_on(day), np.ones(2))
    ids = pa.array([f"u{user:05}" for user in range(USERS)])
    write_user_table(folder / "users", user_table(ids, recorder.columns()))
    write_topic_shares([recorder.topic_shares], folder)
    settings = load_settings(None, {"latent.dimensions": WIDTH})
    population = Population(ids, folder / "users", share=0.05)
    write_communities(population, Inputs(folder), DAYS - 1, settings, folder / "out")
    return pd.read_parquet(tmp_path / "out/communities.parquet")["community"].to_numpy()


@pytest.mark.parametrize(("noise", "is_tight"), [(0.1, True), (3, False)])
def test_a_few_users_far_from_everyone_are_a_community_if_they_are_alike(tmp_path, noise, is_tight):
    positions = np.pad(planted_vectors(USERS, 4, 8, noise=0.5)[0], [(0, 0), (0, 8)])
    scatter = noise * np.random.default_rng(0).random((len(APART), WIDTH)) ** 4
    positions[APART] = unit(np.eye(WIDTH)[-1] + scatter)
    found = communities_of(lambda day: positions, tmp_path)
    assert np.flatnonzero(found == 4).tolist() == (APART.tolist() if is_tight else [])


def test_those_who_stay_where_a_community_was_are_no_niche(tmp_path):
    positions, groups = planted_vectors(USERS, 4, WIDTH, noise=0.2)
    later = positions.copy()
    leavers = np.setdiff1d(np.flatnonzero(groups == 0), APART)
    later[leavers] = positions[leavers + 1]
    communities_of(lambda day: later if day > 1 else positions, tmp_path)
    assert Location.of(tmp_path / "out/niches.json").read_json() == []
