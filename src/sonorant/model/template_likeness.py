"""How likely a stretch of speech is to be the command whose template it was laid against."""

from collections.abc import Sequence
from math import inf

import numpy as np

from sonorant.model.template_frames import distances
from sonorant.model.templates import Template, TimeMatching
from sonorant.types import Array, Doubles, Floats

# A long command is judged by its worst part, so that a wrong word cannot hide in it.
_LONG_WORD, _PART_STEPS = 80, 60  # frames, and steps of a path
_WORST_SPAN = 30  # frames
_SLACK, _MOST_CHANCE = 0.4, 1.12  # keep the clues where those of real commands lie
# Speech so many times further off than a command's recordings are from each other is no command.
_MOST_SPREAD, _LEAST_USUAL, _VETOED = 2.5, 0.24, -8.0
# A logistic regression on `_clues`. benchmarks/templates.py fits it.
LIKENESS = np.array([2.04, -11.31, 23.48, -12.32, -21.94, 1.65, 1.06, 2.38])


class Likeness:
    """`stored` is always the features of all the templates' frames."""

    def __init__(self, templates: Sequence[Template], stored: Doubles) -> None:
        self._kin: dict[str, list[slice]] = {}
        for template in templates:
            self._kin.setdefault(template.text, []).append(template.frames)
        twins = [(stored[own[0]], stored[own[1]]) for own in self._kin.values() if len(own) > 1]
        usual = np.median([TimeMatching().distance(*pair) for pair in twins]) if twins else inf
        self._farthest = _MOST_SPREAD * max(float(usual), _LEAST_USUAL)

    def judge(
        self, template: Template, stored: Floats, heard: Doubles, own: Doubles, path: Array
    ) -> tuple[Doubles, float]:
        """The clues of the path's worst part, and the log odds. `own` is the template's frames."""
        kin = [stored[frames] for frames in self._kin[template.text]]
        parts = _parts(path) if len(template.tokens) > 1 or len(own) > _LONG_WORD else [path]
        clues = min((_clues(heard, own, kin, part) for part in parts), key=LIKENESS.dot)
        return clues, float(clues @ LIKENESS) if clues[0] < self._farthest else _VETOED


def probability(log_odds: float) -> float:
    return float(1 / (1 + np.exp(-log_odds)))


def _parts(path: Array) -> list[Array]:
    """They overlap by two thirds."""
    spare = max(len(path) - _PART_STEPS, 0)
    firsts = np.linspace(0, spare, 1 + 3 * spare // _PART_STEPS).astype(int)
    return [path[first : first + _PART_STEPS] for first in firsts.tolist()]


def _clues(heard: Doubles, template: Doubles, kin: list[Floats], path: Array) -> Doubles:
    """For a part of the path. `kin` are all the command's templates."""
    (first, low), (end, high) = path[0], path[-1] + 1
    heard, template, path = heard[first:end], template[low:high], path - path[0]
    apart = distances(heard, template)
    along = apart[path[:, 0], path[:, 1]]
    nearest = distances(heard, np.concatenate(kin)).min(axis=1)
    span = min(_WORST_SPAN, len(along))
    worst = np.convolve(along, np.full(span, 1 / span), "valid").max()
    least = worst - _SLACK  # the right sounds in the wrong order must not pass
    return np.array(
        [
            along.mean(),
            worst,
            min(apart.mean(), _MOST_CHANCE),  # what chance gives
            max(apart.min(axis=0).mean(), least),  # grows if a sound of the template is missing
            max(nearest.mean(), least),  # and this, if the speech has one too many
            1 / min(len(kin), 4),  # fewer templates leave more room between them
            abs(np.log(len(heard) / len(template))),
            1.0,
        ]
    )
