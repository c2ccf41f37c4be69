"""Read a corpus into the examples that training works on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from zlib import crc32

import numpy as np

from sonorant.corpus.layouts import Recording
from sonorant.errors import SonorantError
from sonorant.features.front_end import FrontEnd
from sonorant.features.htk import HtkFiles
from sonorant.features.normalise import Voice, measure_voice, silent, typical_voice
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.boundaries import fine_cepstra, fine_spectra
from sonorant.model.file import ENGLISH, load_model
from sonorant.model.model import Model
from sonorant.model.text_graph import fewest_frames
from sonorant.tasks.pieces import Piece, map_by_lot
from sonorant.tasks.utterances import (
    LONGEST_PIECE,
    Span,
    report_unknown_words,
    split_transcribed,
    too_much_text,
)
from sonorant.tasks.voice_runs import portions
from sonorant.training.recipe import context_free
from sonorant.training.seed import borrowed
from sonorant.training.training_set import Example, SpeakerGroup, TrainingSet, Voiced, make_groups
from sonorant.types import Floats, Progress
from sonorant.workers.workers import Workers

_TITLE = "Reading the corpus"
_LEAST_PRONOUNCED = 0.3
_FINE_SECONDS = 1800.0  # are plenty for the boundary model
_MOST_SURVEYED_SECONDS = 6 * 3600.0  # of voices that give it an utterance or more


def read_examples(
    recordings: Sequence[Recording],
    lexicon: Lexicon,
    front_end: FrontEnd,
    typical: Voice | None,
    *,
    seconds: float | None,
    keep_samples: bool,
    channel: int | None,
    workers: Workers,
    progress: Progress,
    on_failure: Callable[[SonorantError], None],
) -> tuple[TrainingSet, Voice, Voice]:
    """The examples by speaker, and the typical voices of their frames and their fine cepstra.

    `seconds` is a guess of the corpus's length. Without it, there are no fine cepstra.
    """
    workers.require(recording.audio.path for recording in recordings)
    workers.share(lexicon)
    reader = _Reader(lexicon, front_end, seconds, keep_samples, channel, workers.jobs)
    runs, done = portions(recordings), 0
    groups: list[SpeakerGroup] = []
    fine_voices: list[Voice] = []
    progress(_TITLE, 0, len(recordings))
    made = make_groups(workers, reader.read, runs, wide=True)
    for run, (more, (failures, voices)) in zip(runs, made, strict=True):
        groups += more
        fine_voices += voices
        for failure in failures:
            on_failure(failure)
        progress(_TITLE, done := done + len(run), len(recordings))
    if not groups:
        raise SonorantError("no recording is left to train on", "Mend the problems above.")
    typical = typical or typical_voice((group.voice for group in groups), front_end)
    fine_voice = typical_voice(fine_voices) if fine_voices else typical
    data = TrainingSet(workers, groups).normalised(typical, fine_voice)
    if report_unknown_words(data.tokens.elements(), lexicon) < _LEAST_PRONOUNCED:
        raise SonorantError(
            "few of the transcripts' words can be pronounced",
            "Give a dictionary for their language and script, or none.",
        )
    return data, typical, fine_voice


@dataclass(frozen=True)
class _Reader:
    lexicon: Lexicon
    front_end: FrontEnd
    seconds: float | None
    keep_samples: bool
    channel: int | None
    jobs: int

    def read(
        self, recordings: list[Recording]
    ) -> tuple[list[Voiced], tuple[list[SonorantError], list[Voice]]]:
        """The groups before normalisation; the failures; and the voices of the fine cepstra."""
        hmms, failures = context_free(self.lexicon.phones), []
        grouped: dict[Piece, list[Example]] = {}
        for recording, results in map_by_lot([recordings], self._split, self._analyse, self.jobs):
            path = recording.audio.path
            if isinstance(results, SonorantError):
                failures.append(
                    SonorantError(results.cause, results.remedy, path=results.path or path)
                )
                continue
            for piece, (leader, example) in results:
                if fewest_frames(piece.tokens, self.lexicon, hmms) > len(example.frames):
                    failures.append(too_much_text(recording, piece))
                elif silent(example.frames, self.front_end.step).all():
                    failures.append(
                        SonorantError("holds no speech", "Check the channel.", path=path)
                    )
                else:
                    example = replace(example, source=path, corpus=recording.corpus)
                    grouped.setdefault(leader, []).append(example)
        groups = [Voiced(own, measure_voice([e.frames for e in own])) for own in grouped.values()]
        fines = ([e.fine for e in own if e.fine is not None] for own in grouped.values())
        return groups, (failures, [measure_voice(own) for own in fines if own])

    def _split(self, recording: Recording) -> Iterable[Piece]:
        rate = self.front_end.rate
        return split_transcribed(
            recording, self.lexicon, rate=rate, channel=self.channel, cut=self._cut
        )

    @cached_property
    def _seed(self) -> Model | None:
        return borrowed(load_model(ENGLISH), self.lexicon)

    def _cut(self, blocks: Iterable[Floats], span: Span) -> list[Span]:
        from sonorant.tasks.anchors import cut_at_anchors

        if isinstance(self.front_end, HtkFiles):
            raise SonorantError(
                f"a feature file of over {LONGEST_PIECE:g} s cannot be cut up for training",
                "Give its labels times, or list its parts as name=file[first,last].",
            )
        if not self._seed:
            raise SonorantError(
                "a long recording cannot be cut up for training, since the phones are neither "
                "IPA nor ARPAbet",
                "Give its utterances' times in a TextGrid.",
            )
        return [s for s in cut_at_anchors(self._seed, blocks, span, jobs=self.jobs) if _usable(s)]

    def _analyse(self, pieces: list[Piece]) -> list[tuple[Piece, Example]]:
        fine_count, rate = self._fine_count(pieces), self.front_end.rate

        def example(number: int, samples: Floats) -> Example:
            return Example(
                self.front_end(samples),
                list(pieces[number].tokens),
                fine=fine_cepstra(fine_spectra(samples, rate)) if number < fine_count else None,
                sound=samples.astype(np.float16) if self.keep_samples else None,
            )

        return [(pieces[0], example(n, piece.samples)) for n, piece in enumerate(pieces)]

    def _fine_count(self, pieces: list[Piece]) -> int:
        """Of one voice's pieces. In a large corpus, most voices give none."""
        if self.seconds is None:
            return 0
        lot = crc32(pieces[0].samples.tobytes()) / 2**32
        share = _FINE_SECONDS / min(max(self.seconds, _FINE_SECONDS), _MOST_SURVEYED_SECONDS)
        return ceil(share * len(pieces)) * (lot * self.seconds <= _MOST_SURVEYED_SECONDS)


def _usable(span: Span) -> bool:
    """Between far-apart anchors, text and audio may not belong together."""
    return bool(span.tokens) and span.end - span.start <= LONGEST_PIECE
