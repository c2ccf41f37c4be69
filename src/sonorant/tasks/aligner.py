"""Align pieces of one speaker's speech with their texts, which may be imperfect.

A path may skip words, and pass over speech that is not in the text, at a cost. The costs follow
how clear the speech is to the model. Where it is clear, the model can judge a single word; where
it is not, a word that fits badly is more likely right than wrong, and is kept.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from sonorant.audio import Audio
from sonorant.dsp.segment import Segmenter
from sonorant.model.model import Model
from sonorant.model.speech import BEAM, Match, Speech, typical_evidence
from sonorant.model.text_graph import UNTRANSCRIBED, Tolerance
from sonorant.model.words import unspoken
from sonorant.tasks.pieces import Piece
from sonorant.text.tokens import Token
from sonorant.transcript import Status, Word
from sonorant.types import Floats

_TRUSTING = Tolerance(skips=((190.0, 40.0),), extra_speech=100.0, replacing=20.0)
# Once a text has one mistake, more are likely. By clarity: the cost of a departure then,
_CLARITIES, _COSTS = (2.0, 5.5), (130.0, 40.0)
# and what a frame of untranscribed speech gets over speech in general.
_BONUSES = (-5.0, 0.0)
_LENIENT_EXTRA = 10.0  # untranscribed speech then costs this much less than a skip
_ADAPTATION_GAIN = 1.0  # in clarity, at the least
_CLEAN_RUN = 100  # frames of words
_FIRST_BEAM = 160.0  # where it loses its way, the second pass is made anyway
_MOST_WORDS_A_SECOND, _SPARE_WORDS = 8, 40
_PASSAGE = 250.0  # to skip several words; skipping all of them costs as much again
_WIDE_BEAM, _MOST_WIDE_FRAMES = 700.0, 10_000
_LONGEST_PHONE = 1.0  # seconds
_NOISE, _NOISE_MARGIN = 1.5, 0.3  # the shortest stretch that is muted, and what is spared of it


class Aligner:
    """Thread-safe."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def align_samples(self, samples: Floats, text: str, *, rate: int) -> tuple[Word, ...]:
        """The words of one piece of up to a minute, with times relative to its samples."""
        ours = Audio(samples, rate).read(self.model.front_end.rate)
        piece = Piece(0.0, len(samples) / rate, ours, tokens=self.model.lexicon.tokenise(text))
        return tuple(self.align([piece])[0])

    def align(self, pieces: Sequence[Piece]) -> list[list[Word]]:
        """For each piece, a word for every token and for each stretch of untranscribed speech."""
        found = self._search(pieces)
        for i, piece in enumerate(pieces):
            if _may_hold_noise(found[i]) and (muted := _muted(piece, self.model.front_end.rate)):
                # The voice detector can be wrong too, so the better result stands.
                found[i] = max(*self._search([muted]), found[i], key=_sound_words)
        return found

    def _search(self, pieces: Sequence[Piece]) -> list[list[Word]]:
        sounds = [piece.samples for piece in pieces]
        model = self.model.for_channel(sounds)
        speech = Speech(model, sounds)
        texts = [_Text(model, _sought(piece), _TRUSTING) for piece in pieces]
        around = min(piece.clarity for piece in pieces)
        matches = [text.match(speech, i, around, _FIRST_BEAM) for i, text in enumerate(texts)]
        # Adapting costs as much as all the rest, and only helps where something fits badly.
        if unsure := [
            i for i, m in enumerate(matches) if m and (model.acoustic or not _is_sure(m))
        ]:
            clarity = max(around, _clarity(matches)) + _ADAPTATION_GAIN * speech.adapt(matches)
            speech.finish_adapting()
            for i in unsure:
                matches[i] = texts[i].match(speech, i, clarity)
            clarity = max(clarity, _clarity([matches[i] for i in unsure]))
            for i in unsure:
                matches[i] = self._leniently(model, speech, i, matches[i], clarity)
        words = speech.words(matches, [piece.start for piece in pieces])
        return [_completed(found, piece) for found, piece in zip(words, pieces, strict=True)]

    def _leniently(
        self, model: Model, speech: Speech, piece: int, match: Match | None, clarity: float
    ) -> Match | None:
        if not match or not _departs(match) or len(match.evidence) > _MOST_WIDE_FRAMES:
            return match
        cost = float(np.interp(clarity, _CLARITIES, _COSTS))
        skips = (cost, cost), (_PASSAGE, _PASSAGE / max(len(match.tokens), 50))
        lenient = Tolerance(skips, cost - _LENIENT_EXTRA, _TRUSTING.replacing)
        return _Text(model, match.tokens, lenient).match(speech, piece, clarity, _WIDE_BEAM)


class _Text:
    def __init__(self, model: Model, tokens: Sequence[Token], tolerance: Tolerance) -> None:
        self._tokens, self._text = tokens, model.text_graph(tokens, tolerance)
        self._graph = graph = self._text.compile(model.hmms)
        self._untranscribed = (self._text.owners == UNTRANSCRIBED)[graph.labels][graph.targets]

    def match(self, speech: Speech, piece: int, clarity: float, beam: float = BEAM) -> Match | None:
        bonus = np.float32(np.interp(clarity, _CLARITIES, _BONUSES))
        graph = self._graph._replace(weights=self._graph.weights + bonus * self._untranscribed)
        return speech.match(piece, self._tokens, self._text, graph, beam)


def _clarity(matches: Sequence[Match | None]) -> float:
    """Words that lie scattered in untranscribed speech are chance finds, and do not count."""
    runs: list[Floats] = []
    for match in filter(None, matches):
        said, found = match.alignment.in_phone(), match.alignment
        breaks = np.cumsum(said)[found.bounds[:-1][found.owners == UNTRANSCRIBED]]
        parts = np.split(match.evidence[said], breaks)
        runs += [run for run in parts if len(run) >= (_CLEAN_RUN if len(breaks) else 1)]
    return float(np.concatenate(runs).mean()) if runs else typical_evidence(matches)


def _may_hold_noise(words: list[Word]) -> bool:
    """Loud noise or music spoils the normalisation, and passes for a phone or for speech."""
    for word in words:
        seconds = word.end - word.start
        if word.status == Status.UNTRANSCRIBED and seconds > _NOISE:
            return True
        if seconds > _LONGEST_PHONE and _drawn_out(word):
            return True
    return 5 * (len(words) - _sound_words(words) - 1) > len(words)  # one word and a fifth are lost


def _drawn_out(word: Word) -> bool:
    return any(phone.end - phone.start > _LONGEST_PHONE for phone in word.phones)


def _sound_words(words: list[Word]) -> float:
    return sum(word.confidence or 0 for word in words if not _drawn_out(word))


def _muted(piece: Piece, rate: int) -> Piece | None:
    """With zeros for the long stretches that hold no voice, if there are any."""
    if piece.samples.ndim > 1:  # the rows of a feature file
        return None
    marks = _voice_detector().segment(piece.samples, rate) if len(piece.samples) else []
    starts = [0.0, *(mark.end + _NOISE_MARGIN for mark in marks)]
    ends = [*(mark.start - _NOISE_MARGIN for mark in marks), len(piece.samples) / rate]
    samples, muted = piece.samples.copy(), False
    for start, end in zip(starts, ends, strict=True):
        if end - start > _NOISE:
            samples[round(start * rate) : round(end * rate)], muted = 0, True
    return replace(piece, samples=samples) if muted else None


@cache
def _voice_detector() -> Segmenter:
    from sonorant.pretrained.voice import VoiceDetector

    return VoiceDetector()


def _is_sure(match: Match) -> bool:
    """Whether the whole text was found, and each word fits better than speech in general."""
    if _departs(match):
        return False
    owners = match.alignment.per_frame(match.alignment.owners + 1).clip(0)
    return bool(np.all(np.bincount(owners, match.evidence)[1:] >= 0))


def _departs(match: Match) -> bool:
    owners = match.alignment.owners.tolist()
    said = {match.text.spoken[owner].token for owner in owners if owner >= 0}
    return len(said) < len(match.tokens) or UNTRANSCRIBED in owners


def _sought(piece: Piece) -> Sequence[Token]:
    """Of far more text than anyone could say, only the two ends are looked for."""
    half = int(_MOST_WORDS_A_SECOND * (piece.end - piece.start) + _SPARE_WORDS) // 2
    tokens = piece.tokens
    return tokens if len(tokens) <= 2 * half else [*tokens[:half], *tokens[-half:]]


def _completed(words: list[Word], piece: Piece) -> list[Word]:
    """With the tokens that were not sought."""
    written = [i for i, word in enumerate(words) if word.status != Status.UNTRANSCRIBED]
    if len(written) == len(piece.tokens):
        return words
    half = len(written) // 2
    if not half:
        return unspoken(piece.tokens, piece.start)
    after = written[half - 1] + 1
    return words[:after] + unspoken(piece.tokens[half:-half], words[after - 1].end) + words[after:]
