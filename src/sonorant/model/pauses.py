"""How likely a pause is between two words."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from math import log
from typing import Self

from sonorant.types import State

Junctions = Counter[tuple[str, bool]]  # by the word on one side, and whether there was a pause

_PRIOR = 4.0  # junctions' worth of pull towards the overall rate
_LEAST_EFFECT = 0.2  # smaller ones are not stored


@dataclass(frozen=True)
class Pauses:
    """Log odds of a pause: an overall value, plus the effects of the words on either side."""

    overall: float = -1.0
    after: dict[str, float] = field(default_factory=dict)
    before: dict[str, float] = field(default_factory=dict)

    def log_odds(self, left: str, right: str) -> float:
        return self.overall + self.after.get(left, 0.0) + self.before.get(right, 0.0)

    @classmethod
    def estimate(cls, after: Junctions, before: Junctions) -> Self:
        rate = (sum(n for (_, paused), n in after.items() if paused) + 1) / (after.total() + 4)
        overall = log(rate / (1 - rate))

        def effects(counts: Junctions) -> dict[str, float]:
            seen = {word: counts[word, True] + counts[word, False] for word, _ in counts}
            rates = {w: (counts[w, True] + _PRIOR * rate) / (n + _PRIOR) for w, n in seen.items()}
            shifts = {w: log(p / (1 - p)) - overall for w, p in rates.items()}
            return {w: round(s, 2) for w, s in sorted(shifts.items()) if abs(s) >= _LEAST_EFFECT}

        return cls(overall, effects(after), effects(before))

    def state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        sides = ({w: float(e) for w, e in state[side].items()} for side in ("after", "before"))
        return cls(float(state["overall"]), *sides)
