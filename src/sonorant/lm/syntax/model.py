"""A grammar as a language model, and the counts that it expects of plain text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Self

import numpy as np

from sonorant.lm.guided import Guided, stored_guide
from sonorant.lm.stored_values import stored_indices, stored_numbers
from sonorant.lm.syntax.chart import MAX_WORDS, Chart, Grammar, new_chart
from sonorant.lm.syntax.derivation import MAX_SYMBOLS, Symbols
from sonorant.lm.syntax.events import COLUMNS, TOP, Events, joined
from sonorant.lm.syntax.expectation import count_events
from sonorant.lm.syntax.grammars import Tables, compile_grammar
from sonorant.lm.syntax.parser import read_words
from sonorant.lm.syntax.table import MAX_LEVELS, Sparse, Table
from sonorant.lm.text import END_ID
from sonorant.ngram.packing import narrowed
from sonorant.parallel import parallel_map
from sonorant.types import Doubles, Ints, State

MAX_BEAM = 2000
_FLOOR = 0.005  # over the beam: the least probability for which a move is made
_UNPARSED = 1e-3  # the share of a unigram model, for words that no parse in the beam can take
_SHARD = 200  # pieces of text


@dataclass(frozen=True, eq=False)
class SyntaxModel(Guided):
    """A sentence of more than MAX_WORDS words is parsed in pieces of that length."""

    kind: str
    tables: Tables
    is_top_down: bool
    beam: int

    def __str__(self) -> str:
        symbols, words = len(self.tables.symbols.plain), len(self.vocabulary)
        return f"{self.kind} grammar of {symbols:,} symbols and {words:,} words"

    def weights(self, tokens: Ints) -> Doubles:
        """Sentences that start alike, as a recogniser's do, share the work on their start."""
        pieces = list(_pieces(tokens))
        order = sorted(range(len(pieces)), key=lambda index: pieces[index].tobytes())
        shards = _shards([pieces[index] for index in order])
        parsed = chain.from_iterable(parallel_map(self._probabilities, shards))
        by_index = dict(zip(order, parsed, strict=True))
        chances = np.concatenate([by_index[index] for index in range(len(pieces))])
        unigrams = np.exp(self.guide.weights[1 + np.concatenate(pieces)].astype(np.float64))
        weights: Doubles = np.log((1 - _UNPARSED) * chances + _UNPARSED * unigrams)
        return weights

    def expected_events(self, tokens: Ints, *, grain: float) -> Events:
        """The E step on a `Text`'s tokens. No count is under `grain`, which bounds their number."""

        def count(pieces: Sequence[Ints]) -> Events:
            chart, written = self._chart(), 0
            most = int(2 * sum(map(len, pieces)) / grain) + 2 * len(pieces)
            rows, counts = np.empty((most, COLUMNS), np.int32), np.empty(most)
            for words in pieces:
                read_words(self._grammar, chart, words, 0)
                written += count_events(chart, words, grain, rows[written:], counts[written:])
            return Events(rows[:written].copy(), counts[:written].copy())

        return joined(list(parallel_map(count, _shards(list(_pieces(tokens))))))

    def _probabilities(self, pieces: Sequence[Ints]) -> list[Doubles]:
        chart, rows, previous = self._chart(), [], pieces[0][:0]
        for words in pieces:
            shared = min(len(words), len(previous))
            known = np.append(words[:shared] != previous[:shared], True).argmax()
            read_words(self._grammar, chart, words, int(known))
            rows.append(chart.marks["probability"][1 : len(words) + 1].copy())
            previous = words
        return rows

    def _chart(self) -> Chart:
        return new_chart(self._grammar, beam=self.beam, floor=_FLOOR / self.beam)

    @cached_property
    def _grammar(self) -> Grammar:
        return compile_grammar(self.tables, is_top_down=self.is_top_down)

    def state(self) -> State:
        symbols, lexicon, *tables = self.tables
        return {
            "guide": self.guide.state(exact=True),
            "head_is_left": symbols.head_is_left.astype(np.uint8),
            "plain": symbols.plain,
            "lexicon": _sparse_state(lexicon),
            "tables": list(map(_table_state, tables)),
            "beam": self.beam,
        }

    @classmethod
    def from_state(cls, state: State, kind: str, *, is_top_down: bool) -> Self:
        guide, size = stored_guide(state), len(state["plain"])
        if not TOP < size <= MAX_SYMBOLS:
            raise ValueError("the number of symbols is out of range")
        if not (isinstance(state["beam"], int) and 1 <= state["beam"] <= MAX_BEAM):
            raise ValueError("the beam is out of range")
        words, starts, steps = state["tables"]
        tables = Tables(
            Symbols(
                stored_indices(state["head_is_left"], 2, size).astype(bool),
                stored_indices(state["plain"], size, size),
            ),
            _restored_sparse(state["lexicon"], len(guide.vocabulary), size),
            _restored_table(words, len(guide.vocabulary)),
            _restored_table(starts, size),
            _restored_table(steps, size),
        )
        model = cls(guide, kind, tables, is_top_down, state["beam"])
        _ = model._grammar  # rules that never reach a word fail here
        return model


def _pieces(tokens: Ints) -> Iterator[Ints]:
    """Each sentence's words and end, without its <s>."""
    for start, end in pairwise([0, *(np.flatnonzero(tokens == END_ID) + 1).tolist()]):
        for first in range(start + 1, end, MAX_WORDS):
            yield tokens[first : min(first + MAX_WORDS, end)]


def _shards(pieces: list[Ints]) -> Iterator[list[Ints]]:
    return (pieces[start : start + _SHARD] for start in range(0, len(pieces), _SHARD))


def _sparse_state(matrix: Sparse) -> State:
    sizes = narrowed(np.diff(matrix.starts))
    return {"sizes": sizes, "keys": narrowed(matrix.keys), "values": matrix.values}


def _restored_sparse(state: State, height: int, width: int) -> Sparse:
    keys = stored_indices(state["keys"], width, None)
    starts = np.append(0, stored_indices(state["sizes"], len(keys) + 1, height).cumsum())
    if starts[-1] != len(keys):
        raise ValueError("a table's rows do not add up")
    values = stored_numbers(state["values"], len(keys), most=1 + 1e-6)
    return Sparse(starts.astype(np.int32), keys, values.astype(np.float32))


def _table_state(table: Table) -> State:
    longer, outcomes = _sparse_state(table.longer), _sparse_state(table.outcomes)
    return {"columns": table.columns, "longer": longer, "outcomes": outcomes}


def _restored_table(state: State, outcomes: int) -> Table:
    columns, nodes = (
        stored_indices(state["columns"], COLUMNS, None),
        len(state["longer"]["keys"]) + 1,
    )
    if len(columns) > MAX_LEVELS:
        raise ValueError("a context is too long")
    longer = _restored_sparse(state["longer"], nodes, 2**31)
    return Table(columns, longer, _restored_sparse(state["outcomes"], nodes, outcomes))
