"""Either recogniser, as the one function that a meeting needs of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from sonorant.audio import Audio
from sonorant.dsp.clocks import RATE
from sonorant.dsp.segment import cut_at_pauses
from sonorant.errors import UsageError
from sonorant.meetings.turns import Hear
from sonorant.parallel import parallel_map
from sonorant.pretrained.languages import known_language
from sonorant.pretrained.recogniser import PretrainedRecogniser
from sonorant.tasks import transcribe
from sonorant.tasks.transcribe_pretrained import _delayed
from sonorant.transcript import Word
from sonorant.types import Floats, Progress, StrPath, no_progress

if TYPE_CHECKING:
    from sonorant.lm.language_model import LanguageModel
    from sonorant.model.model import Model
    from sonorant.model.transcriber import Transcriber

Piece = tuple[float, Floats]


def hearing(
    model: StrPath | Model | Transcriber | PretrainedRecogniser | None = None,
    *,
    lm: StrPath | LanguageModel | None = None,
    language: str | None = None,
    vocabulary: StrPath | Sequence[str] | None = None,
    align_model: StrPath | Model | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Hear:
    """The options are those of `transcribe`. The pretrained recogniser loads on first use."""
    if (
        isinstance(model, PretrainedRecogniser)
        or model is None
        or transcribe._names_pretrained(model)
    ):
        if lm is not None:
            remedy = "Favour words with --vocabulary, or name a model of Sonorant's with --model."
            raise UsageError("the pretrained recogniser takes no language model", remedy)
        known, terms = language and known_language(language), transcribe._terms(vocabulary)
        timer = transcribe._timer(align_model, known)

        @cache
        def loaded() -> Hear:
            recogniser = model
            if not isinstance(recogniser, PretrainedRecogniser):
                recogniser = transcribe.load_recogniser(recogniser, progress=progress)  # type: ignore[arg-type]
            recogniser.network.use_threads(1)
            hints = recogniser.network.hints(terms, known)

            def words(samples: Floats) -> list[Word]:
                heard = recogniser.words(samples, hints)
                return timer.retime(heard, samples, RATE) if timer else heard

            return _streaming(recogniser.pieces, words, jobs)

        return lambda pieces: loaded()(pieces)

    from sonorant.model.transcriber import Transcriber
    from sonorant.tasks.recognise import LONGEST_PIECE, compile_recogniser

    if vocabulary is not None or align_model not in (None, transcribe.NO_ALIGNER):
        cause = "a vocabulary and an alignment model are for the pretrained recogniser"
        raise UsageError(cause, "This model times its own words, and takes them from --lm.")
    if not isinstance(model, Transcriber):
        own = compile_recogniser(transcribe._own_model(model, language), lm=lm)
    elif lm is None:
        own = model
    else:
        raise UsageError(
            "this recogniser has its language model", "Give it to `compile_recogniser`."
        )

    def own_words(samples: Floats) -> list[Word]:
        (heard,) = own.hear([Audio(samples, RATE).read(own.model.front_end.rate)], [0.0])
        return [word for word in heard.words if word.text]

    return _streaming(
        lambda blocks: cut_at_pauses(blocks, RATE, longest=LONGEST_PIECE), own_words, jobs
    )


def _streaming(
    cut: Callable[[list[Floats]], Iterable[Piece]],
    words: Callable[[Floats], list[Word]],
    jobs: int | None,
) -> Hear:
    """Long pieces are cut, so that their parts are spread over the cores too."""

    def hear(pieces: Iterable[Piece]) -> Iterator[list[Word]]:
        def parts() -> Iterator[Piece | None]:
            for start, samples in pieces:
                yield from ((start + offset, part) for offset, part in cut([samples]))
                yield None

        def timed(part: Piece | None) -> list[Word] | None:
            return part and [_delayed(word, part[0]) for word in words(part[1])]

        gathered: list[Word] = []
        for heard in parallel_map(timed, parts(), jobs):
            if heard is None:
                yield gathered
                gathered = []
            else:
                gathered += heard

    return hear
