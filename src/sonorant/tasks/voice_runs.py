"""Divide a corpus into runs of recordings that can be read apart, since they share no voice."""

from collections.abc import Sequence
from contextlib import suppress

from sonorant.corpus.recording import Recording

_SHORTEST, _LONGEST = 300.0, 7200.0  # seconds, as guessed; only past the second is a voice divided
_CHARACTERS_A_SECOND, _BYTES_A_SECOND = 14, 32_000


def voice_runs(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """They depend on the corpus alone, and no audio is opened."""
    runs: list[list[Recording]] = []
    seconds, before = _LONGEST, set[str]()
    for recording in recordings:
        voices = _voices(recording)
        if seconds >= (_LONGEST if voices & before else _SHORTEST):
            runs.append([])
            seconds = 0.0
        runs[-1].append(recording)
        seconds, before = seconds + _guessed_seconds(recording), voices
    return runs


def _voices(recording: Recording) -> set[str]:
    said = recording.transcript.utterances if recording.transcript else ()
    return ({recording.speaker + u.speaker for u in said} or {recording.speaker}) - {""}


def _guessed_seconds(recording: Recording) -> float:
    if recording.transcript:
        return 1 + len(recording.transcript.text) / _CHARACTERS_A_SECOND
    with suppress(OSError):
        if path := recording.audio.path:
            return 1 + path.stat().st_size / _BYTES_A_SECOND
    return 5.0
