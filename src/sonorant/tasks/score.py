"""Compare results with a reference."""

import logging
from collections.abc import Collection
from functools import partial

from sonorant.errors import SonorantError
from sonorant.scoring.boundaries import BoundaryErrors, Labels, deviations
from sonorant.scoring.edits import Edit, align_words
from sonorant.scoring.network import build_network
from sonorant.scoring.pairing import pair_names
from sonorant.scoring.segments import Segment, stretches
from sonorant.scoring.spelling import split_words
from sonorant.scoring.wer import Alignment, WordErrors, word_errors
from sonorant.tasks.score_inputs import Source, path_of, read_labels, read_texts
from sonorant.transcript import Transcript

logger = logging.getLogger(__name__)

_NAMED = 20  # in a warning; the result names them all
_FAR_MS = 1000


def score_wer(
    reference: Source,
    hypothesis: Source,
    *,
    keep_case: bool = False,
    keep_punctuation: bool = False,
    characters: bool = False,
    seed: int = 0,
) -> WordErrors:
    """Word errors as NIST sclite counts them, with optionally deletable words (its `-D`).

    Each side is a file, a folder, a transcript, or transcripts in a list or by name.
    `seed` fixes the bootstrap interval.
    """
    said = read_texts(reference, reference=True)
    heard = read_texts(hypothesis, reference=False, expected=said)
    if not pair_names(said, heard):  # their names may mean the reference's lines or segments
        said = read_texts(reference, reference=True, expected=heard)
    pairs, missing, unpaired = pair_by_name(reference, hypothesis, said, heard)
    split = partial(
        split_words, keep_case=keep_case, keep_punctuation=keep_punctuation, characters=characters
    )
    alignments = []
    for name, segments in said.items():
        scored: list[tuple[Segment, list[Edit]]] = []
        for ours, theirs in stretches(segments, heard[pairs[name]] if name in pairs else []):
            try:
                edits = align_words(build_network(ours, split), build_network(theirs, split))
            except SonorantError as error:
                raise SonorantError(f"{name}: {error.cause}", error.remedy) from error
            scored += zip(ours, edits, strict=True)
        for number, (segment, own) in enumerate(scored, 1):
            label = f"{name} #{number}" if len(scored) > 1 else name
            alignments.append(Alignment(label, segment.speaker, own))
    result = word_errors(alignments, missing=missing, unpaired=unpaired, seed=seed)
    if not result.words:
        remedy = "Give the right answers first, and the results second."
        raise SonorantError("the reference has no words", remedy, path=path_of(reference))
    return result


def score_boundaries(reference: Source, hypothesis: Source) -> BoundaryErrors:
    """How far word and phone boundaries lie from the reference's, where the labels agree.

    Each side is a file, a folder, a transcript, or transcripts in a list or by name.
    """
    true, found = _timed(reference), _timed(hypothesis)
    pairs, missing, unpaired = pair_by_name(reference, hypothesis, true, found)
    sides = ((true[name], found[pairs[name]] if name in pairs else Labels()) for name in true)
    words, phones = deviations(sides)
    if max(words.mean_ms or 0, phones.mean_ms or 0) > _FAR_MS:
        logger.warning(
            "the errors are of seconds. If a recording repeats a passage, one reading may have "
            "been matched with another: score the readings as separate files"
        )
    return BoundaryErrors(words, phones, missing, unpaired)


def _timed(source: Source) -> dict[str, Labels]:
    timed = {name: labels for name, labels in read_labels(source).items() if any(labels)}
    if not timed:
        remedy = "Give alignments, such as TextGrids with tiers called words and phones."
        raise SonorantError("there are no timed words or phones", remedy, path=path_of(source))
    return timed


def pair_by_name(
    reference: Source, hypothesis: Source, ours: Collection[str], theirs: Collection[str]
) -> tuple[dict[str, str], list[str], list[str]]:
    """The pairs, the references with no hypothesis, and the hypotheses with no reference."""
    for source, names in ((reference, ours), (hypothesis, theirs)):
        if not names:
            raise SonorantError("there are no transcripts", "Check the path.", path=path_of(source))
    pairs = pair_names(ours, theirs)
    first, other = next(iter(ours)), next(iter(theirs))
    if len(ours) == len(theirs) == 1 and (
        _is_lone(reference, first) or _is_lone(hypothesis, other)
    ):
        pairs = {first: other}
    if not pairs:
        cause = f"no hypothesis has a reference's name: {other!r} and {first!r} are examples"
        raise SonorantError(cause, "Use the same names on both sides.", path=path_of(hypothesis))
    missing = [name for name in ours if name not in pairs]
    unpaired = sorted(set(theirs) - set(pairs.values()))
    _warn("no hypothesis, so counted as missed", missing)
    _warn("no reference, so not scored", unpaired)
    return pairs, missing, unpaired


def _is_lone(source: Source, name: str) -> bool:
    """Whether it is one transcript, whose name was not chosen for pairing."""
    path = path_of(source)
    return path.is_file() and path.stem == name if path else isinstance(source, Transcript)


def _warn(problem: str, names: list[str]) -> None:
    if names:
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        logger.warning("%s: %s%s", problem, ", ".join(names[:_NAMED]), more)
