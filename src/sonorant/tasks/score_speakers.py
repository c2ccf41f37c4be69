"""Compare who spoke when, and who said what, with a reference."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf
from pathlib import Path

import numpy as np

from sonorant.errors import SonorantError, UsageError
from sonorant.formats.registry import read_recordings
from sonorant.formats.rttm import parse_rttm, parse_uem
from sonorant.scoring.der import DiarizationErrors, Span, Times, diarization_seconds
from sonorant.scoring.speaker_wer import SpeakerWordErrors, WordCounts, speaker_word_counts
from sonorant.scoring.spelling import split_words
from sonorant.tasks.score import pair_by_name
from sonorant.tasks.score_inputs import Source, keyed, parse_file, path_of, read_folder
from sonorant.transcript import Mark, Transcript
from sonorant.types import StrPath

MOST_SPEAKERS = 1000  # in one recording
_WITH_SPEAKERS = (".json", ".stm", ".textgrid", ".eaf", ".csv", ".vtt", ".srt")


def score_der(
    reference: Source,
    hypothesis: Source,
    *,
    collar: float = 0.25,
    uem: StrPath | Mapping[str, Sequence[Span]] | None = None,
    by_name: bool = False,
) -> DiarizationErrors:
    """Diarization error as NIST md-eval counts it, overlap included.

    Each side is an RTTM or other timed file, a folder, a transcript, or transcripts in a list or
    by name. `collar` seconds either side of each true boundary are not scored. `uem` has the
    times to score: by default, from the reference's first turn to its last.
    """
    if not 0 <= collar < inf:
        raise UsageError(f"cannot score with a collar of {collar} s", "Give 0 or more.")
    true, found = _read(reference, _timed_files), _read(hypothesis, _timed_files)
    pairs, missing, unpaired = pair_by_name(reference, hypothesis, true, found)
    scored = uem if uem is None or isinstance(uem, Mapping) else parse_file(parse_uem, Path(uem))
    seconds = {}
    for name, transcript in true.items():
        spans = None if scored is None else scored.get(name, scored.get(name.rpartition("/")[2]))
        if scored is not None and spans is None:
            raise SonorantError(f"the UEM has no times for {name!r}", "Add a line for it.")
        theirs = _turns(found[pairs[name]], hypothesis) if name in pairs else []
        seconds[name] = diarization_seconds(
            _turns(transcript, reference), theirs, collar=collar, scored=spans, by_name=by_name
        )
    total, overlap = map(Times.of, np.sum(list(seconds.values()), axis=0))
    if not total.speech:
        remedy = "Give the right answers first, or a smaller collar."
        raise SonorantError("the reference has no speech to score", remedy, path=path_of(reference))
    recordings = {name: Times.of(own[0]) for name, own in seconds.items()}
    return DiarizationErrors(
        **vars(total), overlap=overlap, recordings=recordings, missing=missing, unpaired=unpaired
    )


def score_speaker_wer(
    reference: Source,
    hypothesis: Source,
    *,
    by_name: bool = False,
    keep_case: bool = False,
    keep_punctuation: bool = False,
    characters: bool = False,
) -> SpeakerWordErrors:
    """Word errors where a word under the wrong speaker is wrong: MeetEval's cpWER.

    Speakers are paired for the fewest errors, or `by_name`. The sides are as for `score_der`.
    """
    said, heard = _read(reference, _worded_files), _read(hypothesis, _worded_files)
    pairs, missing, unpaired = pair_by_name(reference, hypothesis, said, heard)
    split = partial(
        split_words, keep_case=keep_case, keep_punctuation=keep_punctuation, characters=characters
    )
    counts = {
        name: speaker_word_counts(
            own, heard[pairs[name]] if name in pairs else Transcript(), split, by_name=by_name
        )
        for name, own in said.items()
    }
    total, overlap = map(WordCounts.of, np.sum(list(counts.values()), axis=0))
    if not total.words:
        remedy = "Give the right answers first, and the results second."
        raise SonorantError("the reference has no words", remedy, path=path_of(reference))
    recordings = {name: WordCounts.of(own[0]) for name, own in counts.items()}
    return SpeakerWordErrors(
        **vars(total), overlap=overlap, recordings=recordings, missing=missing, unpaired=unpaired
    )


def _read(
    source: Source, in_folder: Callable[[Path], dict[str, Transcript]]
) -> Mapping[str, Transcript]:
    path = path_of(source)
    found = keyed(source) if path is None else in_folder(path) if path.is_dir() else _file(path)
    for name, transcript in found.items():
        if len(transcript.speakers) > MOST_SPEAKERS:
            cause = f"{name!r} has more than {MOST_SPEAKERS} speakers"
            raise SonorantError(cause, "Check which column names them.", path=path)
    return found


def _file(path: Path) -> dict[str, Transcript]:
    if path.suffix.lower() == ".rttm":
        return parse_file(parse_rttm, path) or {path.stem: Transcript()}
    return read_recordings(path) or {path.stem: Transcript()}


def _worded_files(folder: Path) -> dict[str, Transcript]:
    return read_folder(folder, _file, _WITH_SPEAKERS)


def _timed_files(folder: Path) -> dict[str, Transcript]:
    found: dict[str, Transcript] = {}
    for path in sorted(folder.rglob("*")):
        within = path.relative_to(folder)
        if path.suffix.lower() == ".rttm" and not any(p.startswith(".") for p in within.parts):
            recordings, name = _file(path), within.with_suffix("").as_posix()
            found |= {name: recordings.popitem()[1]} if len(recordings) == 1 else recordings
    return found or _worded_files(folder)


def _turns(transcript: Transcript, source: Source) -> list[Mark]:
    if any(utterance.end == inf for utterance in transcript.utterances):
        remedy = "Give RTTM, or a transcript with timed utterances."
        raise SonorantError("does not say who spoke when", remedy, path=path_of(source))
    return [Mark(u.speaker, u.start, u.end) for u in transcript.utterances]
