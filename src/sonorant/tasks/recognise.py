"""Recognise recordings with a trained model, and a language model or a grammar."""

import logging
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import NamedTuple

from sonorant.corpus.recording import Recording
from sonorant.errors import SonorantError, UsageError
from sonorant.formats.slf import render_slf
from sonorant.lm.grammar import Grammar, read_grammar
from sonorant.lm.language_model import FirstPassModel, LanguageModel, load_language_model, passes
from sonorant.model.channel_transcriber import ChannelTranscriber
from sonorant.model.file import load_model
from sonorant.model.model import Model
from sonorant.model.open_grammar import OpenGrammar
from sonorant.model.recogniser import Settings
from sonorant.model.transcriber import Heard, Transcriber
from sonorant.tasks.batch import Content
from sonorant.tasks.lot_work import Step, outcomes
from sonorant.tasks.lots import lots_of
from sonorant.tasks.pieces import Piece, map_by_lot, pieces_of
from sonorant.tasks.resume import Lot, Made, Outcome, made_each
from sonorant.transcript import Mark, Status, Tier, Transcript, Utterance, Word
from sonorant.types import Progress, StrPath
from sonorant.workers.workers import Workers

logger = logging.getLogger(__name__)

UNKNOWN_TIER, ALTERNATIVE_TIER = "unknown words", "alternative"
_MOST_ALTERNATIVES = 10_000
_LEAST_CONFIDENCE = 0.45  # of a recording's words, on average
_NAMED = 30  # words in a message
_FOR_NGRAMS = Settings(break_cost=0.0)
# Few tokens are alive in a grammar, so a wide beam costs little.
_FOR_GRAMMARS = Settings(beam=300.0, break_cost=60.0)


class Extras(NamedTuple):
    """What is wanted besides the best words."""

    nbest: int | None = None
    lattices: bool = False
    pictures: bool = False

    def checked(self, model: Model, folder: StrPath | None) -> "Extras":
        if self.nbest is not None and not 0 < self.nbest <= _MOST_ALTERNATIVES:
            raise UsageError(
                f"cannot list the {self.nbest} best", f"Give 1 to {_MOST_ALTERNATIVES}."
            )
        if self.pictures and not model.has_templates:
            raise UsageError("only templates have a path to draw", "Train with `--acoustic dtw`.")
        if (self.lattices or self.pictures) and folder is None:
            raise UsageError("lattices and pictures are written to files", "Name a folder with -o.")
        return self


def compile_recogniser(
    model: StrPath | Model,
    *,
    lm: StrPath | LanguageModel | None = None,
    grammar: StrPath | Grammar | None = None,
    rescore: StrPath | LanguageModel | None = None,
    rescore_weight: float = 1.0,
    settings: Settings | None = None,
) -> Transcriber:
    """A model joined with `lm`, `grammar`, or else its own language model: to give to many calls
    of `transcribe` as their `model`, or to a `Listener`.

    `rescore` is a second language model for the lattices, which counts for `rescore_weight`.
    """
    if lm is not None and grammar is not None:
        raise UsageError("a language model and a grammar cannot be used together", "Give one.")
    if not 0 <= rescore_weight <= 1:
        raise UsageError(f"cannot rescore with a weight of {rescore_weight}", "Give 0 to 1.")
    model = load_model(model)
    if isinstance(grammar, str | PathLike):
        grammar = read_grammar(grammar, language=model.lexicon.language)
    chosen = grammar or (model.language_model if lm is None else load_language_model(lm))
    if chosen is None:
        raise UsageError("this model holds no language model", "Name one with --lm or --grammar.")
    # Unpacking the model's own takes time, and only a kind that cannot guide the search needs it.
    fallback = None if isinstance(chosen, FirstPassModel) else model.language_model
    first, second = passes(chosen, fallback)
    if first is None:
        remedy = "Give an n-gram model as --lm, and this one as --rescore."
        raise UsageError("this kind of language model cannot guide the search", remedy)
    if second is not None and rescore is not None:
        remedy = "Join the two with `sonorant lm mix`."
        raise UsageError("this kind of language model rescores already", remedy)
    usual = _FOR_GRAMMARS if isinstance(first, Grammar) else _FOR_NGRAMS
    plain = ChannelTranscriber if model.channels else Transcriber
    transcriber = (model.matcher.transcriber if model.matcher else plain)(
        model,
        OpenGrammar(first) if isinstance(first, Grammar) else first,
        settings or usual._replace(word_cost=model.word_cost),
        rescore=second if rescore is None else load_language_model(rescore),
        rescore_weight=rescore_weight,
    )
    if (lm is None and grammar is None) or getattr(chosen, "spells", False):
        return transcriber  # its own words, and pieces of words, are not the user's to mend
    if guessed := transcriber.recogniser.guessed:
        logger.info("Pronunciations are guessed for %s.", _listed(guessed))
    if unsayable := transcriber.recogniser.unsayable:
        lacking = "template" if model.has_templates else "pronunciation"
        logger.warning("No %s, and so no recognition, for %s.", lacking, _listed(unsayable))
    return transcriber


def recognise(
    recordings: Sequence[Recording],
    transcriber: Transcriber,
    extras: Extras,
    *,
    channel: int | None,
    jobs: int | None = None,
    workers: Workers | None = None,
    progress: Progress,
) -> Iterator[tuple[Recording, Transcript | SonorantError]]:
    """Each recording in order, with its transcript or the reason that it has none."""

    def prepare(jobs: int | None, _: Progress) -> Step:
        return lambda lots: recognise_lots(lots, transcriber, extras, channel=channel, jobs=jobs)

    found = outcomes(prepare, lots_of(recordings, jobs), workers or Workers(jobs))
    for done, (recording, made) in enumerate(found, 1):
        progress("Recognising", done, len(recordings))
        yield recording, made.result if isinstance(made, Made) else made


def recognise_lots(
    lots: Sequence[Lot],
    transcriber: Transcriber,
    extras: Extras,
    *,
    channel: int | None,
    jobs: int | None,
) -> Iterator[Outcome]:
    """As `recognise`, with the files of the `extras`."""
    model = transcriber.model

    def work(pieces: list[Piece]) -> list[Heard]:
        found = transcriber.hear([p.samples for p in pieces], [p.start for p in pieces])
        found = found if extras.pictures else [h._replace(warps=()) for h in found]
        return (
            found if extras.nbest or extras.lattices else [h._replace(lattice=None) for h in found]
        )

    def made(recording: Recording, pieces: list[tuple[Piece, Heard]]) -> Made:
        files, tiers = dict[str, Content](), list[Tier]()
        if extras.nbest:
            files[".nbest"], tiers = _alternatives(pieces, extras.nbest)
        if extras.lattices:
            parts = [(piece.start, heard.lattice) for piece, heard in pieces if heard.lattice]
            words, name = transcriber.recogniser.vocabulary, recording.name.name
            files[".slf"] = render_slf(parts, words, model.front_end.step, name=name)
        if warps := [warp for _, heard in pieces for warp in heard.warps]:
            from sonorant.report.warps import warp_picture

            files[".png"] = warp_picture(warps)
        return Made(_transcript(recording, pieces, tiers, model, channel), files)

    rate = model.front_end.rate
    return made_each(made, map_by_lot(lots, lambda r: pieces_of(r, rate, channel), work, jobs))


def as_utterance(words: Sequence[Word], speaker: str = "", channel: int | None = None) -> Utterance:
    text = " ".join(word.text for word in words if word.text)
    confidence = round(sum(word.confidence or 0.0 for word in words) / len(words), 3)
    return Utterance(text, words[0].start, words[-1].end, speaker, channel, (*words,), confidence)


def _transcript(
    recording: Recording,
    pieces: list[tuple[Piece, Heard]],
    tiers: list[Tier],
    model: Model,
    channel: int | None,
) -> Transcript:
    sentences = [sentence for _, heard in pieces for sentence in heard.sentences]
    if unknown := tuple(mark for _, heard in pieces for mark in heard.unknown):
        tiers = [Tier(UNKNOWN_TIER, unknown), *tiers]
    doubts = list(recording.audio.faults)
    if outside := [words[0] for words in sentences if words[0].status is Status.UNTRANSCRIBED]:
        spans = ", ".join(f"{word.start:.1f} to {word.end:.1f} s" for word in outside[:5])
        known = "commands" if model.has_templates else "grammar"
        doubts.append(f"speech outside the {known} at {spans}" + " and later" * (len(outside) > 5))
    sure = [word.confidence or 0.0 for words in sentences for word in words if word.text]
    if not sentences:
        doubts.append("no speech was recognised")
    elif sum(sure) < _LEAST_CONFIDENCE * len(sure):
        doubts.append(
            "most words are probably wrong: the speech may be noisy, or unlike the model's"
        )
    return Transcript(
        tuple(as_utterance(words, recording.speaker, channel) for words in sentences),
        pieces[-1][0].end if pieces else 0.0,
        recording.audio.path,
        tuple(tiers),
        model.lexicon.language,
        "aligner",
        tuple(doubts),
    )


def _alternatives(pieces: list[tuple[Piece, Heard]], count: int) -> tuple[str, list[Tier]]:
    """The N-best list of each piece: as the text of a file, and as a tier for each rank."""
    ranks: dict[int, list[Mark]] = {}
    lines = []
    for piece, heard in pieces:
        for rank, (text, score) in enumerate(heard.alternatives(count), 1):
            ranks.setdefault(rank, []).append(Mark(text, piece.start, piece.end))
            lines.append(f"{piece.start:.2f}\t{piece.end:.2f}\t{rank}\t{score:.2f}\t{text}\n")
    tiers = [Tier(f"{ALTERNATIVE_TIER} {rank}", tuple(marks)) for rank, marks in ranks.items()]
    return "".join(lines), tiers


def _listed(words: Sequence[str]) -> str:
    rest = f" and {len(words) - _NAMED} more words" if len(words) > _NAMED else ""
    return ", ".join(words[:_NAMED]) + rest
