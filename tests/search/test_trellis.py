import numpy as np
import plain_search
import pytest
from hmmlearn.hmm import CategoricalHMM
from plain_search import TableScorer, graph_of, random_graph

from sonorant.search.graph import SILENT
from sonorant.search.trellis import forward_backward, viterbi


def problem(seed):
    rng = np.random.default_rng(seed)
    frame_count = rng.choice([14, 63, 64, 65, 129])
    return random_graph(rng, rng.integers(3, 15), 6), rng.normal(size=(frame_count, 6)).astype("f4")


def chain(length):
    arcs = [(n, n + 1, -0.7) for n in range(length + 1)]
    arcs += [(n, n, -0.7) for n in range(1, length + 1)]
    return graph_of([SILENT, *range(length), SILENT], arcs)


def dense(found, shape):
    table = np.zeros(shape)
    table[found.frames, found.nodes] = found.weights
    return table


@pytest.mark.parametrize("seed", range(25))
def test_viterbi_finds_the_best_path(seed):
    graph, scores = problem(seed)
    path = viterbi(graph, TableScorer(6), scores, beam=np.inf)
    moves = plain_search.dense_moves(graph, np.max)
    walked = moves[[0, *path.nodes], [*path.nodes, -1]].sum() + path.frame_scores.sum()
    assert path.score == pytest.approx(plain_search.best_score(graph, scores), abs=1e-3)
    assert walked == pytest.approx(path.score, abs=1e-3)
    assert np.array_equal(path.frame_scores, scores[range(len(scores)), graph.states[path.nodes]])


@pytest.mark.parametrize("seed", range(15))
def test_forward_backward_sums_all_paths(seed):
    graph, scores = problem(seed)
    found = forward_backward(graph, TableScorer(6), scores, beam=np.inf, scale=0.5)
    total, expected = plain_search.posteriors(graph, 0.5 * scores)
    assert found.score == pytest.approx(total, abs=1e-3)
    np.testing.assert_allclose(dense(found, expected.shape), expected, atol=1e-3)


def test_both_agree_with_hmmlearn():
    rng = np.random.default_rng(0)
    hmm = CategoricalHMM(4)
    hmm.startprob_, hmm.transmat_ = rng.dirichlet(np.ones(4)), rng.dirichlet(np.ones(4), 4)
    hmm.emissionprob_ = rng.dirichlet(np.ones(7), 4)
    symbols = rng.integers(7, size=(150, 1))
    arcs = [(a + 1, b + 1, np.log(p)) for (a, b), p in np.ndenumerate(hmm.transmat_)]
    arcs += [
        arc for n in range(4) for arc in ((0, n + 1, np.log(hmm.startprob_[n])), (n + 1, 5, 0))
    ]
    graph = graph_of([SILENT, 0, 1, 2, 3, SILENT], arcs)
    scores = np.log(hmm.emissionprob_.T[symbols[:, 0]]).astype("f4")
    path = viterbi(graph, TableScorer(4), scores, beam=np.inf)
    assert path.score == pytest.approx(hmm.decode(symbols)[0], abs=1e-3)
    found = forward_backward(graph, TableScorer(4), scores, beam=np.inf)
    np.testing.assert_allclose(
        dense(found, (150, 6))[:, 1:5], hmm.predict_proba(symbols), atol=1e-3
    )


def test_each_state_of_a_chain_is_left_once():
    scores = np.random.default_rng(0).normal(size=(90, 12)).astype("f4")
    found = forward_backward(chain(12), TableScorer(12), scores, beam=np.inf)
    np.testing.assert_allclose(
        np.bincount(found.nodes, found.weights - found.stays)[1:], 1, atol=5e-3
    )


@pytest.mark.parametrize("frames_a_state", [1, 3])
def test_a_beam_scores_few_states_and_keeps_a_clear_path(frames_a_state):
    truth = np.repeat(np.arange(600), frames_a_state)
    scores = np.where(np.arange(600) == truth[:, None], 0, -5).astype("f4")
    scorer = TableScorer(600)
    assert np.array_equal(viterbi(chain(600), scorer, scores, beam=20).nodes - 1, truth)
    assert scorer.scored < scores.size / 5


def test_a_narrow_beam_still_reaches_the_end():
    scores = np.full((100, 30), -50, "f4")
    scores[:, 0] = 0
    assert viterbi(chain(30), TableScorer(30), scores, beam=5).nodes[-1] == 30


def test_too_few_frames_give_no_path():
    scores = np.zeros((4, 5), "f4")
    assert viterbi(chain(5), TableScorer(5), scores, beam=np.inf) is None
    assert forward_backward(chain(5), TableScorer(5), scores, beam=np.inf) is None
