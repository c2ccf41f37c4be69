"""Chooses a recording's transcript, and the channel of each of its speakers."""

import logging
import re
from bisect import bisect_left
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.ledger import Ledger
from sonorant.errors import SonorantError
from sonorant.formats.registry import read_transcript
from sonorant.formats.tier_names import is_speech
from sonorant.transcript import Transcript

logger = logging.getLogger(__name__)
_TIERED = (".textgrid", ".eaf")
_PLAIN_CONTRAST = 6.0  # dB


def choose_transcript(
    paths: list[Path], ledger: Ledger, *, to_align: bool = False
) -> tuple[Transcript, Path]:
    """The first of the user's own files, unless another is a corrected alignment of its text.

    If all are Sonorant's, an alignment is no source `to_align` again, unless it says who spoke.
    """
    own = [path for path in paths if len(paths) == 1 or not ledger.is_ours(path)]
    paths, fewest_speakers = own or paths, 2 if to_align and not own else 0
    transcript = read_transcript(paths[0])
    for path in reversed(paths[1:]):
        if path.suffix.lower() in _TIERED:
            with suppress(SonorantError):
                other = read_transcript(path)
                if len(other.speakers) < fewest_speakers:
                    continue
                if other.words and (share := _shared_words(transcript, other)) >= 0.5:
                    if share < 1:
                        logger.warning("%s is used, and its words differ from %s", path, paths[0])
                    return other, path
    return transcript, paths[0]


def _shared_words(first: Transcript, second: Transcript) -> float:
    one, other = (Counter(re.findall(r"\w+", t.text.casefold())) for t in (first, second))
    return (one & other).total() / max(one.total(), other.total(), 1)


def with_channels(transcript: Transcript, path: Path, audio: Audio) -> Transcript:
    """Apply the stereo rule for tiers, and forget channels where the audio has no speech."""
    sides = _sides(transcript) if path.suffix.lower() in _TIERED else {}
    if path.suffix.lower() in _TIERED and len(transcript.speakers) > 1:
        sides = _heard_sides(transcript, audio) or sides
    if not sides and all(utterance.channel is None for utterance in transcript.utterances):
        return transcript
    count = audio.info().channels
    live = audio.speech_channels() if count > 1 and (count == 2 or not sides) else []
    utterances = []
    for utterance in transcript.utterances:
        channel = sides.get(utterance.speaker, utterance.channel)
        usable = channel in live and len(live) > 1
        utterances.append(replace(utterance, channel=channel if usable else None))
    return replace(transcript, utterances=tuple(utterances))


def _heard_sides(transcript: Transcript, audio: Audio) -> dict[str, int]:
    """Each speaker's channel of two, if the balance between them plainly follows who speaks."""
    if audio.info().channels != 2 or len(audio.speech_channels()) != 2:
        return {}
    times, energies = [0.0], [np.zeros(2)]
    for rate, samples in audio.stored_blocks():
        for part in np.array_split(samples, 1 + 10 * samples.shape[1] // rate, axis=1):
            times.append(times[-1] + part.shape[1] / rate)
            energies.append(energies[-1] + np.resize(np.einsum("cn,cn->c", part, part), 2))
    sums = {speaker: np.full(2, 1e-9) for speaker in transcript.speakers}
    totals = np.array(energies)
    for utterance in transcript.utterances:
        for said in utterance.words or (utterance,):
            first, last = (
                min(bisect_left(times, t), len(times) - 1) for t in (said.start, said.end)
            )
            sums[utterance.speaker] += totals[last] - totals[first]
    balances = {speaker: 10 * np.log10(left / right) for speaker, (left, right) in sums.items()}
    low, high = min(balances.values()), max(balances.values())
    if high - low < _PLAIN_CONTRAST:
        return {}
    return {speaker: int(balance < (low + high) / 2) for speaker, balance in balances.items()}


def _sides(transcript: Transcript) -> dict[str, int]:
    """The first half of the speakers' tiers is the first channel, if it is clear what half is."""
    speakers = transcript.speakers
    tiers = [
        t.name for t in transcript.tiers if is_speech(t) and (t.name in speakers or not t.marks)
    ]
    if len(speakers) < 2 or not set(speakers) <= set(tiers):
        return {}
    readings = [
        {name: 2 * names.index(name) // len(names) for name in speakers}
        for names in (tiers, [name for name in tiers if name in speakers])  # blank tiers or not
        if len(names) % 2 == 0
    ]
    return readings[0] if readings and readings[0] == readings[-1] else {}
