"""Text as language models see it: sentences of numbered words."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, count, pairwise
from typing import Self

import numpy as np

from sonorant.ngram.fields import LINE_END, number_fields
from sonorant.ngram.model import BEGIN, END, UNKNOWN
from sonorant.text.sentences import Chunks, Flag, plain
from sonorant.text.tokeniser import Tokeniser
from sonorant.types import Array, Doubles, Ints

MARKERS = (UNKNOWN, BEGIN, END)
UNKNOWN_ID, BEGIN_ID, END_ID = range(3)
_MOST_HELD_OUT = 50_000  # tokens
_NEVER_BROKEN = 50  # words in a sentence
_COMMON_ENGLISH = frozenset(["the", "and", "you", "that", "with", "it", "this", "he", "she", "of"])


@dataclass(frozen=True, eq=False)
class Text:
    """`tokens` run <s> ... </s> <s> ... </s>, and index a vocabulary that starts with MARKERS."""

    tokens: Ints
    vocabulary: list[str]

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> Self:
        return cls.from_tokenised("\n".join(map(" ".join, sentences)))

    @classmethod
    def from_tokenised(cls, text: str) -> Self:
        """A sentence a line, with its words exactly as they stand between spaces."""
        numbers, spellings = number_fields(text.encode())
        ids = _numbering()
        labels = [ids[UNKNOWN if word == "<UNK>" else word] for word in spellings]
        return cls(_framed(np.array([*labels, END_ID], np.int32)[numbers]), list(ids))

    @classmethod
    def from_raw(
        cls, text: str, *, language: str | None, known: Callable[[str], bool] | None = None
    ) -> Self:
        """Sentences as they would be spoken. No sentence runs past the end of its line."""
        numbers, spellings = number_fields(plain(text).encode())
        chunks = Chunks(Tokeniser(language, known), known)
        read = [*map(chunks.read, spellings), ((), Flag.NONE)]  # the last is for LINE_END
        readings = [words for words, _ in read]
        flags = np.array([bits for _, bits in read], np.uint8)[numbers]
        ends = numbers == LINE_END
        ends[:-1] |= (flags[:-1] & Flag.MAY_END > 0) & (flags[1:] & Flag.CONTINUES == 0)

        # Each distinct chunk is read once, but for the few sentences in which context matters.
        numbers[numbers == LINE_END] = len(spellings)
        spellings.append("")
        bounds = np.append(0, np.flatnonzero(ends) + 1)
        unsure = np.searchsorted(bounds, np.flatnonzero(flags & Flag.NEEDS_CONTEXT), "right")
        for sentence in np.unique(unsure):
            members = numbers[bounds[sentence - 1] : bounds[sentence]]
            readings.append(chunks.words(" ".join(spellings[n] for n in members.tolist())))
            members[:] = len(spellings) - 1
            members[0] = len(readings) - 1

        ids = _numbering()
        words = np.fromiter(map(ids.__getitem__, chain.from_iterable(readings)), np.int32)
        lengths = np.fromiter(map(len, readings), np.int32)
        counts = lengths[numbers] + ends
        stops = counts.cumsum(dtype=np.int32)
        shifts = (lengths.cumsum(dtype=np.int32) - lengths)[numbers] - (stops - counts)
        places = np.repeat(shifts, counts) + np.arange(stops[-1], dtype=np.int32)
        tokens = np.append(words, np.int32(END_ID))[places]
        tokens[stops[ends] - 1] = END_ID
        whole = cls(_framed(tokens), list(ids))
        return whole.with_vocabulary(whole.commonest())  # not the readings that context overruled

    @classmethod
    def joined(cls, texts: Sequence[Self]) -> Self:
        if len(texts) == 1:
            return texts[0]
        words = list(dict.fromkeys(chain(MARKERS, *(text.vocabulary for text in texts))))
        parts = [text.with_vocabulary(words).tokens for text in texts]
        return cls(np.concatenate([np.empty(0, np.int32), *parts]), words)

    def with_vocabulary(self, words: Iterable[str]) -> Self:
        """The same text, in which all other words are <unk>."""
        ids = {word: label for label, word in enumerate(dict.fromkeys(chain(MARKERS, words)))}
        labels = np.array([ids.get(word, UNKNOWN_ID) for word in self.vocabulary], np.int32)
        return type(self)(labels[self.tokens], list(ids))

    def split(self) -> tuple[Self, Self]:
        """The start, and up to a tenth from the end to hold out. Neighbouring sentences share
        their subject, so it is one stretch."""
        tokens = self.divisible().tokens
        starts = np.append(np.flatnonzero(tokens == BEGIN_ID), len(tokens))
        held = min(len(tokens) // 10, _MOST_HELD_OUT)
        cut = starts[np.searchsorted(starts, len(tokens) - held)]
        return replace(self, tokens=tokens[:cut]), replace(self, tokens=tokens[cut:])

    def divisible(self) -> Self:
        """With breaks in any sentence that is too much of the text for a part to be held out."""
        longest = min(max(len(self.tokens) // 20, _NEVER_BROKEN), _MOST_HELD_OUT // 2)
        places = places_in_sentence(self.tokens)
        cuts = np.flatnonzero((places > 0) & (places % longest == 0) & (self.tokens != END_ID))
        breaks = np.tile([END_ID, BEGIN_ID], len(cuts))
        return replace(self, tokens=np.insert(self.tokens, cuts.repeat(2), breaks))

    def counts(self) -> Array:
        return np.bincount(self.tokens, minlength=len(self.vocabulary))

    def commonest(self) -> list[str]:
        """The words that occur, the most frequent first."""
        counts = self.counts()
        counts[: len(MARKERS)] = 0
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [self.vocabulary[label] for label in order.tolist()]

    def sentences(self) -> Iterator[list[str]]:
        words = np.array(self.vocabulary, object)[self.tokens]
        for start, end in pairwise([0, *(np.flatnonzero(self.tokens == END_ID) + 1).tolist()]):
            yield words[start + 1 : end - 1].tolist()


def numbered(sentences: Sequence[Sequence[str]], labels: Mapping[str, int]) -> Ints:
    """Sentences to be scored, as the tokens of a Text whose vocabulary has these labels."""
    tokens: list[int] = []
    for sentence in sentences:
        tokens += [BEGIN_ID, *[labels.get(word, UNKNOWN_ID) for word in sentence], END_ID]
    return np.array(tokens, np.int32)


def places_in_sentence(tokens: Ints) -> Array:
    """How far each token is from the <s> before it."""
    places = np.arange(len(tokens))
    within: Array = places - np.maximum.accumulate(places * (tokens == BEGIN_ID))
    return within


def earlier(tokens: Ints, distance: int) -> Ints:
    """For each token but <s>, the one so far before it, or <s> if its sentence had not begun."""
    places = np.arange(len(tokens)) - np.minimum(places_in_sentence(tokens), distance)
    found: Ints = tokens[places[tokens != BEGIN_ID]]
    return found


def word_labels(vocabulary: Sequence[str]) -> dict[str, int]:
    """For `numbered`. Within a sentence, <s> and </s> are unknown words."""
    if tuple(vocabulary[: len(MARKERS)]) != MARKERS:
        raise ValueError("the vocabulary does not start with the markers")
    return dict(zip(vocabulary[len(MARKERS) :], count(len(MARKERS))))


def by_sentence(weights: Doubles, sentences: Sequence[Sequence[str]]) -> list[Doubles]:
    """Split one row of weights, for each word and each end."""
    ends = accumulate((len(sentence) + 1 for sentence in sentences), initial=0)
    return [weights[start:end] for start, end in pairwise(ends)]


def evident_language(text: str) -> str | None:
    """English, if its commonest words show it. Other languages have to be named."""
    words = re.findall(r"\w+", text[:100_000].lower())
    common = [word for word in words if word in _COMMON_ENGLISH]
    return "en" if len(common) > 0.05 * len(words) else None


def _numbering() -> defaultdict[str, int]:
    return defaultdict(count(len(MARKERS)).__next__, zip(MARKERS, count()))


def _framed(tokens: Ints) -> Ints:
    """Words with </s> after each sentence, without empty sentences and with <s> before each."""
    tokens = tokens[tokens != BEGIN_ID]
    is_end = tokens == END_ID
    is_first = np.append(True, is_end[:-1])
    keep = ~(is_end & is_first)
    return np.insert(tokens[keep], np.flatnonzero(is_first[keep]), BEGIN_ID)
