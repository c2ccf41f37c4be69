"""The weighted sum of language models of any kinds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import ClassVar, Self

import numpy as np

from sonorant.lm.language_model import LanguageModel, passes, spells
from sonorant.lm.stored import MIXTURE, packed, unpacked
from sonorant.lm.stored_values import stored_numbers
from sonorant.lm.text import by_sentence
from sonorant.lm.weights import part_probabilities
from sonorant.ngram.mixing import mix
from sonorant.ngram.model import NgramModel
from sonorant.types import Doubles, State

_ROUNDING = 0.05  # nats, by which a stored n-gram model's weights may be off


@dataclass(frozen=True, eq=False)
class Mixture:
    """The vocabulary is the union. A part adds nothing for a word that only others know."""

    kind: ClassVar[str] = MIXTURE
    parts: Sequence[LanguageModel]
    shares: Doubles

    def __str__(self) -> str:
        kinds = (getattr(part, "kind", "ngram") for part in self.parts)
        return " + ".join(f"{w:.2f} {kind}" for w, kind in zip(self.shares, kinds, strict=True))

    @cached_property
    def vocabulary(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(part.vocabulary for part in self.parts)))

    @property
    def spells(self) -> bool:
        return any(map(spells, self.parts))

    def log_probabilities(self, sentences: Sequence[Sequence[str]]) -> list[Doubles]:
        if not sentences:
            return []
        weights = part_probabilities(self.parts, sentences) + np.log(self.shares)[:, None]
        return by_sentence(np.logaddexp.reduce(weights), sentences)

    def first_pass(self) -> NgramModel | None:
        """The parts' own, mixed. Those that count the same text are worth no more than one."""
        shares: dict[NgramModel, float] = {}
        for part, share in zip(self.parts, self.shares.tolist(), strict=True):
            if isinstance(first := passes(part)[0], NgramModel):
                first = next((known for known in shares if _are_alike(known, first)), first)
                shares[first] = shares.get(first, 0.0) + share
        if len(shares) < 2:
            return next(iter(shares), None)
        return mix(list(shares), [share / sum(shares.values()) for share in shares.values()])

    def state(self) -> State:
        return {"parts": list(map(packed, self.parts)), "shares": self.shares}

    @classmethod
    def from_state(cls, state: State) -> Self:
        shares = stored_numbers(state["shares"], len(state["parts"]), least=np.finfo(float).tiny)
        if abs(shares.sum() - 1) > 1e-6:
            raise ValueError("the weights do not sum to one")
        return cls(list(map(unpacked, state["parts"])), shares)


def _are_alike(one: NgramModel, other: NgramModel) -> bool:
    return (
        one.vocabulary == other.vocabulary
        and np.array_equal(one.parents, other.parents)
        and np.array_equal(one.words, other.words)
        and np.allclose(one.weights, other.weights, rtol=0, atol=_ROUNDING)
    )
