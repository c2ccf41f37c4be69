from dataclasses import replace

import numpy as np
import pytest
import pywt
import toy
from scipy import linalg, signal

import sonorant
from sonorant.choices import choose
from sonorant.errors import UsageError
from sonorant.features.names import FRONT_ENDS
from sonorant.features.normalise import measure_voice, normalise, typical_voice
from sonorant.features.rasta import rasta
from sonorant.model.combination import band_weights, summed

SPEECH = toy.say(toy.random_words(12, 0)).samples.astype("f4")


def front_end(spec):
    return choose("features", spec, FRONT_ENDS)


@pytest.mark.parametrize("settings", ["", ":rasta", ":mask=30", ":rate=8000:step=0.008"])
@pytest.mark.parametrize("name", [name for name in FRONT_ENDS if name != "htk"])
def test_only_the_energy_depends_on_the_gain(name, settings):
    analyse = front_end(name + settings)
    frames, quiet = analyse(SPEECH), analyse(SPEECH / 32)
    assert frames.dtype == np.float32 and frames.flags.c_contiguous
    assert frames.shape[1] == analyse.frame_size
    assert abs(len(frames) - len(SPEECH) / analyse.rate / analyse.step) <= 0.5
    np.testing.assert_allclose(frames[:, 0] - quiet[:, 0], np.log(1024), atol=1e-3)
    np.testing.assert_allclose(frames[:, 1:], quiet[:, 1:], atol=5e-3)
    assert type(analyse)(**analyse.state()) == analyse and analyse.name == name


@pytest.mark.parametrize("name", [name for name in FRONT_ENDS if name != "htk"])
def test_silence_a_tone_and_no_samples_give_finite_frames(name):
    tone = np.sin(np.arange(4000, dtype="f4"))
    for spec in (f"{name}:dither=0", f"{name}:rasta"):
        for samples in (tone, 0 * tone, tone[:0], tone[:1]):
            assert np.isfinite(front_end(spec)(samples)).all()


@pytest.mark.parametrize(
    ("spec", "taps", "ahead"),
    [
        ("ff1", [1, -1], 0),
        ("ff1:a=0.5", [1, -0.5], 0),
        ("ff2", [1, 0, -1], 1),
        ("ff3", [1, 0, -1], 0),
        ("wavelet:order=1", [-(0.5**0.5), 0.5**0.5], 0),
        ("wavelet:order=3", pywt.Wavelet("db3").dec_hi, 1),
    ],
)
def test_frequency_filters_are_convolutions_across_the_bands(spec, taps, ahead):
    bands = front_end("fbank:filters=16")(SPEECH)[:, 1:]
    expected = [np.convolve(row, taps)[ahead : ahead + 16] for row in bands]
    np.testing.assert_allclose(front_end(spec)(SPEECH)[:, 1:], expected, atol=1e-4)


def test_linear_bands_are_the_amplitudes_of_the_log_ones():
    linear, logs = (front_end(name)(SPEECH)[:, 1:] for name in ("linear-fbank", "fbank"))
    np.testing.assert_allclose(2 * np.log(linear), logs, atol=1e-4)


@pytest.mark.parametrize(("order", "width"), [(14, 400), (8, 512)])
def test_lpc_cepstra_match_the_normal_equations_in_time(order, width):
    samples = signal.lfilter([1], [1, -1.2, 0.7], np.random.default_rng(0).normal(size=4000))
    window = samples[10 * 160 + 80 - width // 2 :][:width]
    window = window - window.mean()
    window = (window - 0.97 * np.r_[window[0], window[:-1]]) * np.hamming(width)
    lags = np.correlate(window, window, "full")[width - 1 :]
    predictor = linalg.solve_toeplitz(lags[:order], lags[1 : order + 1])
    cepstrum = -2 * np.fft.irfft(np.log(np.abs(np.fft.rfft(np.r_[1, -predictor], 8192))))
    frames = front_end(f"lpcc:order={order}:window={width / 16000}:dither=0")(samples)
    np.testing.assert_allclose(frames[10, 1:], cepstrum[1:13], atol=1e-3)


def test_rasta_is_the_published_filter_without_its_delay():
    frames = np.random.default_rng(0).normal(5, 1, (200, 3)).astype("f4")
    expected = signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], frames - frames.mean(0), 0)
    np.testing.assert_allclose(rasta(frames, 0.01)[:-2], expected[2:], atol=1e-4)


@pytest.mark.parametrize("name", ["mfcc", "lpcc", "ff2"])
def test_rasta_removes_a_channel(name):
    def change(analyse):
        muffled = signal.lfilter([1], [1, -0.7], SPEECH)
        bias = (analyse(muffled) - analyse(SPEECH))[:, 1:].mean(axis=0)
        return np.linalg.norm(bias)

    assert change(front_end(f"{name}:rasta")) < 0.1 * change(front_end(name))


@pytest.mark.parametrize("name", ["mfcc", "fbank", "ff1", "ff2", "ff3", "wavelet"])
def test_combining_with_no_noise_changes_no_frame(name):
    frames, weights = front_end(name)(SPEECH), band_weights(front_end(name))
    faint = frames[::-1].copy()
    frames[:, 0], faint[:, 0] = 5, -25
    both = summed(frames, faint, weights, np.linalg.pinv(weights, 1e-3))
    np.testing.assert_allclose(both, frames, atol=0.01)


def test_normalisation_by_speaker_can_be_switched_off():
    frames = front_end("mfcc")(SPEECH)
    other = frames * np.r_[1, [2] * 12].astype("f4") + 3

    def normalised(spec):
        return normalise([other], typical_voice([measure_voice([frames])], front_end(spec)))[0]

    voice = typical_voice([measure_voice([frames])])
    fixed = (other - voice.mean) / np.sqrt(voice.variance)
    np.testing.assert_allclose(normalised("mfcc:cmn=no:cvn=no")[:, 1:], fixed[:, 1:], atol=1e-4)
    spreads = [normalised(spec).std(axis=0)[1:] for spec in ("mfcc:cvn=no", "mfcc:cmn=no")]
    np.testing.assert_allclose(spreads[0], fixed.std(axis=0)[1:], rtol=1e-4)
    assert np.all(spreads[1] < 0.7 * spreads[0])


def test_a_step_is_a_whole_number_of_samples():
    assert front_end("mfcc:step=0.0064").step == 102 / 16000
    assert replace(front_end("mfcc"), rate=22050).step == 220 / 22050


@pytest.mark.parametrize(
    "spec",
    [
        "mfcc:rate=11025:step=0.004", "mfcc:rate=22050:step=0.03:window=0.03", "mfcc:filters=4",
        "ff2:rate=11025:step=0.025", "lpcc:rate=4000:window=0.005:step=0.005:order=40",
    ],
)  # fmt: skip
def test_settings_at_their_limits_work_and_can_be_stored(spec):
    analyse = front_end(spec)
    assert np.isfinite(analyse(SPEECH)).all()
    assert type(analyse)(**analyse.state()) == analyse


@pytest.mark.parametrize(
    "spec",
    [
        "mfcc:step=10", "mfcc:step=0", "mfcc:window=0.008", "mfcc:size=40", "fbank:filters=0",
        "fbank:filters=120:window=0.01", "lpcc:order=0", "lpcc:filters=8", "wavelet:order=9",
        "ff1:a=3", "ff2:a=1", "mfcc:rate=0",
    ],
)  # fmt: skip
def test_settings_that_cannot_work_are_refused(spec):
    with pytest.raises(UsageError):
        front_end(spec)


@pytest.mark.parametrize("spec", ["lpcc:step=0.008:cmn=no", "wavelet:rasta:step=0.0125"])
def test_a_stored_model_aligns_transcribes_and_listens(toy_folder, tmp_path, spec):
    path, sentence = tmp_path / "model", toy.say(toy.random_words(12, 3), 7)
    sonorant.train(toy_folder / "corpus", path, dictionary=toy_folder / "toy.dict", features=spec)
    model = sonorant.load_model(path)
    assert model.front_end == front_end(spec) and model.voice.cmn == model.front_end.cmn
    (result,) = sonorant.align(sentence.samples, sentence.text, rate=toy.RATE, model=model)
    errors = [w.end - end for w, (_, _, end) in zip(result.words, sentence.words, strict=True)]
    assert np.abs(errors).mean() < 0.012
    listener = sonorant.Listener(model)
    assert listener.feed(sentence.samples).partial.split()[:9] == sentence.text.split()[:9]
    assert " ".join(utterance.text for utterance in listener.finish()) == sentence.text


@pytest.mark.parametrize("options", [{"size": 12}, {"filters": 23.5}])
def test_a_stored_front_end_that_does_not_fit_its_model_is_noticed(toy_model, options):
    state = toy_model.state()
    state["front_end"]["options"] |= options
    with pytest.raises(ValueError, match=r"do not fit|whole number"):
        type(toy_model).from_state(state)
