from itertools import product

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from scipy.special import log_softmax, logsumexp

from sonorant.acoustic.affine import Affine
from sonorant.acoustic.conjugate_gradient import scaled_conjugate_gradient
from sonorant.acoustic.gmm import Gmm
from sonorant.acoustic.hybrid import Hybrid
from sonorant.acoustic.network import Network, Wiring, last_hidden
from sonorant.acoustic.network_training import (
    Batch,
    Learning,
    Lessons,
    Standardiser,
    fit_layers,
    random_layers,
)
from sonorant.acoustic.scaling import Scaling

DELAYS = ((-1, 0, 1), (-3, 0, 3), (-6, 0))
BRANCHES = np.array([0, 0, 1, 2, 1, 2, 2], np.int32)
OUTPUTS = pytest.mark.parametrize("branches", [None, BRANCHES], ids=["flat", "hierarchical"])


def frames(count, size=4, seed=0):
    return np.random.default_rng(seed).standard_normal((count, size), np.float32)


def network(branches=None):
    wiring = Wiring(DELAYS, residual=True, branches=branches)
    layers = random_layers(wiring.shapes(4, [12, 12, 12, 8], 7), 0, 2)
    layers = [Affine(layer.matrix, frames(1, len(layer.shift))[0] / 3) for layer in layers]
    return Network(tuple(layers), log_softmax(frames(1, 7)[0]), wiring)


def plain_posteriors(net, inputs, time):
    """By recursion from one output, as the wiring's comments describe it."""

    def unit(depth, t):
        if depth < 0:
            return inputs[np.clip(t, 0, len(inputs) - 1)]
        read = [unit(depth - 1, t + delay) for delay in (*DELAYS, (0,))[depth]]
        value = np.maximum(net.layers[depth](np.concatenate(read)), 0)
        value = value + unit(depth - 1, t) if depth in (1, 2) else value
        return value / np.sqrt(np.mean(value**2) + 1e-5)

    hidden = unit(3, time)
    if net.wiring.branches is None:
        return log_softmax(net.layers[-1](hidden))
    chosen, logits = log_softmax(net.layers[-2](hidden)), net.layers[-1](hidden[:2])
    return [
        chosen[b] + logits[s] - logsumexp(logits[b == BRANCHES]) for s, b in enumerate(BRANCHES)
    ]


@OUTPUTS
@pytest.mark.parametrize("count", [1, 2, 25])
def test_the_forward_pass_equals_a_plain_recursion(branches, count):
    net, inputs = Network.from_state(network(branches).state()), frames(count)
    expected = [plain_posteriors(net, inputs, time) for time in range(count)]
    assert np.allclose(net.log_posteriors(inputs), expected, atol=1e-4)


def test_a_stride_gives_every_third_output():
    net, inputs = network(), np.array([frames(45), frames(45, seed=1)])
    every = last_hidden(net.layers, net.wiring, inputs, np)
    assert np.allclose(last_hidden(net.layers, net.wiring, inputs, np, 3), every[:, ::3], atol=1e-5)


def test_standardising_folds_into_the_first_layer():
    net, inputs = network(), frames(30) * np.float32([1, 9, 0.1, 0]) + 5
    standardiser = Standardiser.of(inputs)
    folded = Network(standardiser.within(net.layers), net.log_priors, net.wiring)
    expected = net.log_posteriors(standardiser(inputs))
    assert np.allclose(folded.log_posteriors(inputs), expected, atol=1e-3)


@OUTPUTS
@pytest.mark.parametrize("count", [0, 1, 512, 700])
def test_the_hybrid_scores_scaled_likelihoods_mixed_with_the_gaussians(branches, count):
    net, inputs = network(branches).rounded(), frames(count)
    gmm = Gmm(np.arange(8, dtype="i4"), np.ones(7, "f4"), frames(7), np.ones((7, 4), "f4"))
    hybrid = Hybrid.from_state(Hybrid(net, Scaling(2.0, 2, 0.5), gmm, 0.25).state())
    wanted = np.array([6, 2, 0, 6, 3], np.int32)
    scores = hybrid.score(hybrid.rows(inputs), wanted)
    assert scores.shape == (5, count) and scores.dtype == np.float32 and scores.flags.c_contiguous
    if count:
        posteriors = net.log_posteriors(inputs)
        own = 2 * (posteriors - net.log_priors).T
        own[2] = 2 * (logsumexp(posteriors[:, 2:], axis=1) - logsumexp(net.log_priors[2:])) + 0.5
        assert np.allclose(scores, 0.75 * own[wanted] + 0.25 * gmm.score(inputs, wanted), atol=1e-3)


@pytest.mark.parametrize(
    "damage",
    [
        {"delays": [[-1, 1], [-3, 0, 3], [-6, 0]]},
        {"delays": [[-1, 0, 1], [-3, 0], [-6, 0]]},
        {"delays": [[-1, 0, 10**9], [-3, 0, 3], [-6, 0]]},
        {"branches": BRANCHES[:-1]},
        {"branches": BRANCHES - 1},
        {"branches": None},
    ],
)
def test_a_damaged_wiring_is_refused(damage):
    state = network(BRANCHES).state()
    with pytest.raises(ValueError, match="inconsistent"):
        Network.from_state(state | {"wiring": state["wiring"] | damage})


def test_conjugate_gradients_solve_a_quadratic_in_about_as_many_steps_as_it_has_dimensions():
    root, target = frames(30, 10).astype(float), np.arange(10.0)
    matrix = root.T @ root
    steps = scaled_conjugate_gradient(
        lambda w: (w @ matrix @ w / 2 - target @ w, matrix @ w - target), np.zeros(10)
    )
    found = [next(steps)[1] for _ in range(12)][-1]
    assert np.allclose(found, np.linalg.solve(matrix, target), atol=1e-4)


def test_conjugate_gradients_follow_a_curved_valley_and_never_climb():
    steps = scaled_conjugate_gradient(lambda w: (rosen(w), rosen_der(w)), np.array([-1.2, 1.0]))
    values = [rosen(weights) for _, (_, weights) in zip(range(300), steps, strict=False)]
    assert values[-1] < 1e-6 and np.all(np.diff(values) <= 0)


def test_the_losses_equal_their_definitions():
    pytest.importorskip("optax")
    import jax

    from sonorant.acoustic import network_losses as losses

    posteriors, priors = log_softmax(frames(4, 3), 1), log_softmax(frames(1, 3)[0])
    bigram, labels = np.exp(log_softmax(frames(3, 3, 2), 1)), np.array([0, 0, 2, 1])
    near = np.array([[0, 0], [0, 2], [2, 2], [2, 1]])
    weights = np.ones((1, 4, 1), "f4")
    batch = Batch(None, labels[None, :, None], weights, near[None, :, None])
    entropy, right = -posteriors[range(4), labels].mean(), []
    every = []
    for path in map(list, product(range(3), repeat=4)):
        fits = [state in near[t] for t, state in enumerate(path)]
        score = losses._SCALE * (posteriors - priors)[range(4), path].sum()
        score += priors[path[0]] + np.log(bigram[path[:-1], path[1:]]).sum()
        every.append(score - losses._BOOST * sum(fits))
        right += every[-1:] * all(fits)
    expected = {
        losses.cross_entropy: entropy,
        losses.squares: np.square(np.exp(posteriors) - np.eye(3)[labels]).sum(axis=1).mean(),
        losses.SequenceLoss(losses.cross_entropy, priors, bigram): (
            (logsumexp(every) - logsumexp(right)) / 4 + losses._FRAME_SHARE * entropy
        ),
    }
    for loss, value in expected.items():
        assert jax.jit(loss)(posteriors[None], batch) == pytest.approx(value, abs=1e-4)


def fitted(optimiser, rate, *, epochs=12, spoil=lambda number, batch: batch):
    """On the sign of a product. Returns the result, its error, and the epochs that were run."""
    pytest.importorskip("optax")
    from sonorant.acoustic.network_losses import cross_entropy

    def batch(seed):
        inputs = frames(64, 2, seed)
        return Batch(inputs, (inputs.prod(1, keepdims=True) > 0).astype("i4"), np.ones((64, 1)))

    lessons = Lessons(lambda n: (spoil(n, batch(s)) for s in range(20)), 20, [batch(99)], parts=2)
    layers, done = random_layers([(2, 16), (16, 2)], 0, 2), []
    learning = Learning(optimiser, epochs, rate, 0.0)
    result = fit_layers(layers, Wiring(), lessons, cross_entropy, learning, tick=done.append)
    test = batch(100)
    found = Network(tuple(result.layers), np.zeros(2)).log_posteriors(test.inputs).argmax(axis=1)
    return result, np.mean(found != test.labels[:, 0]), done[-1]


@pytest.mark.parametrize(("optimiser", "rate"), [("sgd", 0.1), ("scg", 0.0)])
def test_the_optimisers_learn(optimiser, rate):
    assert fitted(optimiser, rate, epochs=40)[1] < 0.1


def test_training_stops_early_and_keeps_the_best_epoch():
    def mislabel(number, batch):
        return batch._replace(labels=batch.labels[::-1]) if number > 3 else batch

    result, error, epochs = fitted("sgd", 0.003, epochs=30, spoil=mislabel)
    assert result.improved and not result.diverged and epochs < 30 and error < 0.3


def test_a_run_that_diverges_keeps_its_last_good_epoch():
    def ruin(number, batch):
        return batch._replace(inputs=batch.inputs * np.nan) if number > 3 else batch

    result, error, epochs = fitted("sgd", 0.1, spoil=ruin)
    assert result.improved and result.diverged and epochs == 5 and error < 0.1
