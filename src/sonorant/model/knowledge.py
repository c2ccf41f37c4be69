"""Knowledge-based recognition (Shipman and Zue 1982): broad classes, a shortlist, a fine match.

Words with the same row of broad classes form a cohort. The one search runs over a loop of cohorts,
so that words may follow each other without pauses, and every cohort near its best path is listed.
The fine match is the usual recognition, among the listed words alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar, Self

import numpy as np

from sonorant.dsp.broad_classes import CLASSES, class_scores
from sonorant.errors import UsageError
from sonorant.lm.language_model import FirstPassModel, LanguageModel
from sonorant.model.hmms import FIRST_PHONE, Hmms
from sonorant.model.model import Model
from sonorant.model.recogniser import Recogniser, Settings
from sonorant.model.transcriber import Transcriber
from sonorant.model.word_graph import Spelling, word_graph
from sonorant.search.backoff import BackoffAutomaton
from sonorant.search.decoder import Decoder, compile_search
from sonorant.search.passing import Beams
from sonorant.types import Bools, Floats, Ints, State

_WORD_COST = 3.0
_MOST_ALIVE = 4000


@dataclass(frozen=True, eq=False)
class KnowledgeMatcher:
    name: ClassVar[str] = "knowledge"
    has_templates: ClassVar[bool] = False

    classes: Ints  # of each unit
    confusions: Floats  # (heard, meant): how much likelier a class is heard where one is meant
    beam: float  # by which a listed word may fit worse than the best

    @property
    def size(self) -> int:
        return self.classes.size + self.confusions.size

    @property
    def transcriber(self) -> type[Transcriber]:
        return KnowledgeTranscriber

    def state(self) -> State:
        return {"classes": self.classes, "confusions": self.confusions, "beam": self.beam}

    @classmethod
    def from_state(cls, state: State) -> Self:
        classes, confusions = state["classes"].astype(np.int32), state["confusions"].astype("f4")
        if not (
            classes.ndim == 1
            and np.all((classes[FIRST_PHONE:] > 0) & (classes[FIRST_PHONE:] < len(CLASSES)))
            and confusions.shape == (len(CLASSES), len(CLASSES))
            and np.all(np.isfinite(confusions) & (confusions > 0))
            and state["beam"] > 0
        ):
            raise ValueError("its broad classes are inconsistent")
        return cls(classes, confusions, float(state["beam"]))


class Shortlister:
    """Which of some pronunciations the broad classes of a piece of speech leave possible."""

    def __init__(self, matcher: KnowledgeMatcher, spellings: Sequence[Spelling]) -> None:
        self._matcher, classes = matcher, matcher.classes.tolist()
        numbers: dict[tuple[int, ...], int] = {}
        self._cohorts = np.full(len(spellings), -1)  # pauses and noise have none
        for index, spelling in enumerate(spellings):
            if spelling.units[0] >= FIRST_PHONE:
                row = groupby(classes[unit] + FIRST_PHONE - 1 for unit in spelling.units)
                self._cohorts[index] = numbers.setdefault(tuple(c for c, _ in row), len(numbers))
        hmms = Hmms.context_free(CLASSES[1:], CLASSES[1:])
        self._state_classes = np.zeros(len(hmms.stays), np.int32)
        for number, states in enumerate(hmms.tree.roots[FIRST_PHONE:], 1):
            self._state_classes[states[states >= 0]] = number
        graph, _ = word_graph(
            [Spelling(n, row, -_WORD_COST) for row, n in numbers.items()], hmms, 0
        )
        self._search = compile_search(graph, _any_order(len(numbers)), 1.0)

    def __call__(self, samples: Floats, rate: int) -> Bools:
        beam = self._matcher.beam
        scores = np.log(np.exp(class_scores(samples, rate)) @ self._matcher.confusions)
        decoder = Decoder(self._search, Beams(1.5 * beam, _MOST_ALIVE, 1.0, beam))
        decoder.advance_scored(scores.T[self._state_classes])
        return np.isin(self._cohorts, np.append(decoder.lattice().words, -1))


class KnowledgeTranscriber(Transcriber):
    def __init__(
        self,
        model: Model,
        language_model: FirstPassModel,
        settings: Settings,
        *,
        rescore: LanguageModel | None = None,
        rescore_weight: float = 1.0,
    ) -> None:
        super().__init__(
            model, language_model, settings, rescore=rescore, rescore_weight=rescore_weight
        )
        assert isinstance(model.matcher, KnowledgeMatcher)
        if len(model.matcher.classes) != len(model.hmms.sizes):
            raise UsageError("the model's broad classes do not fit its units", "Train it again.")
        self.shortlist = Shortlister(model.matcher, self.recogniser.spellings)

    def _recogniser_for(self, samples: Floats) -> Recogniser:
        return self.recogniser.among(self.shortlist(samples, self.model.front_end.rate))


def _any_order(count: int) -> BackoffAutomaton:
    one, labels = np.zeros(1, np.float32), np.arange(count, dtype=np.int32)
    arcs = np.array([0, count], np.int32), labels, np.zeros(count, np.float32), 0 * labels
    return BackoffAutomaton(*arcs, np.full(1, -1, np.int32), one, one, 0)
