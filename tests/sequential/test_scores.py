import numpy as np
import pytest
from skactiveml import pool

from robal_lite.sequential import ensemble_variance, top_scores, uncertainty, vote_entropy

METHODS = ["margin", "least_confident", "entropy"]


@pytest.mark.parametrize("classes", [2, 3, 30, 100])
@pytest.mark.parametrize("method", METHODS)
def test_uncertainty_agrees_with_scikit_activeml(method, classes):
    P = np.random.default_rng(0).dirichlet(np.full(classes, 0.3), 5000)
    expected = pool.uncertainty_scores(P, method=method.replace("margin", "margin_sampling"))
    np.testing.assert_allclose(uncertainty(P, method), expected, atol=1e-12)


@pytest.mark.parametrize("classes", [3, 30, 100])
def test_two_classes_that_share_the_lead_leave_no_margin(classes):
    P = np.asfortranarray(np.eye(classes) + np.roll(np.eye(classes), 1, axis=1)) / 2
    for method, expected in zip(METHODS, [1, 0.5, np.log(2)], strict=True):
        np.testing.assert_allclose(uncertainty(P, method), expected)


def test_the_three_methods_can_disagree():
    P = [[0.5, 0.5, 0, 0], [0.4, 0.3, 0.3, 0], [0.45, 0.19, 0.18, 0.18]]
    assert [uncertainty(P, method).argmax() for method in METHODS] == [0, 1, 2]


@pytest.mark.parametrize("method", METHODS)
def test_certainty_scores_zero(method):
    np.testing.assert_array_equal(uncertainty([[0, 1], [1, 0]], method), [0, 0])
    np.testing.assert_array_equal(uncertainty([[1]], method), [0])


@pytest.mark.parametrize("members", [1, 7, 255, 256])
def test_vote_entropy_agrees_with_scikit_activeml(members):
    votes = np.random.default_rng(0).integers(4, size=(600, members))
    votes[0] = 1
    np.testing.assert_allclose(vote_entropy(votes), pool.vote_entropy(votes, range(4)), atol=1e-12)
    assert vote_entropy([list("aabc")])[0] == pytest.approx(1.5 * np.log(2))


def test_ensemble_variance_divides_by_the_members():
    np.testing.assert_allclose(ensemble_variance([[1, 2, 3], [5, 5, 5]]), [2 / 3, 0])


def test_ties_are_settled_by_the_seed_and_not_by_rounding():
    noise = 1e-14 * np.random.default_rng(0).normal(size=6)
    picks = [tuple(top_scores(np.ones(6), 2, rng=seed)) for seed in range(200)]
    assert picks == [tuple(top_scores(1 + noise, 2, rng=seed)) for seed in range(200)]
    assert len(set(picks)) == 15


def test_a_huge_score_does_not_make_the_rest_tie():
    assert all(list(top_scores([1e30, 1, 3, 2], 2, rng=seed)) == [0, 2] for seed in range(10))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: uncertainty([[1, 0], [0.2, 0.2]], "margin"), "row 1 sums to 0.4"),
        (lambda: uncertainty([[1, 0], [2, -1]], "margin"), "negative in row 1"),
        (lambda: uncertainty([[1, 0]] * 3 + [[np.nan, 1]], "margin"), "nan in row 3"),
        (lambda: uncertainty([[1, 0]], "doubt"), "method must be one of"),
        (lambda: vote_entropy(["a", "b"]), "votes must be 2-D"),
        (lambda: vote_entropy([[0, np.nan]]), "votes has nan in row 0"),
        (lambda: top_scores([1, 2], 3), "n must be at most 2"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
