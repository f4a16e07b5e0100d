from dataclasses import replace

import numpy as np
import pytest

from tlsm_spark.evaluation.metrics import auc
from tlsm_spark.forecast.activity import WINDOW, Activity, forecast_activity, forecast_turnout
from tlsm_spark.numeric.logistic import calibration_error
from tlsm_spark.sources.checks import Numbered

USERS = 2000


def activity_of(rates, period=1, seed=0):
    """Draw posts at these (users, intervals) rates."""
    posts = np.random.default_rng(seed).poisson(rates).clip(max=255).astype(np.uint8)
    slots = np.where(posts > 0, 8, 0).astype(np.uint8)
    return Activity(np.arange(rates.shape[1]), posts, slots, np.zeros(len(posts), bool), period)


def steady(intervals):
    return np.random.default_rng(1).lognormal(-1, 1.2, (USERS, 1)) * np.ones(intervals)


@pytest.mark.parametrize("interval", [33, 35], ids=["weekend", "weekday"])
def test_chances_are_near_the_true_ones_in_a_weekly_rhythm(interval):
    rates = steady(36) * np.where(np.arange(36) % 7 >= 5, 0.3, 1)
    activity = activity_of(rates, period=7)
    chances = forecast_activity(activity.before(interval), interval, seed=0).chances
    true, posted = 1 - np.exp(-rates[:, interval]), activity.posts[:, interval] > 0
    assert chances.sum() == pytest.approx(true.sum(), rel=0.08)
    assert auc(chances[posted], chances[~posted]) > auc(true[posted], true[~posted]) - 0.03
    assert calibration_error(chances, posted) < 0.04


def test_an_interval_cut_short_does_not_lower_the_forecast():
    random = np.random.default_rng(2)
    # Users come and go in spells, so the last interval tells much.
    spells = np.cumsum(random.random((USERS, 20)) < 0.2, axis=1) % 2
    rates = spells * steady(20) * 2
    whole = forecast_activity(activity_of(rates), 20, 0).chances.sum()
    rates[:, -1] *= 0.3
    cut = activity_of(rates)
    assert forecast_activity(cut, 20, 0).chances.sum() < 0.85 * whole
    aware = forecast_activity(replace(cut, coverage=0.3), 20, 0).chances.sum()
    assert aware == pytest.approx(whole, rel=0.1)


def test_the_range_holds_most_outcomes_when_news_moves_everyone():
    news = np.random.default_rng(3).lognormal(0, 0.3, 50)
    activity, communities = activity_of(steady(50)[:600] * news), np.arange(600) % 6
    inside = []
    for interval in range(20, 50):
        past = activity.before(interval)
        turnout = forecast_turnout(forecast_activity(past, interval, 0), communities)
        actual = np.bincount(communities, activity.posts[:, interval] > 0)
        inside.append((turnout.low <= actual) & (actual <= turnout.high))
    assert 0.7 < np.mean(inside) < 0.92


def test_a_group_that_falls_silent_is_dormant_but_not_one_that_rests_at_weekends():
    rates, communities = steady(21) + 0.5, np.arange(USERS) % 4
    rates[communities == 0, -3:] = 0
    rates[np.ix_(communities == 1, np.arange(21) % 7 >= 5)] = 0
    activity = activity_of(rates, period=7)
    turnout = forecast_turnout(forecast_activity(activity, 21, 0), communities)
    assert turnout.is_dormant.tolist() == [True, False, False, False]
    assert turnout.expected[0] < 1 < 200 < turnout.expected[1]
    assert turnout.expected == pytest.approx(np.bincount(communities, turnout.p_active))


@pytest.mark.parametrize("intervals", [1, 2, 3])
@pytest.mark.parametrize("coverage", [1, 0.5])
def test_a_short_run_of_two_users_gets_sound_numbers(intervals, coverage):
    activity = replace(activity_of(np.full((2, intervals), 9), 7), coverage=coverage)
    turnout = forecast_turnout(forecast_activity(activity, intervals, 0), np.array([0, -1]))
    assert ((turnout.p_active > 0.5) & (turnout.p_active < 1)).all()
    assert turnout.low[0] <= round(turnout.expected[0]) <= turnout.high[0] == 1


def test_only_a_window_of_the_past_is_kept():
    timeline = Numbered.among(np.arange(WINDOW + 5))
    activity = Activity.of(timeline, 3, np.array([0, 1]), np.array([2, WINDOW + 4]))
    assert activity.posts.shape == (3, WINDOW) and activity.posts[:, -1].tolist() == [0, 1, 0]
    assert activity.is_known.tolist() == [True, True, False]
    assert activity.before(WINDOW + 4).is_known.tolist() == [True, False, False]
