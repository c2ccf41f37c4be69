import numpy as np
import onnx
import pytest
import tiny_parakeet as tiny

from sonorant.pretrained.conformer import MOST_FRAMES
from sonorant.pretrained.conversion import convert
from sonorant.pretrained.graph import Graph
from sonorant.pretrained.runtime import open_session
from sonorant.pretrained.transducer import Transducer
from sonorant.types import no_progress


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    source, floats, integers = (tmp_path_factory.mktemp(name) for name in "abc")
    reference = tiny.Reference(tiny.write_checkpoint(source))
    convert(source, floats, quantised=False, progress=no_progress)
    convert(source, integers, quantised=True, progress=no_progress)
    return reference, floats, integers


@pytest.mark.parametrize("length", [2, 8, 9, 17, 150, 8 * MOST_FRAMES])
def test_the_encoder_matches_the_equations(built, length):
    reference, floats, integers = built
    features = np.random.default_rng(length).normal(size=(length, tiny.BANDS)).astype(np.float32)
    expected = reference.encode(features)
    for folder, tolerance in ((floats, 1e-5), (integers, 0.05)):
        (frames,) = open_session(folder / "encoder.onnx").run(None, {"features": features})
        assert frames.shape == expected.shape
        assert np.linalg.norm(frames - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("seed", range(3))
def test_decoding_matches_plain_greedy_search(built, seed):
    reference, floats, _ = built
    frames = np.random.default_rng(seed).normal(size=(60, tiny.HIDDEN)).astype(np.float32)
    transducer = Transducer(floats, [*tiny.TOKENS, ""], tiny.BLANK, tiny.DURATIONS)
    found = [(e.token, e.frame, e.probability) for e in transducer.decode(frames)]
    assert len({token for token, _, _ in found}) > 3
    np.testing.assert_allclose(found, reference.decode(frames), atol=1e-4)


def test_byte_products_cannot_saturate_without_vnni(built):
    constants = onnx.load(built[2] / "encoder.onnx").graph.initializer
    arrays = [onnx.numpy_helper.to_array(constant) for constant in constants]
    largest = max(abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
    assert 2 * 255 * largest <= np.iinfo(np.int16).max


def test_rotation_tames_outlying_inputs(tmp_path):
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(2, 256, 256)).astype(np.float32)
    x[:, 7] *= 60
    errors = []
    for peaky in (False, True):
        graph = Graph(tmp_path / f"{peaky}.onnx", quantised=True)
        value = graph.input("x", np.float32, [256, 256])
        graph.save(graph.linear(value, weights, np.zeros(256, np.float32), peaky=peaky))
        (product,) = open_session(tmp_path / f"{peaky}.onnx").run(None, {"x": x})
        errors.append(np.linalg.norm(product - x @ weights.T))
    assert errors[1] < errors[0] / 2
