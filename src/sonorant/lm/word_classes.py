"""One class for each word: its usual tag, or the cluster that suits it best."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sonorant.choices import check_range
from sonorant.lm.conllu import parse_conllu
from sonorant.lm.material import TAGGED, Material
from sonorant.lm.stored_values import stored_indices
from sonorant.lm.text import MARKERS, UNKNOWN_ID, Text
from sonorant.ngram.exchange import exchange
from sonorant.types import Ints

MAX_CLASSES = 2000
_FIRST = len(MARKERS)  # each marker has a class, and words never seen share that of <unk>
_USUAL_CLASSES = 200


@dataclass(frozen=True)
class Classing:
    """The settings of the kinds that have classes."""

    classes: int | None = None  # how many to find; without it, tags are used if there are any
    features: bool = True  # whether a tag includes case, number and so on

    def __post_init__(self) -> None:
        check_range("the number of classes", self.classes, 1, MAX_CLASSES)

    def tags(self, material: Material) -> dict[str, str]:
        """The commonest tag of each word in the CoNLL-U files."""
        counts: Counter[tuple[str, str]] = Counter()
        for content, path in material.annotated(TAGGED) if self.classes is None else ():
            sentences = parse_conllu(content, path)
            say = material.speaker([[token.form for token in s] for s in sentences])
            counts.update(
                (word, f"{token.tag} {token.features}" if self.features else token.tag)
                for sentence in sentences
                for token in sentence
                for word in say(token.form)
                if token.tag.strip("_+")
            )
        usual = {tag for tag, _ in Counter(tag for _, tag in counts).most_common(MAX_CLASSES)}
        return {word: tag for (word, tag), _ in reversed(counts.most_common()) if tag in usual}

    def found(self, text: Text, tags: dict[str, str], start: Ints | None = None) -> Ints:
        """Each word's class. Words without a tag join the class that suits them."""
        counts = text.counts()
        words = _FIRST + np.argsort(-counts[_FIRST:], kind="stable")
        words = words[counts[words] > 0]
        names = {tag: number for number, tag in enumerate(sorted({*tags.values()}), _FIRST)}
        count = len(names) or self.classes or _USUAL_CLASSES
        classes = np.full(len(counts), UNKNOWN_ID, np.int32)
        classes[:_FIRST] = range(_FIRST)
        classes[words] = _FIRST + np.arange(len(words)) % count
        if start is not None:
            classes = np.where(start == UNKNOWN_ID, classes, start)
        tagged = np.array([names.get(tags.get(text.vocabulary[w], ""), -1) for w in words], int)
        classes[words] = np.where(tagged < 0, classes[words], tagged)
        return exchange(text.tokens, classes, words[tagged < 0], range(_FIRST, _FIRST + count))


def without_gaps(classes: Ints) -> Ints:
    """Renumbered, since a class without words would swallow probability."""
    return np.unique(classes, return_inverse=True)[1].astype(np.int32)


def stored_classes(stored: object, size: int) -> Ints:
    classes: Ints = stored_indices(stored, _FIRST + MAX_CLASSES, size)
    members = np.bincount(classes)
    if (
        classes[:_FIRST].tolist() != [*range(_FIRST)]
        or not members.all()
        or members[1:_FIRST].max() > 1
    ):
        raise ValueError("the classes do not fit the words")
    return classes
