"""Makes a transcript of the tiers of a TextGrid or ELAN file."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf

from sonorant.formats.fields import PAUSE_LABELS, confidence, joined
from sonorant.formats.tier_names import Role, is_speech, role_of, speaker_of, tier_name
from sonorant.transcript import Mark, Phone, Status, Tier, Transcript, Utterance, Word

Roles = dict[Role, Sequence[Mark]]
_LONG_LABEL = 20_000  # characters


def from_tiers(
    tiers: Sequence[Tier], duration: float | None, *, dependent: Collection[str] = ()
) -> Transcript:
    """Timed words where there are word tiers, and otherwise a speaker for each interval tier.

    `dependent` names tiers that annotate other tiers, and so are nobody's speech.
    """
    speech = [t for t in tiers if t.marks and is_speech(t) and t.name not in dependent]
    owners: dict[str, Roles] = defaultdict(dict)
    taken: dict[int, tuple[str, Role]] = {}
    for index, tier in enumerate(tiers):
        owner, role = role_of(tier)
        if role is not None and role not in owners[owner]:
            owners[owner][role] = tier.marks
            taken[index] = owner, role
    words = {owner: _words(roles) for owner, roles in owners.items() if Role.WORDS in roles}
    utterances = []
    if any(words.values()):
        for owner, own_words in words.items():
            turns = _utterance_tier(owner, own_words, speech)
            speaker = owner or (speaker_of(turns) if turns else "")
            marks = turns.marks if turns else (Mark("", 0.0, duration or inf),)
            utterances += _grouped(own_words, marks, speaker)
        taken = {index: pair for index, pair in taken.items() if pair[0] in words}
        tiers = _users_own(tiers, taken, several=len(words) > 1)
    else:
        for tier in speech:
            speaker = tier.name if len(speech) > 1 else speaker_of(tier)
            utterances += _grouped([], tier.marks, speaker)
    utterances.sort(key=lambda utterance: utterance.start)
    return Transcript(tuple(utterances), duration, tiers=tuple(tiers))


def _users_own(
    tiers: Sequence[Tier], taken: dict[int, tuple[str, Role]], *, several: bool
) -> list[Tier]:
    """A word or phone tier above a tier of the user's leaves a blank one, to keep its place."""
    last = max((index for index in range(len(tiers)) if index not in taken), default=-1)
    kept = []
    for index, tier in enumerate(tiers[: last + 1]):
        if index not in taken:
            kept.append(tier)
        elif taken[index][1] in (Role.WORDS, Role.PHONES):
            owner, role = taken[index]
            kept.append(Tier(tier_name(owner if several else "", role)))
    return kept


def _middle(item: Mark | Word) -> float:
    return (item.start + item.end) / 2


def _words(roles: Roles) -> list[Word]:
    def labels(role: Role) -> dict[float, str]:
        return {mark.start: mark.label for mark in roles.get(role, ())}

    guessed = labels(Role.WORD_STATUS)
    of_words, of_phones = labels(Role.WORD_CONFIDENCE), labels(Role.PHONE_CONFIDENCE)
    phones = [m for m in roles.get(Role.PHONES, ()) if m.label.strip().lower() not in PAUSE_LABELS]
    middles = [_middle(mark) for mark in phones]
    unclaimed = {
        index: Phone(m.label.strip(), m.start, m.end, confidence(of_phones.get(m.start, "")))
        for index, m in enumerate(phones)
    }

    def claim(mark: Mark) -> tuple[Phone, ...]:
        inside = range(bisect_right(middles, mark.start), bisect_right(middles, mark.end))
        return tuple(unclaimed.pop(index) for index in inside if index in unclaimed)

    words = []
    for mark in roles[Role.WORDS]:
        text, own = " ".join(mark.label.split()), claim(mark)
        if own or text not in PAUSE_LABELS:
            status = Status.GUESSED if guessed.get(mark.start) == Status.GUESSED else Status.ALIGNED
            sure = confidence(of_words.get(mark.start, ""))
            words.append(Word(text, mark.start, mark.end, sure, status, own))
    for mark in roles.get(Role.NOT_SPOKEN, ()):
        for text in mark.label.split():
            words.append(Word(text, mark.start, mark.start, status=Status.NOT_SPOKEN))
    for mark in roles.get(Role.UNTRANSCRIBED, ()):
        words.append(Word("", mark.start, mark.end, None, Status.UNTRANSCRIBED, claim(mark)))
    if words:  # a phone tier beside a blank word tier stays a tier
        words += _between_words(unclaimed.values())
    return sorted(words, key=_middle)


def _between_words(phones: Iterable[Phone]) -> list[Word]:
    """Each run of touching phones that no word holds is speech without text."""
    runs: list[list[Phone]] = []
    for phone in phones:
        if not runs or phone.start > runs[-1][-1].end:
            runs.append([])
        runs[-1].append(phone)
    return [
        Word("", run[0].start, run[-1].end, None, Status.UNTRANSCRIBED, (*run,)) for run in runs
    ]


def _utterance_tier(owner: str, words: list[Word], tiers: list[Tier]) -> Tier | None:
    """The tier named after the speaker or, for a nameless one, the tier that spells the words."""
    if owner:
        return next((tier for tier in tiers if tier.name.strip() == owner), None)

    def words_spelled(tier: Tier) -> int:
        starts = [mark.start for mark in tier.marks]
        labels = [_searchable(mark.label.casefold()) for mark in tier.marks]
        found = ((word, bisect_right(starts, _middle(word)) - 1) for word in words if word.text)
        return sum(
            at >= 0 and _middle(word) <= tier.marks[at].end and word.text.casefold() in labels[at]
            for word, at in found
        )

    best = max(tiers, key=words_spelled, default=None)
    return best if best and 2 * words_spelled(best) >= sum(bool(w.text) for w in words) else None


def _searchable(label: str) -> Container[str]:
    """Searching a whole book for each of its words would take quadratic time."""
    return label if len(label) < _LONG_LABEL else {*label.split(), *re.findall(r"\w+", label)}


def _grouped(words: list[Word], turns: Sequence[Mark], speaker: str) -> list[Utterance]:
    """An utterance for each turn, widened to hold the words that lie nearest to it."""
    borders = [(before.end + after.start) / 2 for before, after in pairwise(turns)]
    groups: list[list[Word]] = [[] for _ in turns]
    for word in words:
        groups[bisect_right(borders, _middle(word))].append(word)
    utterances = []
    for turn, group in zip(turns, groups, strict=True):
        utterance = Utterance(" ".join(turn.label.split()), turn.start, turn.end, speaker)
        if group:
            start, end = min(turn.start, group[0].start), max(turn.end, group[-1].end)
            utterance = replace(
                utterance, text=joined(group), start=start, end=end, words=tuple(group)
            )
        if utterance.text or group:
            utterances.append(utterance)
    return utterances
