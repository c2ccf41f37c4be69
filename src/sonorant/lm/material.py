"""What a language model is trained on: the user's files, and how they are to be read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sonorant.errors import SonorantError
from sonorant.files import read_text
from sonorant.lm import conllu
from sonorant.lm.syntax import treebank
from sonorant.lm.text import Text, evident_language
from sonorant.text.sentences import Chunks
from sonorant.text.tokeniser import Tokeniser
from sonorant.text.tokens import Reading

MAX_CHARACTERS = 1_500_000_000  # of all texts together, about 250 million words
DEFAULT_ORDER = 3
_LOOKED_AT = 4000  # characters


class Annotation(NamedTuple):
    """A form of annotated file, which is text for every kind."""

    suffixes: set[str]  # before any .gz
    looks_like: Callable[[str], bool]
    written_sentences: Callable[[str, Path], list[list[str]]]


TAGGED = Annotation({".conllu", ".conll"}, conllu.looks_like_conllu, conllu.written_sentences)
TREES = Annotation(
    {".mrg", ".ptb", ".trees"}, treebank.looks_like_trees, treebank.written_sentences
)


def annotation(path: Path, content: str) -> Annotation | None:
    """By the file's name, or else by how it starts. None for other text."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:] if path.is_file()}
    named = (form for form in (TAGGED, TREES) if form.suffixes & suffixes)
    evident = (form for form in (TAGGED, TREES) if form.looks_like(content[:_LOOKED_AT]))
    return next(chain(named, evident), None)


@dataclass(frozen=True)
class Material:
    paths: Sequence[Path]
    order: int | None = None  # None leaves it to the kind
    closed: bool = False
    language: str | None = None
    tokenised: bool = False
    words: Sequence[str] | None = None  # the vocabulary, if the user gave one
    max_words: int | None = None
    known: Callable[[str], bool] | None = None  # decides between readings of a token
    content: Callable[[Path], str] = read_text

    def text(self) -> Text:
        """All the files as one text, with the vocabulary that the user asked for."""
        return self.limited(self.read())

    def only(self, *paths: Path) -> "Material":
        return replace(self, paths=paths)

    def annotated(self, form: Annotation) -> Iterator[tuple[str, Path]]:
        """The content and path of each file of one form."""
        for path in filter(Path.is_file, self.paths):
            if annotation(path, content := self.content(path)) is form:
                yield content, path

    def read(self) -> Text:
        """All the files as one text, with every word that they hold."""
        contents, texts, size = [], [], 0
        for path in self.paths:
            contents.append(self.content(path))
            if (size := size + len(contents[-1])) > MAX_CHARACTERS:
                cause = f"takes the texts past the limit of {MAX_CHARACTERS:,} characters"
                raise SonorantError(cause, "Train on parts, and mix the models.", path=path)
            if form := annotation(path, contents[-1]):
                written = form.written_sentences(contents.pop(), path)
                texts.append(Text.from_sentences(self.spoken(written)))
        content = "\n".join(contents)
        del contents
        if content and self.tokenised:
            texts.insert(0, Text.from_tokenised(content))
        elif content:
            language = self.language or evident_language(content)
            texts.insert(0, Text.from_raw(content, language=language, known=self.known))
        text = Text.joined(texts)
        if not len(text.tokens):
            raise SonorantError(
                "there are no words", "Give a text.", path=next(iter(self.paths), None)
            )
        return text

    def limited(self, text: Text) -> Text:
        """With <unk> for the words outside the vocabulary that the user asked for."""
        if self.words is not None:
            if set(self.words).isdisjoint(text.commonest()):
                raise SonorantError("the vocabulary has none of the text's words", "Check it.")
            return text.with_vocabulary(self.words)
        if self.max_words is not None:
            return text.with_vocabulary(text.commonest()[: self.max_words])
        return text

    def spoken(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """The words of sentences of written tokens."""
        say = self.speaker(sentences)
        return [[word for token in sentence for word in say(token)] for sentence in sentences]

    def speaker(self, sentences: Sequence[Sequence[str]]) -> Callable[[str], Reading]:
        """A function from a token of `sentences` to its words: none for punctuation, and several
        for a number."""
        if self.tokenised:
            return lambda token: tuple(token.split())
        language = self.language or evident_language(" ".join(map(" ".join, sentences[:1000])))
        tokeniser = Tokeniser(language, self.known)
        return cache(Chunks(tokeniser, self.known).words)
