"""Hand-corrected alignments, whose boundary conventions a new model learns."""

import logging
from collections.abc import Sequence

from sonorant.corpus.layouts import Recording, read_transcripts
from sonorant.errors import UsageError
from sonorant.model.model import Model
from sonorant.scoring.boundaries import labels_of
from sonorant.tasks.corpus_alignment import CorpusAlignment
from sonorant.training.conventions import learn_conventions
from sonorant.transcript import Transcript
from sonorant.types import StrPath

logger = logging.getLogger(__name__)


def with_conventions(
    model: Model, truths: list[tuple[Recording, Transcript]], channel: int | None, jobs: int | None
) -> Model:
    found = CorpusAlignment(model, channel=channel, jobs=jobs).run([r for r, _ in truths])
    pairs = zip((truth for _, truth in truths), (ours for _, ours in found), strict=True)
    model, used = learn_conventions(model, [(t, o) for t, o in pairs if isinstance(o, Transcript)])
    logger.info("Learned boundary conventions from %d corrected boundaries.", used)
    return model


def read_corrections(
    folder: StrPath, recordings: Sequence[Recording]
) -> list[tuple[Recording, Transcript]]:
    transcripts, problems = read_transcripts(folder)
    if problems:
        raise UsageError(problems[0].cause, problems[0].remedy, path=problems[0].path)
    named = [(r, transcripts.get(str(r.name))) for r in recordings]
    if pairs := [(r, truth) for r, truth in named if truth and any(labels_of(truth))]:
        return pairs
    raise UsageError(
        "holds no alignment of a recording in the corpus",
        "Give TextGrids with `words` or `phones` tiers, at the corpus's own relative paths.",
        path=folder,
    )
