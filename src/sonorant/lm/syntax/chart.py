"""One left-to-right chart for all the grammars: next-word probabilities, and expected counts.

Rules are binary. Between two words the chart holds *goals*: phrases that wait for their second
child. A word is *shifted* under each goal, and is then a finished *constituent*. A constituent
either *attaches* to its goal, which finishes that phrase too, or *projects* a new phrase of which
it is the first child. Projections that the grammar cannot tell apart share one goal, so the chart
sums over exponentially many parses.

The goals are pruned and scaled to sum to one before the next word is looked at. Each gives a
distribution over words, so their mixture is one too, however narrow the beam.
"""

from typing import Any, NamedTuple

import numpy as np

from sonorant.jit import inlined
from sonorant.lm.syntax.events import CATEGORY, COLUMNS, GOAL_COLUMNS, ROOT_GOAL, TAG, WORD
from sonorant.lm.syntax.table import MAX_LEVELS, Sparse, Table
from sonorant.types import Array, Bools, Doubles, Floats, Ints

MAX_WORDS = 128  # that one chart spans
_ROOM = 32  # records of each type that a word may add, for each goal in the beam
NONE = -1

Record = Any  # one element of a structured array, through which the array can be changed


class Grammar(NamedTuple):
    """Shifts and moves come from `tags` and `moves`, or, for top-down rules, from `reach`."""

    lexicon: Sparse  # word -> its tags, and the base for P(word | tag)
    words: Table
    corners: Sparse  # category -> its moves, and the base for `moves`, or P(first child | phrase)
    tags: Table
    tag_base: float
    moves: Table
    is_top_down: bool
    states: Ints  # [phrase, first child] -> a row of the next two
    second: Floats  # P(second child)
    reach: Floats  # how often a symbol is expected on the second child's left edge
    head_is_left: Bools
    used: Ints  # 1 for each column of a goal on which something depends


def _record(whole: str, real: str) -> np.dtype:
    fields = [(name, "f8") for name in real.split()] + [(name, "i4") for name in whole.split()]
    return np.dtype(fields, align=True)


# `forward` is the probability of all parses that lead to a record, given the words so far.
_GOAL = _record("projections constituents", "forward posterior")  # the heads of two lists
_PROJECTION = _record("phrase source next", "share posterior")  # its share of its goal
_CONSTITUENT = _record("goal category tag word next", "forward posterior attached")
_ATTACHMENT = _record("source projection target", "forward")
_MARK = _record("first_goal goals projections constituents attachments", "probability")


class Chart(NamedTuple):
    """Records are only appended, so going back to an earlier mark undoes the words after it."""

    beam: int  # the most goals between two words
    floor: float  # anything less likely is dropped
    marks: Array  # how many records there are before each word, and the previous word's probability
    goals: Array
    contexts: Ints  # each goal's columns
    projections: Array
    constituents: Array
    attachments: Array
    slots: Ints  # a hash table of the newest goals
    row: Ints
    paths: Ints
    moves: Doubles


def new_chart(grammar: Grammar, *, beam: int, floor: float) -> Chart:
    room = beam * _ROOM
    goals = np.zeros(MAX_WORDS * beam + room + 1, _GOAL)
    chart = Chart(
        beam=beam,
        floor=floor,
        marks=np.zeros(MAX_WORDS + 1, _MARK),
        goals=goals,
        contexts=np.zeros((len(goals), GOAL_COLUMNS), np.int32),
        projections=np.empty(MAX_WORDS * room, _PROJECTION),
        constituents=np.empty(MAX_WORDS * room, _CONSTITUENT),
        attachments=np.empty(MAX_WORDS * room, _ATTACHMENT),
        slots=np.empty(1 << room.bit_length(), np.int32),
        row=np.zeros(COLUMNS, np.int32),
        paths=np.zeros((2, MAX_LEVELS), np.int32),
        moves=np.zeros(len(grammar.head_is_left)),
    )
    chart.marks["goals"][0] = 1
    goals[0] = 1.0, 0.0, NONE, NONE
    chart.contexts[0] = ROOT_GOAL
    return chart


@inlined
def most_records(chart: Chart) -> int:
    """Of each type, that one word may add."""
    return chart.beam * _ROOM


@inlined
def describe_goal(chart: Chart, goal: int) -> None:
    for column in range(GOAL_COLUMNS):
        chart.row[column] = chart.contexts[goal, column]


@inlined
def describe(chart: Chart, index: int) -> None:
    """Put a constituent and its goal in the chart's row."""
    constituent, row = chart.constituents[index], chart.row
    describe_goal(chart, constituent["goal"])
    row[CATEGORY], row[TAG] = constituent["category"], constituent["tag"]
    row[WORD] = constituent["word"]
