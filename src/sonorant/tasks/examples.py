"""Read a corpus into the examples that training works on."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from sonorant.audio import Audio
from sonorant.corpus.layouts import Recording
from sonorant.errors import SonorantError
from sonorant.features.front_end import FrontEnd
from sonorant.features.normalise import Voice, measure_voice, normalise
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.file import ENGLISH, load_model
from sonorant.model.text_graph import fewest_frames
from sonorant.tasks.pieces import Piece, map_by_voice
from sonorant.tasks.utterances import Span, report_unknown_words, split_transcribed, too_much_text
from sonorant.training.recipe import context_free
from sonorant.training.seed import borrowed
from sonorant.training.shard import Example, SpeakerGroup
from sonorant.types import Floats, Progress

logger = logging.getLogger(__name__)


def read_examples(
    recordings: Sequence[Recording],
    lexicon: Lexicon,
    front_end: FrontEnd,
    typical: Voice | None,
    *,
    channel: int | None,
    jobs: int | None,
    progress: Progress,
    on_failure: Callable[[SonorantError], None],
) -> tuple[list[SpeakerGroup], Voice]:
    """The examples by speaker, and the typical voice that they were normalised with."""
    hmms = context_free(lexicon.phones)

    def cut(audio: Audio, channel: int | None, span: Span) -> list[Span]:
        from sonorant.tasks.anchors import cut_at_anchors

        if not (model := borrowed(load_model(ENGLISH), lexicon)):
            raise SonorantError(
                "a long recording cannot be cut up for training, since the phones are neither "
                "IPA nor ARPAbet",
                "Give its utterances' times in a TextGrid.",
                path=audio.path,
            )
        return [s for s in cut_at_anchors(model, audio, channel, span, jobs=jobs) if s.tokens]

    def analyse(pieces: list[Piece]) -> list[tuple[Piece, Floats]]:
        return [(pieces[0], front_end(piece.samples)) for piece in pieces]

    grouped: dict[Piece, list[Example]] = {}
    analysed = map_by_voice(
        recordings,
        lambda r: split_transcribed(r, lexicon, rate=front_end.rate, channel=channel, cut=cut),
        analyse,
        jobs,
    )
    for index, (recording, results) in enumerate(analysed):
        progress("Reading the corpus", index + 1, len(recordings))
        if isinstance(results, SonorantError):
            on_failure(results)
            continue
        for piece, (leader, frames) in results:
            if fewest_frames(piece.tokens, lexicon, hmms) > len(frames):
                on_failure(too_much_text(recording, piece))
            else:
                grouped.setdefault(leader, []).append(Example(frames, list(piece.tokens), index))
    if not grouped:
        raise SonorantError("no recording is left to train on", "Mend the problems above.")
    groups = [SpeakerGroup(examples) for examples in grouped.values()]
    report_unknown_words((t for g in groups for e in g.examples for t in e.tokens), lexicon)

    if typical is None:
        voices = [measure_voice([e.frames for e in group.examples]) for group in groups]
        typical = Voice(*np.mean(voices, axis=0))
    for group in groups:
        normalised = normalise([example.frames for example in group.examples], typical)
        for example, frames in zip(group.examples, normalised, strict=True):
            example.frames = frames
    return groups, typical
