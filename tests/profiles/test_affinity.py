import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tlsm_spark.profiles.affinity import Affinity, Agenda

USERS, NEWS = np.arange(60), 3


def after_a_day_of_news(days_since, coverage=1):
    """Users write on the topic `user % 3`. The first 30 post on a day when all take up the NEWS."""
    affinity, usual = Affinity(60, Agenda(4), 0.95), 20 * np.eye(4, dtype=np.float32)[USERS % 3] + 1
    for day in range(10):
        affinity.update(day, USERS, usual)
    affinity.update(10, USERS[:30], usual[:30] + 200 * np.eye(4, dtype=np.float32)[NEWS], coverage)
    for day in range(11, 11 + days_since):
        affinity.update(day, USERS, usual)
    return affinity, 11 + days_since


def test_the_news_of_a_past_day_is_not_taken_for_an_interest():
    affinity, day = after_a_day_of_news(3)
    shares, averages = affinity.predicted_shares(USERS, day), affinity.average_shares(USERS, day)
    assert averages[:30, NEWS].min() > 3 * averages[30:, NEWS].max() / 2
    assert shares[:30, NEWS].max() < 1.2 * shares[30:, NEWS].min() < 0.1
    assert shares.argmax(axis=1).tolist() == (USERS % 3).tolist()


def test_the_last_days_news_reaches_those_who_were_silent_so_far_as_the_day_is_whole():
    whole, partial, past = (
        affinity.predicted_shares(USERS[30:], day)[:, NEWS].mean()
        for affinity, day in (after_a_day_of_news(*one) for one in ((0, 1), (0, 0.2), (3, 1)))
    )
    assert whole > 3 * partial > 3 * past


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.5, 1.0]))
def test_lazy_decay_equals_decaying_everyone_and_the_agenda_survives_storing(seed, decay):
    random, affinity = np.random.default_rng(seed), Affinity(6, Agenda(3), decay)
    given_so_far = np.zeros((6, 3))
    for interval in range(-3, 20):
        users = np.flatnonzero(random.random(6) < 0.4)
        counts = random.gamma(1, 5, (len(users), 3)).astype(np.float32)
        given_so_far *= decay
        given_so_far[users] += counts / np.sqrt(counts.sum(axis=1, keepdims=True))
        affinity.update(interval, users, counts)
    expected = given_so_far + 6 * affinity.agenda.mean
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(affinity.average_shares(np.arange(6), 20), expected, 1e-4)
    assert affinity.predicted_shares(np.arange(6), 20).sum(axis=1) == pytest.approx(1, 1e-5)
    restored = Agenda(3)
    affinity.agenda.keep_checkpoint()
    restored.restore(affinity.agenda.checkpoint)
    np.testing.assert_array_equal(restored.forecast(), affinity.agenda.forecast())
