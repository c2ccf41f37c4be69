"""Remove noise from recordings, and learn how to from matched pairs."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.feature_file import sound_only
from sonorant.corpus.layouts import find_audio
from sonorant.corpus.recording import Corpus, Recording
from sonorant.decoding.resampling import resample
from sonorant.dsp.enhancement import LEARNED, EnhancedAudio, enhanced_blocks, weighting_named
from sonorant.dsp.learned_weights import LearnedWeights
from sonorant.errors import SonorantError, UsageError
from sonorant.parallel import parallel_map
from sonorant.tasks.conversions import Converted, Destination, convert_each
from sonorant.tasks.fingerprint import stamp
from sonorant.tasks.resume import Made
from sonorant.tasks.transcribe import Source, corpus_of
from sonorant.types import Array, Floats, Progress, StrPath, no_progress, path_list

logger = logging.getLogger(__name__)

_LOSSLESS = {".wav", ".flac", ".aif", ".aiff", ".w64", ".rf64", ".caf", ".wv"}
_PAIR_SECONDS, _PAIR_RATE = 30, 16000
_MOST_DRIFT = 0.05  # seconds between the lengths of a pair
_LEAST_LIKENESS = 0.1  # their correlation, which noise at -20 dB still leaves
_MOST_GAIN = 1.5  # between the speech in one and in the other


def enhance(
    source: Source | Sequence[Source],
    *,
    output: StrPath | None = None,
    weights: StrPath = LEARNED,
    rate: int | None = None,
    redo: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Converted[Path | Floats]:
    """Remove noise from files, folders, `Audio` objects, or arrays at `rate`.

    Each keeps its length, timing, rate and channels. It is written to `output`, which is a folder
    or for one input a WAV or FLAC file, or else returned as (n,) or (n, channels) samples.
    `weights` is "learned", "minimum-variance", "time-domain", "least-squares", or a file from
    `learn_enhancement`.
    Inputs that fail do not stop the others: they are in the result's `failures`.
    Those that an earlier run finished in the folder are passed over, unless `redo`.
    """
    weighting, corpus = weighting_named(weights), corpus_of(source, rate)
    place = Destination(output, source, corpus, ".enhanced")

    def work(recording: Recording, jobs: int | None) -> Made:
        audio = recording.audio
        rate, channels = audio.info().rate, audio.info().channels
        blocks = enhanced_blocks(_uniform_blocks(audio), rate, weighting, jobs)
        if output is None:
            samples: Floats = np.concatenate(list(blocks), axis=1).T
            return Made(samples[:, 0] if channels == 1 else samples)
        wide, gain = _depth_and_gain(audio)
        return place.sound((gain * block for block in blocks), rate, channels, wide=wide)

    batch = place.batch("enhance", stamp(weights), redo=redo)
    return convert_each(work, corpus, batch, "Enhancing", jobs, progress)


def with_enhancement(corpus: Corpus) -> Corpus:
    """The same recordings, whose noise is removed as they are read."""
    recordings = [replace(r, audio=EnhancedAudio(r.audio)) for r in sound_only(corpus).recordings]
    return replace(corpus, recordings=recordings)


def learn_enhancement(
    noisy: StrPath | Sequence[StrPath],
    clean: StrPath,
    output: StrPath,
    *,
    start: StrPath = LEARNED,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> None:
    """Learn weights for `enhance`, going on from `start`, and write them to `output`.

    Each noisy recording has a clean one of the same name, timing and gain.
    """
    from sonorant.training.subspace_weights import learn_weights, matched_values

    if not isinstance(first := weighting_named(start), LearnedWeights):
        raise UsageError(f"learning cannot go on from the rule '{start}'", "Leave out --weights.")
    if Path(output).exists():
        try:
            LearnedWeights.load(output)
        except UsageError:
            raise UsageError("exists, and holds no weights", "Rename it.", path=output) from None
    pairs = _pairs(path_list(noisy), clean)
    stretches = (stretch for pair in pairs for stretch in _stretches(*pair))
    matched = parallel_map(lambda stretch: matched_values(*stretch), stretches, jobs)
    learn_weights(matched, first, progress=progress).save(output)


def _uniform_blocks(audio: Audio) -> Iterator[Floats]:
    """At the header's rate and channels. A stretch that departs from them is made mono."""
    rate, channels = audio.info().rate, audio.info().channels
    for kind, run in groupby(audio.stored_blocks(), lambda b: (b.rate, len(b.samples))):
        if kind == (rate, channels):
            yield from (block.samples for block in run)
        else:
            mono = resample((block.samples.mean(axis=0) for block in run), kind[0], rate)
            yield from (np.tile(block, (channels, 1)) for block in mono)


def _depth_and_gain(audio: Audio) -> tuple[bool, float]:
    """Whether the recording has more than 16 bits, and what brings it within full scale."""
    if audio.path and audio.path.suffix.lower() not in _LOSSLESS:
        return False, 1.0
    wide, peak = False, 0.0
    for _, samples in audio.stored_blocks():
        steps = samples * 2**15
        wide, peak = wide or bool((steps != np.rint(steps)).any()), max(peak, np.abs(samples).max())
    if peak <= 1:
        return wide, 1.0
    logger.warning("%s goes beyond full scale, so it is turned down.", audio.path or "audio")
    return True, 1 / peak


def _pairs(noisy: Sequence[StrPath], clean: StrPath) -> list[tuple[Audio, Audio]]:
    heard, wanted = find_audio(noisy), find_audio([clean])
    if problems := heard.problems + wanted.problems:
        raise problems[0]
    if len(heard.recordings) == len(wanted.recordings) == 1:
        return [(wanted.recordings[0].audio, heard.recordings[0].audio)]
    by_name = {recording.name: recording.audio for recording in wanted.recordings}
    for recording in heard.recordings:
        if recording.name not in by_name:
            remedy = f"Put one at the same relative path in {clean}."
            raise UsageError("has no clean recording", remedy, path=recording.audio.path)
    return [(by_name[recording.name], recording.audio) for recording in heard.recordings]


def _stretches(clean: Audio, noisy: Audio) -> Iterator[tuple[Array, Array, int]]:
    rate = min(clean.info().rate, noisy.info().rate, _PAIR_RATE)
    seconds = noisy.duration()
    cause, remedy = f"does not match {clean.path}", "Give the same sound, sample for sample."
    if abs(clean.duration() - seconds) > _MOST_DRIFT:
        raise SonorantError(f"{cause} in length", remedy, path=noisy.path)
    spans = [(at, at + _PAIR_SECONDS) for at in range(0, int(seconds) + 1, _PAIR_SECONDS)]
    products = np.zeros((2, 2))
    for both in zip(clean.excerpts(spans, rate), noisy.excerpts(spans, rate), strict=True):
        pair = np.stack([samples[: min(map(len, both))] for samples in both])
        products += pair @ pair.T
        yield pair[0], pair[1], rate
    if abs(products[0, 1]) < _LEAST_LIKENESS * np.sqrt(products[0, 0] * products[1, 1]):
        raise SonorantError(f"{cause} in sound or timing", remedy, path=noisy.path)
    if not products[0, 0] / _MOST_GAIN <= abs(products[0, 1]) <= products[0, 0] * _MOST_GAIN:
        remedy = "Give the same sound, sample for sample, and normalise neither."
        raise SonorantError(f"{cause} in gain or timing", remedy, path=noisy.path)
