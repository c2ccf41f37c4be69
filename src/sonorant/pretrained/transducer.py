"""Decoding a token-and-duration transducer (Xu et al. 2023).

The search is greedy. A vocabulary adds rival paths, each of which leaves the likeliest token
only to spell a term, and keeps the term's bonus only if it spells all of it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import exp, inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sonorant.pretrained.runtime import open_session
from sonorant.pretrained.vocabulary import Prefix, Vocabulary
from sonorant.types import Floats, Ints

_MOST_AT_ONE_FRAME = 10
_BEAM = 9.0  # nats
_MOST_PATHS = 6
_CONTEXT = 3  # paths that share this many last tokens will go on alike


class Emission(NamedTuple):
    token: int
    frame: int
    duration: int
    probability: float
    ends_term: str | None = None


class Hints(NamedTuple):
    """What the user knows of a recording."""

    vocabulary: Vocabulary | None = None
    barred: Ints | None = None  # tokens that its language does not use


NO_HINTS = Hints()


@dataclass(frozen=True, slots=True)
class _Path:
    state: Floats  # of the predictor, which has yet to see the last token if `prediction` is None
    prediction: Floats | None = None
    emissions: tuple[Emission, ...] = ()
    frame: int = 0
    score: float = 0.0
    prefix: Prefix | None = None  # of the term that it is spelling; None on a free path

    @property
    def promise(self) -> float:
        return self.score + (self.prefix.bonus if self.prefix else 0)


class Transducer:
    def __init__(
        self, folder: Path, tokens: Sequence[str], blank: int, durations: Sequence[int]
    ) -> None:
        self._predictor = open_session(folder / "predictor.onnx")
        self._joint = open_session(folder / "joint.onnx")
        self._state_shape = self._predictor.get_inputs()[1].shape
        self._tokens, self._blank, self._durations = tokens, blank, durations

    def decode(self, frames: Floats, hints: Hints = NO_HINTS) -> Sequence[Emission]:
        paths = [_Path(np.zeros(self._state_shape, np.float32))]
        while (now := min(path.frame for path in paths)) < len(frames):
            waiting = [path for path in paths if path.frame > now]
            for path in paths:
                if path.frame == now:
                    waiting += self._successors(path, frames[now], hints)
            paths = _prune(waiting) if len(waiting) > 1 else waiting
        finished = filter(None, map(_released, paths))
        return max(finished, key=lambda path: path.score).emissions

    def _successors(self, path: _Path, frame: Floats, hints: Hints) -> Iterator[_Path]:
        prediction, state = path.prediction, path.state
        if prediction is None:
            last = path.emissions[-1].token if path.emissions else self._blank
            inputs = {"token": np.array([last], np.int64), "state": state}
            prediction, state = self._predictor.run(None, inputs)
        scores, duration_scores = self._joint.run(None, {"sum": frame + prediction})
        if hints.barred is not None:
            scores[hints.barred] = -inf
        best, duration = int(scores.argmax()), self._durations[duration_scores.argmax()]
        recent = path.emissions[-_MOST_AT_ONE_FRAME:]
        stuck = len(recent) == _MOST_AT_ONE_FRAME and recent[0].frame == path.frame

        def step(origin: _Path, token: int, prefix: Prefix | None) -> _Path:
            # Scores are relative to the best token, so that paths at different frames compare.
            score = origin.score + float(scores[token] - scores[best])
            after = origin.frame + max(duration, token == self._blank or stuck)
            if token == self._blank:
                return _Path(state, prediction, origin.emissions, after, score, prefix)
            emission = Emission(token, origin.frame, duration, exp(scores[token]))
            return _Path(state, None, (*origin.emissions, emission), after, score, prefix)

        free = _released(path) if path.prefix else path
        if best == self._blank:
            yield step(path, best, path.prefix)
        elif free and not (path.prefix and self._tokens[best][:1].isalnum()):
            yield step(free, best, None)
        if vocabulary := hints.vocabulary:
            for origin, prefix in ((path, path.prefix), (free, vocabulary.root)):
                if origin and prefix:
                    steps = vocabulary.steps(prefix)
                    for token in np.flatnonzero(scores > scores[best] - _BEAM).tolist():
                        if token in steps:
                            yield step(origin, token, steps[token])


def _released(path: _Path) -> _Path | None:
    """The path with its term's bonus in hand, or None if it is partway through a term."""
    if path.prefix is None:
        return path
    if path.prefix.term is None:
        return None
    last = path.emissions[-1]._replace(ends_term=path.prefix.term)
    return replace(path, emissions=(*path.emissions[:-1], last), score=path.promise, prefix=None)


def _prune(paths: list[_Path]) -> list[_Path]:
    kept: dict[object, _Path] = {}
    floor, has_free = -inf, False
    for path in sorted(paths, key=lambda path: -path.promise):
        # A free path is always kept, since every term that was begun may come to nothing.
        needed = path.prefix is None and not has_free
        if needed or (len(kept) < _MOST_PATHS and path.promise > floor):
            context = [emission.token for emission in path.emissions[-_CONTEXT:]]
            kept.setdefault((path.frame, path.prefix, *context), path)
            floor, has_free = max(floor, path.promise - _BEAM), has_free or needed
    return list(kept.values())
