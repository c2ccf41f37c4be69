"""Each speaker's direction as an array hears it, which finds them even under other voices."""

import numpy as np

from sonorant.dsp.runs import runs, widened
from sonorant.dsp.smoothing import averaged
from sonorant.dsp.spatial import fit_sources, source_shares
from sonorant.dsp.stft import Spectra, stft
from sonorant.meetings.room.frames import HOP, anyone, frames_in
from sonorant.meetings.room.microphones import Microphones
from sonorant.parallel import parallel_map
from sonorant.search.best_states import best_states
from sonorant.types import Array, Bools, Floats, Progress, no_progress

SIZE = 4 * HOP  # samples in a window

_EXAMPLE, _LONGEST_RUN = frames_in(12), frames_in(2)  # of each speaker, to learn from
_ALL_EXAMPLES = frames_in(80)  # which bounds the memory
_CLEAR = frames_in(0.2)  # from other speech
_BINS = slice(12, 460, 2)  # 190 to 7,200 Hz
_BLOCK = 20.0
_EVEN_SHARE = 0.045  # of a frame's bins: more speaks for a speaker, and fewer against
_DETECTED = 0.5  # log odds for each frame that the detector brings; more with under 8 microphones
_STRAY = 1.3  # times the share that a speaker often gets while silent
_SWITCH = 12.0
_UNCLAIMED = frames_in(0.6)  # so much speech from no known seat stays with its likeliest voice


def spectrogram(samples: Floats) -> Spectra:
    """(bins, channels, frames)"""
    return np.ascontiguousarray(stft(samples, SIZE, HOP).transpose(2, 0, 1))


def with_noise(active: Bools) -> Floats:
    """Who may sound in each frame, with a last source for the noise, which always may."""
    return np.vstack([active, np.ones(active.shape[1])], dtype=np.float32)


def learn_seats(microphones: Microphones, active: Bools) -> Array:
    """The shapes (see `dsp.spatial`) of the speakers and the noise, from their clearest frames."""
    near = np.array([widened(row, _CLEAR) for row in active])
    around = near.sum(axis=0)
    each = min(_EXAMPLE, _ALL_EXAMPLES // (len(active) + 1))
    spans = _examples(around == 0, each)
    for row in active:
        clear = row & (around == 1)
        spans += _examples(clear if clear.sum() >= _LONGEST_RUN / 2 else row, each)
    spectra = [spectrogram(microphones.read(a - 2, b + 2))[..., 2:-2] for a, b in spans]
    allowed = with_noise(np.concatenate([active[:, a:b] for a, b in spans], axis=1))
    return fit_sources(np.concatenate(spectra, axis=2), allowed, rounds=4).shapes


def _examples(flags: Bools, frames: int) -> list[tuple[int, int]]:
    spans = [
        (a, min(b, a + _LONGEST_RUN)) for x, b in runs(flags) for a in range(x, b, _LONGEST_RUN)
    ]
    # The longest, and among those from all over the meeting.
    spans = [spans[n] for n in np.random.default_rng(0).permutation(len(spans))]
    spans.sort(key=lambda span: span[0] - span[1])
    return spans[: 1 + np.searchsorted(np.cumsum([b - a for a, b in spans]), frames)]


def seat_shares(
    microphones: Microphones,
    seats: Array,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Floats:
    """(speakers, frames): the share of each frame's bins that come from each seat."""

    def share(block: tuple[int, int]) -> Floats:
        spectra = stft(microphones.read(block[0] - 2, block[1] + 2), SIZE, HOP)[:, 2:-2, _BINS]
        return source_shares(np.ascontiguousarray(spectra.transpose(2, 0, 1)), seats[_BINS])[:-1]

    blocks, parts = list(microphones.blocks(_BLOCK)), []
    for part in parallel_map(share, blocks, jobs):
        parts.append(part)
        progress("Following the speakers", len(parts), len(blocks))
    return np.concatenate(parts, axis=1)


def refine(active: Bools, shares: Floats, microphones: int) -> Bools:
    """Who is speaking, by both what was detected and where the sound comes from."""
    refined, transitions = np.zeros_like(active), _SWITCH * (np.eye(2) - 1)
    for row, detected, share in zip(refined, active, shares, strict=True):
        # With few microphones or near seats, a silent speaker gets some of the others' sound.
        silent = averaged(share, _CLEAR)[~widened(detected, _CLEAR)]
        stray = _STRAY * np.percentile(silent, 80) if len(silent) else 0
        odds = np.log(np.maximum(share, 1e-6) / max(stray, _EVEN_SHARE)).clip(-1.5, 2)
        odds += np.where(detected, _DETECTED * max(8 / microphones, 1), -_DETECTED)
        row[:] = best_states(np.c_[0 * odds, odds], transitions)
    for first, last in runs(anyone(active) & ~anyone(refined)):
        if last - first > _UNCLAIMED:
            refined[:, first:last] = active[:, first:last]
    return refined


def with_faint(active: Bools, maybe: Bools, shares: Floats) -> Bools:
    """Adds what `maybe` speech outside all turns, each run under whoever has most `shares`."""
    extended = active.copy()
    for first, last in runs(maybe & ~widened(anyone(active), _CLEAR)):
        if last - first >= _CLEAR / 2:
            extended[shares[:, first:last].sum(axis=1).argmax(), first:last] = True
    return extended
