"""The forward pass over a chart: the moves that each word allows, and so its probability."""

from sonorant.jit import inlined, lean_kernel
from sonorant.lm.syntax.chart import (
    NONE,
    Chart,
    Grammar,
    Record,
    describe,
    describe_goal,
    most_records,
)
from sonorant.lm.syntax.events import (
    ATTACH,
    CATEGORY,
    GOAL_COLUMNS,
    LEFT,
    LEFT_TAG,
    LEFT_WORD,
    OUTER,
    OUTER_WORD,
    PHRASE,
    TAG,
    WORD,
)
from sonorant.lm.syntax.table import add_outcomes, find_contexts, probability
from sonorant.lm.text import END_ID
from sonorant.types import Ints


@lean_kernel
def read_words(grammar: Grammar, chart: Chart, words: Ints, known: int) -> None:
    """Parse `words`, of which the chart holds the first `known` already."""
    for position in range(known, len(words)):
        chart.marks[position + 1] = chart.marks[position]
        before, mark = chart.marks[position], chart.marks[position + 1]
        mark["probability"] = _shift(grammar, chart, mark, words[position])
        # A word that no parse survives is passed over: the goals stay as they were.
        if mark["probability"] > 0 and words[position] != END_ID:
            _reduce(grammar, chart, before, mark)
            if mark["goals"] > before["goals"]:
                _prune(chart, before["goals"], mark)


@inlined
def _shift(grammar: Grammar, chart: Chart, mark: Record, word: int) -> float:
    """Add a constituent for each goal and tag, and return the word's probability."""
    row, lexicon, first = chart.row, grammar.lexicon, mark["constituents"]
    tag_path, word_path = chart.paths[0], chart.paths[1]
    total = 0.0
    for goal in range(mark["first_goal"], mark["goals"]):
        describe_goal(chart, goal)
        tag_depth = find_contexts(grammar.tags, row, tag_path)
        for entry in range(lexicon.starts[word], lexicon.starts[word + 1]):
            tag = row[TAG] = lexicon.keys[entry]
            if grammar.is_top_down:
                chance = grammar.reach[grammar.states[row[PHRASE], row[LEFT]], tag]
            else:
                chance = probability(grammar.tags, tag_path, tag_depth, tag, grammar.tag_base)
            if chance > 0:
                depth = find_contexts(grammar.words, row, word_path)
                chance *= probability(grammar.words, word_path, depth, word, lexicon.values[entry])
                chance *= chart.goals[goal]["forward"]
                total += chance
                if chance > chart.floor * total and mark["constituents"] - first < most_records(
                    chart
                ):
                    _add_constituent(chart, mark, goal, tag, tag, word)["forward"] = chance
    for index in range(first, mark["constituents"]):
        chart.constituents[index]["forward"] /= total
    return total


@inlined
def _reduce(grammar: Grammar, chart: Chart, before: Record, mark: Record) -> None:
    """Make every move. Attaching finishes a phrase under an earlier goal, so go backwards."""
    row, corners = chart.row, grammar.corners
    for slot in range(len(chart.slots)):
        chart.slots[slot] = NONE
    for goal in range(before["goals"]):
        chart.goals[goal]["constituents"] = NONE
    for index in range(before["constituents"], mark["constituents"]):
        _link(chart, index)
    for goal in range(before["goals"] - 1, -1, -1):
        index = chart.goals[goal]["constituents"]
        while index != NONE:
            constituent = chart.constituents[index]
            forward, category = constituent["forward"], constituent["category"]
            if forward > chart.floor:
                describe(chart, index)
                depth = find_contexts(grammar.moves, row, chart.paths[0])
                left_over = add_outcomes(grammar.moves, chart.paths[0], depth, chart.moves)
                state = grammar.states[row[PHRASE], row[LEFT]]
                for entry in range(corners.starts[category], corners.starts[category + 1]):
                    move = corners.keys[entry]
                    chance = chart.moves[move] + left_over * corners.values[entry]
                    chart.moves[move] = 0
                    if grammar.is_top_down:  # Earley's prediction, summed in advance (Stolcke)
                        if move == ATTACH:
                            chance *= grammar.second[state, category]
                        else:
                            chance *= grammar.reach[state, move]
                        chance /= grammar.reach[state, category]
                    if forward * chance > chart.floor:
                        if move == ATTACH:
                            _attach(grammar, chart, before, mark, index, forward * chance)
                        elif mark["projections"] - before["projections"] < most_records(chart):
                            _project(grammar, chart, mark, index, move, forward * chance)
            index = constituent["next"]


@inlined
def _attach(
    grammar: Grammar, chart: Chart, before: Record, mark: Record, source: int, forward: float
) -> None:
    """Finish the phrase of each projection that shares the source's goal."""
    row = chart.row
    phrase, is_left = row[PHRASE], grammar.head_is_left[row[PHRASE]]
    tag = row[LEFT_TAG if is_left else TAG] * grammar.used[LEFT_TAG]
    word = row[LEFT_WORD if is_left else WORD] * grammar.used[LEFT_WORD]
    index = chart.goals[chart.constituents[source]["goal"]]["projections"]
    while (
        index != NONE
        and mark["attachments"] - before["attachments"] < most_records(chart)
        and mark["constituents"] - before["constituents"] < most_records(chart)
    ):
        projection = chart.projections[index]
        part = forward * projection["share"]
        if part > chart.floor:
            goal = chart.constituents[projection["source"]]["goal"]
            target = chart.goals[goal]["constituents"]
            while target != NONE:
                known = chart.constituents[target]
                if known["category"] == phrase and known["tag"] == tag and known["word"] == word:
                    break
                target = known["next"]
            if target == NONE:
                target = mark["constituents"]
                _add_constituent(chart, mark, goal, phrase, tag, word)
                _link(chart, target)
            chart.constituents[target]["forward"] += part
            attachment = chart.attachments[mark["attachments"]]
            attachment["source"], attachment["target"] = source, target
            attachment["projection"], attachment["forward"] = index, part
            mark["attachments"] += 1
        index = projection["next"]


@inlined
def _project(
    grammar: Grammar, chart: Chart, mark: Record, source: int, phrase: int, forward: float
) -> None:
    row, context = chart.row, chart.contexts[mark["goals"]]
    context[PHRASE], context[LEFT] = phrase, row[CATEGORY]
    context[LEFT_TAG], context[LEFT_WORD] = row[TAG], row[WORD]
    context[OUTER], context[OUTER_WORD] = row[LEFT], row[LEFT_WORD]
    goal = chart.goals[_find_or_add_goal(grammar, chart, mark)]
    projection = chart.projections[mark["projections"]]
    projection["phrase"], projection["source"] = phrase, source
    projection["share"], projection["posterior"] = forward, 0.0
    projection["next"], goal["projections"] = goal["projections"], mark["projections"]
    goal["forward"] += forward
    mark["projections"] += 1


@inlined
def _find_or_add_goal(grammar: Grammar, chart: Chart, mark: Record) -> int:
    """The goal with the context that stands after the last goal's."""
    new: int = mark["goals"]
    mask, code = len(chart.slots) - 1, 0
    for column in range(GOAL_COLUMNS):
        chart.contexts[new, column] *= grammar.used[column]
        code = ((code + chart.contexts[new, column]) * 1_000_000_007) & 0xFFFF_FFFF
    slot = (code >> 8) & mask
    while chart.slots[slot] != NONE:
        known: int = chart.slots[slot]
        differences = 0
        for column in range(GOAL_COLUMNS):
            differences |= chart.contexts[known, column] ^ chart.contexts[new, column]
        if not differences:
            return known
        slot = (slot + 1) & mask
    chart.slots[slot] = new
    chart.goals[new]["forward"], chart.goals[new]["projections"] = 0.0, NONE
    mark["goals"] += 1
    return new


@inlined
def _prune(chart: Chart, first: int, mark: Record) -> None:
    """Keep the likeliest of the goals from `first` on, and scale them to sum to one."""
    goals, best = chart.goals, 0.0
    for goal in range(first, mark["goals"]):
        best = max(best, goals[goal]["forward"])
    least = max(chart.floor, best * 1e-12)
    while True:
        count = 0
        for goal in range(first, mark["goals"]):
            count += goals[goal]["forward"] >= least
        if count <= chart.beam or least == best:
            break
        least = min(least * 1.3, best)
    kept, total = first, 0.0
    for goal in range(first, mark["goals"]):
        if goals[goal]["forward"] >= least and kept - first < chart.beam:
            goals[kept] = goals[goal]
            for column in range(GOAL_COLUMNS):
                chart.contexts[kept, column] = chart.contexts[goal, column]
            total += goals[kept]["forward"]
            kept += 1
    for goal in range(first, kept):
        index = goals[goal]["projections"]
        while index != NONE:
            chart.projections[index]["share"] /= goals[goal]["forward"]
            index = chart.projections[index]["next"]
        goals[goal]["forward"] /= total
    mark["first_goal"], mark["goals"] = first, kept


@inlined
def _add_constituent(
    chart: Chart, mark: Record, goal: int, category: int, tag: int, word: int
) -> Record:
    new = chart.constituents[mark["constituents"]]
    new["goal"], new["category"], new["tag"], new["word"] = goal, category, tag, word
    new["forward"] = new["posterior"] = new["attached"] = 0.0
    mark["constituents"] += 1
    return new


@inlined
def _link(chart: Chart, index: int) -> None:
    goal = chart.goals[chart.constituents[index]["goal"]]
    chart.constituents[index]["next"], goal["constituents"] = goal["constituents"], index
