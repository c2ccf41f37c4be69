"""How likely a pause is between two words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from math import log
from typing import Self

from sonorant.types import State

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
    def estimate(cls, junctions: Sequence[tuple[str, str, bool]]) -> Self:
        """From each junction's left word, right word, and whether the speaker paused."""
        rate = (sum(paused for *_, paused in junctions) + 1) / (len(junctions) + 4)
        overall = log(rate / (1 - rate))

        def effects(words: list[str]) -> dict[str, float]:
            seen = Counter(words)
            paused = Counter(w for w, junction in zip(words, junctions, strict=True) if junction[2])
            rates = {w: (paused[w] + _PRIOR * rate) / (n + _PRIOR) for w, n in seen.items()}
            shifts = {w: log(p / (1 - p)) - overall for w, p in rates.items()}
            return {w: round(s, 2) for w, s in sorted(shifts.items()) if abs(s) >= _LEAST_EFFECT}

        return cls(overall, effects([j[0] for j in junctions]), effects([j[1] for j in junctions]))

    def state(self) -> State:
        return asdict(self)
