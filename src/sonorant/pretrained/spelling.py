"""From a transducer's tokens to timed words."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from sonorant.pretrained.transducer import Emission
from sonorant.transcript import Word

_SURE = 0.9  # a confidence at which a word keeps its own capitals


def spell(
    emissions: Sequence[Emission], tokens: Sequence[str], step: float, duration: float
) -> list[Word]:
    """Words with their punctuation. Each lasts some time, within `duration`, and none overlap."""
    groups: list[list[Emission]] = []
    for emission in emissions:
        if tokens[emission.token].startswith(" ") or not groups:
            groups.append([])
        groups[-1].append(emission)

    words: list[Word] = []
    for group in groups:
        text = "".join(tokens[emission.token] for emission in group).strip()
        spoken = [e for e in group if any(map(str.isalnum, tokens[e.token]))]
        if not spoken:
            if words:
                last = words.pop()
                words.append(replace(last, text=last.text + text))
            continue
        start, end = group[0].frame, spoken[-1].frame + max(spoken[-1].duration, 1)
        confidence = prod(emission.probability for emission in spoken)
        words.append(Word(text, start * step, end * step, confidence))
        for term in filter(None, (emission.ends_term for emission in group)):
            _respell(words, term)
    return _in_order(words, duration)


def _respell(words: list[Word], term: str) -> None:
    """Give the last words the user's capitals, unless "Mark" was surely the common word."""
    parts = term.split()
    for index, part in enumerate(parts, len(words) - len(parts)):
        word = words[max(index, 0)]
        common = len(parts) == 1 and part.istitle() and (word.confidence or 0) > _SURE
        if not (common or part.islower()) and word.text.lower().startswith(part.lower()):
            words[index] = replace(word, text=part + word.text[len(part) :])


def _in_order(words: list[Word], duration: float) -> list[Word]:
    least = min(0.02, duration / max(len(words), 1))
    starts: list[float] = []
    for word in words:
        starts.append(max(word.start, starts[-1] + least if starts else 0.0))
    ordered, limit = [], duration
    for word, start in zip(words[::-1], starts[::-1], strict=True):
        start = max(min(start, limit - least), 0.0)
        end = min(max(word.end, start + least), limit)
        ordered.append(replace(word, start=start, end=end))
        limit = start
    return ordered[::-1]
