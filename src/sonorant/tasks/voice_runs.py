"""Divide a corpus where the voice changes, so that its parts can be worked on apart."""

from collections.abc import Sequence

from sonorant.corpus.recording import Recording

_SHORTEST, _LONGEST = 300.0, 7200.0  # seconds, as guessed; only past the second is a voice divided
_CHARACTERS_A_SECOND = 14


def voice_runs(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """In a run, each recording shares a named speaker with the one before."""
    runs: list[list[Recording]] = []
    before: set[str] = set()
    for recording in recordings:
        if before.isdisjoint(voices := _voices(recording)):
            runs.append([])
        runs[-1].append(recording)
        before = voices
    return runs


def portions(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """Whole runs, for training to read. They depend on the corpus alone: no audio is opened."""
    found: list[list[Recording]] = []
    seconds = _LONGEST
    for run in voice_runs(recordings):
        for place, recording in enumerate(run):
            if seconds >= (_LONGEST if place else _SHORTEST):
                found.append([])
                seconds = 0.0
            found[-1].append(recording)
            seconds += _guessed_seconds(recording)
    return found


def _voices(recording: Recording) -> set[str]:
    named = recording.transcript.speakers if recording.transcript else []
    return {recording.speaker + speaker for speaker in named or [""]} - {""}


def _guessed_seconds(recording: Recording) -> float:
    assert recording.transcript
    return 1 + len(recording.transcript.text) / _CHARACTERS_A_SECOND
