import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from sonorant.acoustic.estimator import GmmEstimator
from sonorant.acoustic.gmm import Gmm, Occupancy
from sonorant.acoustic.moments import gather_moments
from sonorant.acoustic.transforms import fmllr, lda, mllt, mllt_statistics, transformed


def random_gmm(rng, sizes, dimensions, spread=1.0):
    shape = (sum(sizes), dimensions)
    return Gmm(
        np.cumsum([0, *sizes], dtype=np.int32),
        np.concatenate([rng.dirichlet(np.full(size, 9)) for size in sizes]).astype("f4"),
        rng.normal(0, spread, shape).astype("f4"),
        rng.uniform(0.5, 2, shape).astype("f4"),
    )


def draw(rng, gmm, count):
    gaussians = rng.choice(len(gmm.weights), count, p=gmm.weights / gmm.weights.sum())
    frames = rng.normal(gmm.means[gaussians], np.sqrt(gmm.variances[gaussians]))
    return frames.astype("f4"), Occupancy.of_path(gmm.states[gaussians])


def log_densities(gmm, frames):
    each = norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances))
    return each.sum(axis=2) + np.log(gmm.weights)


@pytest.mark.parametrize(("count", "dimensions"), [(1, 1), (63, 13), (64, 39), (130, 40)])
def test_scores_match_scipy(count, dimensions):
    rng = np.random.default_rng(count)
    gmm = random_gmm(rng, [1, 7, 2, 33], dimensions)
    frames, wanted = rng.normal(size=(count, dimensions)).astype("f4"), np.array([3, 0, 1], "i4")
    expected = [logsumexp(log_densities(gmm, frames)[:, gmm.states == s], axis=1) for s in wanted]
    np.testing.assert_allclose(gmm.score(frames, wanted), expected, atol=0.01)


def test_shares_are_posteriors():
    rng = np.random.default_rng(0)
    gmm = random_gmm(rng, [3, 5], 4)
    frames, states = draw(rng, gmm, 300)
    shares = gmm.share(frames, states)
    found = np.zeros((300, 8))
    found[shares.frames, shares.owners] = shares.weights
    own = np.where(gmm.states == states.owners[:, None], log_densities(gmm, frames), -np.inf)
    np.testing.assert_allclose(found, softmax(own, axis=1), atol=0.03)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)


def test_splitting_recovers_a_known_mixture():
    rng = np.random.default_rng(1)
    truth, estimator = random_gmm(rng, [2, 2, 2], 5, spread=3), GmmEstimator()
    frames, states = draw(rng, truth, 30_000)
    moments = gather_moments(frames, states, 3)
    gmm = estimator.grow(estimator.initialise(moments), moments[:, 0], 6)
    for _ in range(40):
        gmm = estimator.update(gmm, estimator.accumulate(gmm, frames, states))
    ours, theirs = (np.lexsort((g.means[:, 0], g.states)) for g in (gmm, truth))
    np.testing.assert_allclose(gmm.means[ours], truth.means[theirs], atol=0.1)
    np.testing.assert_allclose(gmm.variances[ours], truth.variances[theirs], rtol=0.1)
    np.testing.assert_allclose(gmm.weights[ours], truth.weights[theirs], atol=0.02)


def test_a_state_without_frames_survives():
    rng, estimator = np.random.default_rng(2), GmmEstimator()
    gmm = random_gmm(rng, [2, 3], 4)
    frames, states = draw(rng, gmm, 500)
    statistics = estimator.accumulate(gmm, frames, states.select(states.owners == 0))
    np.testing.assert_array_equal(estimator.update(gmm, statistics).means[2:], gmm.means[2:])


def test_fmllr_undoes_a_speakers_distortion():
    rng = np.random.default_rng(3)
    gmm = random_gmm(rng, [1] * 50, 6, spread=2)
    frames, gaussians = draw(rng, gmm, 60_000)
    distorted = (frames @ (np.eye(6) + rng.normal(0, 0.15, (6, 6))) + 0.5).astype("f4")
    restored = transformed(distorted, fmllr(gmm, distorted, gaussians))
    assert np.abs(restored - frames).mean() < 0.05 * np.abs(distorted - frames).mean()


def test_fmllr_from_a_few_frames_changes_little():
    rng = np.random.default_rng(4)
    gmm = random_gmm(rng, [1] * 200, 20)
    np.testing.assert_allclose(fmllr(gmm, *draw(rng, gmm, 3)), np.eye(21, 20), atol=0.05)


def test_mllt_decorrelates():
    rng, estimator = np.random.default_rng(5), GmmEstimator()
    frames, states = draw(rng, random_gmm(rng, [1] * 12, 4), 40_000)
    frames = (frames @ (np.eye(4) + rng.normal(0, 0.4, (4, 4)))).astype("f4")

    def worst_correlation():
        within = [np.corrcoef(frames[states.owners == s].T) - np.eye(4) for s in range(12)]
        return np.abs(within).max()

    assert worst_correlation() > 0.4
    for _ in range(20):
        gmm = estimator.initialise(gather_moments(frames, states, 12))
        frames = frames @ mllt(len(frames), mllt_statistics(gmm, frames, states))
    assert worst_correlation() < 0.08


def test_lda_matches_the_generalised_eigenproblem():
    from scipy.linalg import eigh

    rng = np.random.default_rng(6)
    frames, states = draw(rng, random_gmm(rng, [1] * 9, 6), 5000)
    exact = frames.astype(float)
    centres = np.array([exact[states.owners == s].mean(axis=0) for s in range(9)])[states.owners]
    _, expected = eigh(np.cov(centres.T, bias=True), np.cov((exact - centres).T, bias=True))
    found = lda(gather_moments(frames, states, 9), exact.T @ exact, 3)
    np.testing.assert_allclose(np.abs(found), np.abs(expected[:, :-4:-1]), atol=1e-4)


def test_merged_states_have_the_moments_of_their_mixtures():
    rng = np.random.default_rng(0)
    gmm = random_gmm(rng, [1, 4, 2], 3)
    for state in range(gmm.state_count):
        own = np.flatnonzero(gmm.states == state)
        chosen = rng.choice(own, 100_000, p=gmm.weights[own] / gmm.weights[own].sum())
        frames = rng.normal(gmm.means[chosen], np.sqrt(gmm.variances[chosen]))
        assert gmm.merged.means[state] == pytest.approx(frames.mean(axis=0), abs=0.03)
        assert gmm.merged.variances[state] == pytest.approx(frames.var(axis=0), rel=0.03)
