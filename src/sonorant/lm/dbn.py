"""Dynamic Bayesian networks of words and classes.

Each step has two variables. The class depends on chosen earlier words and classes. The word depends
on its class, on chosen earlier words and classes, and perhaps on the following class. Parents are
written w-2 for the word two back, c-1 for the class before, and c+1 for the class after.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from sonorant.errors import UsageError
from sonorant.lm.guided import Guided, guide_for, refuse_closed, stored_guide
from sonorant.lm.material import Material
from sonorant.lm.tables import BackoffTable, NoisyOrTable, Table
from sonorant.lm.text import BEGIN_ID, END_ID, Text, earlier
from sonorant.lm.word_classes import Classing, stored_classes, without_gaps
from sonorant.ngram.packing import narrowed
from sonorant.types import Array, Doubles, Ints, State

Parents = tuple[str, ...]  # backing off drops the last first

AHEAD = "c+1"
_ORDER = 4
_PARENT = re.compile(r"[wc]-[1-9]|c\+1")
_TABLES: dict[str, type[Table]] = {"backoff": BackoffTable, "noisy-or": NoisyOrTable}
_SEARCHED_TOKENS = 200_000
_LEAST_GAIN = 2e-4  # nats a token, for a parent to be added
_BLOCK = 1 << 17  # rows of a sum over classes, at a time


class Structure(NamedTuple):
    word: Parents
    of_class: Parents


class _Variables:
    """The words and classes around each token of a text but <s>."""

    def __init__(self, tokens: Ints, classes: Ints) -> None:
        self._tokens, self._classes = tokens, classes
        self.words = tokens[tokens != BEGIN_ID]
        self._column = cache(self._values)

    def columns(self, parents: Parents) -> list[Ints]:
        return list(map(self._column, parents))

    def outcomes(self, of_words: bool) -> Ints:
        outcomes: Ints = self.words if of_words else self._classes[self.words]
        return outcomes

    def table(self, form: str, of_words: bool, parents: Parents) -> Table:
        groups, outcomes = _groups(self._classes, of_words), self.outcomes(of_words)
        return _TABLES[form].trained(groups, self.columns(parents), outcomes, len(self._classes))

    def weights(self, table: Table, of_words: bool, parents: Parents) -> Doubles:
        return np.log(table.probabilities(self.columns(parents), self.outcomes(of_words)))

    def _values(self, parent: str) -> Ints:
        if parent == AHEAD:
            return self._classes[np.where(self.words == END_ID, END_ID, np.roll(self.words, -1))]
        words = earlier(self._tokens, int(parent[2:]))
        return words if parent[0] == "w" else self._classes[words]


@dataclass(frozen=True, eq=False)
class Network(Guided):
    kind: ClassVar[str] = "dbn"
    classes: Ints
    structure: Structure
    form: str
    word_table: Table
    class_table: Table

    def __str__(self) -> str:
        word, of_class = ",".join(("c", *self.structure.word)), ",".join(self.structure.of_class)
        size = len(self.word_table) + len(self.class_table)
        return f"P(w | {word}) P(c | {of_class}) in {size:,} numbers"

    def weights(self, tokens: Ints) -> Doubles:
        variables = _Variables(tokens, self.classes)
        of_words = variables.weights(self.word_table, True, self.structure.word)
        of_classes = variables.weights(self.class_table, False, self.structure.of_class)
        if AHEAD not in self.structure.word:
            return of_classes + of_words
        # A word is first scored without the class after it. What that class then shows of the
        # word is charged to the next one, so that each step sums to one.
        blind = self._summed_over_next_class(variables)
        return of_classes + blind + np.roll(of_words - blind, 1)

    def _summed_over_next_class(self, variables: _Variables) -> Doubles:
        places = np.flatnonzero(variables.words != END_ID)
        own = tuple(parent for parent in self.structure.word if parent != AHEAD)
        columns = [column[places] for column in (variables.words, *variables.columns(own))]
        columns += [column[places + 1] for column in variables.columns(self.structure.of_class)]
        rows, numbers = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
        options = np.delete(np.arange(self.classes.max() + 1, dtype=np.int32), BEGIN_ID)
        sums = np.empty(len(rows))
        for start in range(0, len(rows), step := _BLOCK // len(options)):
            block = rows[start : start + step]
            words, *given = np.repeat(block.T, len(options), axis=1)
            following, of_word = np.tile(options, len(block)), given[: len(own)]
            of_word.insert(self.structure.word.index(AHEAD), following)
            joint = self.word_table.probabilities(of_word, words)
            joint *= self.class_table.probabilities(given[len(own) :], following)
            sums[start : start + step] = joint.reshape(len(block), -1).sum(axis=1)
        weights = np.zeros(len(variables.words))
        weights[places] = np.log(sums)[numbers.ravel()]
        return weights

    def state(self) -> State:
        return {
            "guide": self.guide.state(),
            "classes": narrowed(self.classes),
            "structure": [",".join(parents) for parents in self.structure],
            "form": self.form,
            "word_table": self.word_table.state(),
            "class_table": self.class_table.state(),
        }


@dataclass(frozen=True)
class Dbn(Classing):
    """Parents that are not given are searched for, up to the order less one back."""

    word_parents: str | None = None  # besides its own class; `none` for no others
    class_parents: str | None = None
    tables: Literal["backoff", "noisy-or"] = "backoff"

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            _structure(self.word_parents or "", self.class_parents or "")
        except ValueError as error:
            remedy = "Write them as in dbn:word-parents=c-1,w-1,c+1:class-parents=c-1,c-2."
            raise UsageError(str(error), remedy) from None

    def train(self, material: Material) -> Network:
        refuse_closed(material)
        text, tags = material.text(), self.tags(material)
        structure, start = _structure(self.word_parents or "", self.class_parents or ""), None
        if self.word_parents is None or self.class_parents is None:
            rest, held_out = text.split()
            start = self.found(rest, tags)
            search = _Search(rest, held_out, without_gaps(start), self.tables, material.order)
            structure = self._searched(search, structure)
        classes = without_gaps(self.found(text, tags, start))
        variables = _Variables(text.tokens, classes)
        word_table = variables.table(self.tables, True, structure.word)
        class_table = variables.table(self.tables, False, structure.of_class)
        return Network(guide_for(text), classes, structure, self.tables, word_table, class_table)

    def _searched(self, search: "_Search", given: Structure) -> Structure:
        """A class that the word before it depends on cannot depend on that word, so try each."""
        options = []
        for ahead in (False, True):
            if (not ahead and AHEAD in given.word) or (ahead and "w-1" in given.of_class):
                continue
            word, of_class = given
            if self.word_parents is None:
                word = search.best(True, [*search.past, *[AHEAD] * ahead])
            if self.class_parents is None:
                of_class = search.best(False, [p for p in search.past if p != "w-1" or not ahead])
            options.append(Structure(word, of_class))
        return min(
            options, key=lambda s: search.loss(True, s.word) + search.loss(False, s.of_class)
        )

    def restore(self, state: State) -> Network:
        guide, structure, form = stored_guide(state), _structure(*state["structure"]), state["form"]
        classes = stored_classes(state["classes"], size := len(guide.vocabulary))
        word_table, class_table = (
            _TABLES[form].from_state(state[name], _groups(classes, of_words), len(parents), size)
            for name, of_words, parents in (
                ("word_table", True, structure.word),
                ("class_table", False, structure.of_class),
            )
        )
        return Network(guide, classes, structure, form, word_table, class_table)


class _Search:
    """For the parents that give held-out text the least perplexity. Over whole sentences the sums
    over classes cancel, so each table can be judged alone."""

    def __init__(
        self, text: Text, held_out: Text, classes: Ints, form: str, order: int | None
    ) -> None:
        self.past = [f"{name}-{n}" for n in range(1, min(order or _ORDER, 10)) for name in "cw"]
        numbers = np.cumsum(text.tokens == BEGIN_ID)
        sample = text.tokens[numbers % -(-len(numbers) // _SEARCHED_TOKENS) == 0]
        self._text = _Variables(sample if len(sample) else text.tokens, classes)
        self._held_out, self._form = _Variables(held_out.tokens, classes), form
        self.loss: Callable[[bool, Parents], float] = cache(self._loss)

    def best(self, of_words: bool, candidates: Sequence[str]) -> Parents:
        """Add one parent at a time, wherever in the order of backing off it helps most."""
        best: Parents = ()
        if not len(self._held_out.words):  # too little text to tell
            return (*candidates[:1],)
        while options := list(self._extensions(best, candidates)):
            longer = min(options, key=lambda parents: self.loss(of_words, parents))
            if self.loss(of_words, longer) > self.loss(of_words, best) - _LEAST_GAIN:
                break
            best = longer
        return best

    def _extensions(self, parents: Parents, candidates: Sequence[str]) -> Iterator[Parents]:
        ordered = self._form == "backoff"
        for new in (candidate for candidate in candidates if candidate not in parents):
            for place in range(0 if ordered else len(parents), len(parents) + 1):
                longer = (*parents[:place], new, *parents[place:])
                # A class adds nothing after its word.
                if not ordered or all(f"w{p[1:]}" not in longer[:n] for n, p in enumerate(longer)):
                    yield longer

    def _loss(self, of_words: bool, parents: Parents) -> float:
        weights = self._held_out.weights(
            self._text.table(self._form, of_words, parents), of_words, parents
        )
        return float(-weights.sum() / max(len(weights), 1))


def _groups(classes: Ints, of_words: bool) -> Ints:
    """A word is chosen within its class, and a class among all but that of <s>."""
    every: Array = np.arange(classes.max() + 1)
    return classes if of_words else (every == BEGIN_ID).astype(np.int32)


def _structure(word: str, of_class: str) -> Structure:
    names = ([name.strip().lower() for name in own.split(",")] for own in (word, of_class))
    structure = Structure(*((*(n for n in own if n not in ("", "c", "none")),) for own in names))
    for parents in structure:
        if wrong := [parent for parent in parents if not _PARENT.fullmatch(parent)]:
            raise ValueError(f"{wrong[0]!r} cannot be a parent")
        if len(set(parents)) < len(parents):
            raise ValueError("a parent is named twice")
    if AHEAD in structure.of_class or (AHEAD in structure.word and "w-1" in structure.of_class):
        raise ValueError("these parents form a cycle")
    return structure
