"""The backward pass over a chart: how often each move is expected in the words just read."""

from sonorant.jit import inlined, lean_kernel
from sonorant.lm.syntax.chart import NONE, Chart, describe
from sonorant.lm.syntax.events import ATTACH, COLUMNS, MOVE
from sonorant.lm.text import END_ID
from sonorant.types import Doubles, Ints


@lean_kernel
def count_events(chart: Chart, words: Ints, grain: float, rows: Ints, counts: Doubles) -> int:
    """Write the expected events of the words just read, and return their number.

    Counts under `grain` are gathered until they reach it, and given to the event that does so.
    That keeps their sum, and needs no more than 2 * len(words) / grain + 1 rows.
    """
    _find_posteriors(chart, words)
    last = chart.marks[len(words)]
    written, gathered = 0, grain / 2
    for index in range(last["constituents"] + last["projections"]):
        if index < last["constituents"]:
            source, move, count = index, ATTACH, chart.constituents[index]["attached"]
        else:
            projection = chart.projections[index - last["constituents"]]
            source, move = projection["source"], projection["phrase"]
            count = projection["posterior"]
        if count < grain:
            gathered += count
            if gathered < grain:
                continue
            count, gathered = grain, gathered - grain
        describe(chart, source)
        chart.row[MOVE] = move
        for column in range(COLUMNS):
            rows[written, column] = chart.row[column]
        counts[written] = count
        written += 1
    return written


@inlined
def _find_posteriors(chart: Chart, words: Ints) -> None:
    """The backward pass: each record hands its posterior to those that it was made from."""
    goals, projections, constituents = chart.goals, chart.projections, chart.constituents
    before, last = chart.marks[len(words) - 1], chart.marks[len(words)]
    has_ended = words[-1] == END_ID and last["probability"] > 0
    for goal in range(last["goals"]):
        is_open = goal >= last["first_goal"] and not has_ended
        goals[goal]["posterior"] = goals[goal]["forward"] if is_open else 0.0
    if has_ended:
        for index in range(before["constituents"], last["constituents"]):
            end = constituents[index]
            end["attached"] = goals[end["goal"]]["posterior"] = end["forward"]
    for goal in range(last["goals"] - 1, -1, -1):  # the phrases that still wait at the end
        index = goals[goal]["projections"]
        while index != NONE:
            projection = projections[index]
            projection["posterior"] = goals[goal]["posterior"] * projection["share"]
            below = goals[constituents[projection["source"]]["goal"]]
            below["posterior"] += projection["posterior"]
            index = projection["next"]
    for position in range(len(words) - 1, -1, -1):
        before, mark = chart.marks[position], chart.marks[position + 1]
        for index in range(before["projections"], mark["projections"]):
            projection = projections[index]
            constituents[projection["source"]]["posterior"] += projection["posterior"]
        for index in range(mark["attachments"] - 1, before["attachments"] - 1, -1):
            attachment = chart.attachments[index]
            source, target = constituents[attachment["source"]], constituents[attachment["target"]]
            part = target["posterior"] * attachment["forward"] / target["forward"]
            source["posterior"] += part
            source["attached"] += part
            projections[attachment["projection"]]["posterior"] += part
