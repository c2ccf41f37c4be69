import numpy as np
import pytest
import toy
from htk_files import CONFIG
from scipy.linalg import solve_toeplitz

from sonorant.errors import UsageError
from sonorant.features.hcopy import HCopy
from sonorant.features.htk import HtkFrontEnd
from sonorant.features.htk_config import read_config, render_config

INTEGERS = 4 * np.rint(toy.say(["masi", "shumo"]).samples * 32768)  # no band is at HTK's floor
SPEECH = (INTEGERS / 32768).astype("f4")


@pytest.mark.parametrize("kind", ["MFCC_0", "MFCC_E", "FBANK"])
@pytest.mark.parametrize("centred", [False, True])
def test_it_agrees_with_the_htk_mode_of_kaldi(kind, centred):
    knf = pytest.importorskip("kaldi_native_fbank")
    options = knf.FbankOptions() if kind == "FBANK" else knf.MfccOptions()
    frames, bands = options.frame_opts, options.mel_opts
    frames.dither, frames.window_type, frames.remove_dc_offset = 0, "hamming", centred
    bands.num_bins, bands.low_freq, options.htk_compat = 24, 0, True
    options.use_energy = kind == "MFCC_E"
    peer = (knf.OnlineFbank if kind == "FBANK" else knf.OnlineMfcc)(options)
    peer.accept_waveform(16000, INTEGERS.tolist())
    expected = [peer.get_frame(t) for t in range(peer.num_frames_ready)]
    same = {"windowsize": 250_000, "numchans": 24, "usepower": True, "enormalise": False}
    found = HCopy(kind, zmeansource=centred, **same).vectors(SPEECH)
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_plp_is_the_cepstrum_of_an_all_pole_model_of_the_loudness():
    bands = HCopy("MELSPEC", usepower=True).vectors(SPEECH)[::10].astype(float)
    squares = (700 * ((1 + 8000 / 700) ** (np.arange(1, 21) / 21) - 1)) ** 2
    weights = (squares / (squares + 1.6e5)) ** 2 * (squares + 1.44e6) / (squares + 9.61e6)
    found = HCopy("PLP_0", usepower=True, ceplifter=0).vectors(SPEECH)[::10]
    for row, ours in zip((bands * weights) ** 0.33, found, strict=True):
        lags = np.fft.irfft([row[0], *row, row[-1]])[:13]
        predictor = solve_toeplitz(lags[:-1], lags[1:])
        cepstrum = np.fft.irfft(-2 * np.log(np.abs(np.fft.rfft([1, *-predictor], 4096))))
        gain = np.log(lags[0] - predictor @ lags[1:])
        np.testing.assert_allclose(ours, [*cepstrum[1:13], gain], atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 5, 30])
def test_each_order_of_slopes_repeats_the_edges_of_the_one_before(count):
    def slopes(rows, reach):
        def at(t):
            return rows[min(max(t, 0), count - 1)]

        steps = range(1, reach + 1)
        total = [sum(k * (at(t + k) - at(t - k)) for k in steps) for t in range(count)]
        return np.array(total) / (2 * sum(k * k for k in steps))

    statics = np.random.default_rng(count).normal(size=(count, 3)).astype("f4")
    deltas = slopes(statics, 3)
    centred = statics - statics.mean(axis=0) * [1, 1, 0]
    expected = np.hstack([centred, deltas, slopes(deltas, 2)])
    for kind, columns in (("MFCC_E_D_A_Z", range(9)), ("MFCC_E_D_A_Z_N", [0, 1, *range(3, 9)])):
        found = HCopy(kind, deltawindow=3).qualified(statics)
        np.testing.assert_allclose(found, expected[:, columns], atol=1e-5)


def test_the_energy_is_floored_and_scaled_to_its_peak():
    energies = HCopy("MFCC_E").vectors(np.append(SPEECH, np.zeros(800, "f4")))[:, -1]
    np.testing.assert_allclose([energies.max(), energies.min()], [1, 1 - 0.5 * np.log(10)], 1e-5)


@pytest.mark.parametrize("kind", ["MFCC_0", "MFCC_E_D", "MFCC", "FBANK", "FBANK_E", "PLP_0_Z"])
@pytest.mark.parametrize("whole", [False, True])
def test_the_front_end_gives_a_frame_for_each_step(kind, whole):
    front_end = HtkFrontEnd(kind, whole=whole)
    assert HtkFrontEnd(**front_end.state()) == front_end
    for samples in (SPEECH, SPEECH[:0], SPEECH[:1], 0 * SPEECH):
        before, frames = samples.copy(), front_end(samples)
        assert frames.shape == (max(round(len(samples) / 160), 1), front_end.frame_size)
        assert np.isfinite(frames).all() and np.array_equal(samples, before)


@pytest.mark.parametrize("kind", ["MFCC", "MFCC_0", "MFCC_E", "PLP_0", "FBANK"])
def test_a_frame_starts_with_a_level_that_tells_speech_from_pauses(kind):
    levels = HtkFrontEnd(kind, usepower=kind == "PLP_0")(SPEECH)[:, 0]
    assert np.mean(levels[27:-27] > levels[:23].max()) > 0.6


def test_a_click_is_loudest_in_the_frame_of_its_time():
    samples = np.random.default_rng(0).normal(0, 1e-3, 8000).astype("f4")
    samples[160 * 20 + 80] = 1
    assert HtkFrontEnd()(samples)[:, 0].argmax() == 20


def test_a_configuration_is_read_and_written(tmp_path):
    (tmp_path / "c").write_text(CONFIG.lower() + "SOURCERATE = 907\n", "utf-16")
    analysis = HCopy(**read_config(tmp_path / "c"))
    assert analysis == HCopy("MFCC_0_D_A", 1e5, 2.5e5, 11025, numchans=26, enormalise=False)
    (tmp_path / "c").write_text(render_config(analysis))
    assert HCopy(**read_config(tmp_path / "c")) == analysis


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("WARPFREQ = 1.1", "WARPFREQ"),
        ("NUMCEPS = many", "line 8"),
        ("NUMCEPS 12", "sets nothing"),
        ("NUMCEPS = 40", "cepstra"),
        ("HIFREQ = 9000", "no band"),
        ("HPARM: TARGETKIND = LPC", "not computed"),
        ("HPARM: TARGETKIND = MFCC_A", "no kind"),
        ("#include c", "included twice"),
    ],
)
def test_a_configuration_that_cannot_be_followed_is_refused(tmp_path, line, cause):
    (tmp_path / "c").write_text(CONFIG + line)
    with pytest.raises(UsageError, match=cause):
        HtkFrontEnd(config=tmp_path / "c")


def test_included_files_count_and_the_modules_setting_wins(tmp_path):
    (tmp_path / "base").write_text(CONFIG)
    (tmp_path / "c").write_text('# include the rest\n#include "base"\nTARGETKIND = PLP\nNUMCEPS=9')
    analysis = HCopy(**read_config(tmp_path / "c"))
    assert (analysis.targetkind, analysis.numchans, analysis.numceps) == ("MFCC_D_A_0", 26, 9)


def test_the_configuration_of_herest_does_not_pass_for_that_of_hcopy(tmp_path):
    (tmp_path / "c").write_text("TARGETKIND = MFCC_0_D_A")
    with pytest.raises(UsageError, match="no TARGETRATE"):
        read_config(tmp_path / "c")
