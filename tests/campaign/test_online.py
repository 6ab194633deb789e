"""Each kind's expected gain and its step of Bayes' rule, against their definitions."""

import numpy as np
import pytest
from scipy import stats

from raterwise.kinds.classes import online as classes
from raterwise.kinds.numbers import online as numbers
from raterwise.methods.online import ANSWER


def fall_in_brier(p, matrix):
    joint = p[:, None] * matrix
    after = sum(column.sum() * (1 - ((column / column.sum()) ** 2).sum()) for column in joint.T)
    return 1 - (p**2).sum() - after


@pytest.mark.parametrize("k", [2, 3, 20])
def test_the_gain_for_classes_is_the_expected_fall_of_the_brier_score(k):
    rng = np.random.default_rng(k)
    rows, coin = rng.dirichlet(np.ones(k), 5), np.where(np.eye(k), 0.8, 0.2 / (k - 1))
    expected = [fall_in_brier(p, coin) for p in rows]
    np.testing.assert_allclose(classes.expected_gain(rows, 0.8), expected)


def test_the_gain_for_numbers_is_the_fall_of_the_variance():
    variance = np.array([0.1, 1, 30])
    after = 1 / (1 / variance + 1 / 2)
    np.testing.assert_allclose(numbers.expected_gain(variance, 2.0), variance - after)


@pytest.mark.parametrize("has_matrices", [True, False])
def test_an_answer_moves_the_classes_by_bayes_rule(has_matrices):
    prior, belief, coin = (
        np.array([0.5, 0.3, 0.2]),
        np.array([0.1, 0.2, 0.7]),
        0.1 + 0.7 * np.eye(3),
    )
    matrix = np.random.default_rng(0).dirichlet(np.ones(3), 3) if has_matrices else coin
    given = matrix[None] if has_matrices else None
    model = classes.OnlineClasses(prior, np.array([0.8]), given, np.arange(1))
    beliefs = np.array([belief, belief])
    support = model.observe(beliefs, np.array([(0, 0, -1, 1, 1), (1, 7, -1, np.nan, 0.5)], ANSWER))
    joint = belief * np.array([matrix[:, 1], matrix[:, 2] ** 0.5])
    np.testing.assert_allclose(beliefs, joint / joint.sum(axis=1, keepdims=True))
    assert support[0] == pytest.approx(np.log(belief @ matrix[:, 1] / (prior @ matrix[:, 1])))
    np.testing.assert_allclose(model.doubt(beliefs), 1 - beliefs.max(axis=1))


def test_an_answer_moves_a_number_by_bayes_rule():
    bias, gain, noise = np.array([[1.0], [0.5], [0.8]])
    model = numbers.OnlineNumbers.of(10, 2, bias, gain, noise, np.arange(1))
    grid, beliefs = np.linspace(-10, 30, 4001), np.array([[11, 1.0, 1.0]])
    likelihood = stats.norm.pdf(12.5, 10 + bias + gain * (grid - 10), np.sqrt(model.noise))
    before, blind = stats.norm.pdf(grid, 11, 1), stats.norm.pdf(grid, 10, 2)
    gained = model.gain(beliefs, np.zeros(1, np.int32))
    support = model.observe(beliefs, np.array([(0, 0, -1, 12.5, 1)], ANSWER))
    mean = np.average(grid, weights=before * likelihood)
    variance = np.average((grid - mean) ** 2, weights=before * likelihood)
    np.testing.assert_allclose([*beliefs[0, :2], *gained], [mean, variance, 1 - variance])
    np.testing.assert_allclose(support, np.log(before @ likelihood / (blind @ likelihood)))


def test_a_campaign_gains_the_expected_fall_in_its_own_error():
    rng, accuracy = np.random.default_rng(0), np.array([0.7])
    rows, even = rng.dirichlet(np.ones(4), 20), 0.1 + 0.6 * np.eye(4)
    for given in (None, rng.dirichlet(np.ones(4), (1, 4))):
        model = classes.OnlineClasses(np.full(4, 0.25), accuracy, given, np.arange(1))
        joint = rows[:, :, None] * (even if given is None else given[0])
        chance = joint.sum(axis=1)
        after = sum(chance[:, a] * model.error(joint[:, :, a] / chance[:, [a]]) for a in range(4))
        gain = model.gain(rows, np.zeros(20, np.int32))
        np.testing.assert_allclose(gain, model.error(rows) - after, atol=1e-12)
