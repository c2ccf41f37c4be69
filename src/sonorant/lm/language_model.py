"""What every language model offers, and the table of their kinds."""

from collections.abc import Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from sonorant.errors import UsageError
from sonorant.search.backoff import BackoffAutomaton
from sonorant.types import Doubles, StrPath


@runtime_checkable
class LanguageModel(Protocol):
    """Next-word probabilities: enough for perplexity, mixing and rescoring."""

    @property
    def vocabulary(self) -> Sequence[str]: ...

    def log_probabilities(self, sentences: Sequence[Sequence[str]]) -> list[Doubles]:
        """Natural logs: each word's, then the sentence end's. Unknown words count as <unk>."""
        ...


@runtime_checkable
class FirstPassModel(LanguageModel, Protocol):
    """A model that the decoder can search with."""

    def compile(self) -> BackoffAutomaton:
        """An automaton whose labels index the vocabulary."""
        ...


class Kind(NamedTuple):
    """Functions are named as module:function, and imported only when they are used."""

    suffixes: tuple[str, ...]  # of its files, before any .gz
    read: str  # (path) -> LanguageModel
    train: str | None = None  # (Text, *, order, closed) -> LanguageModel
    write: str | None = None  # (LanguageModel, path) -> None


KINDS = {
    "ngram": Kind(
        (".arpa", ".lm"), "ngram.arpa:read_arpa", "lm.training:train_ngram", "ngram.arpa:write_arpa"
    ),
    "grammar": Kind((".gram", ".jsgf"), "lm.grammar:read_grammar"),
}


def load_language_model(source: StrPath | LanguageModel) -> LanguageModel:
    """The model in a file, whose name gives its kind; any other name is taken as ARPA."""
    if not isinstance(source, str | PathLike):
        return source
    suffixes = {suffix.lower() for suffix in Path(source).suffixes[-2:]}
    kind = next((kind for kind in KINDS.values() if suffixes & {*kind.suffixes}), KINDS["ngram"])
    model: LanguageModel = _function(kind.read)(source)
    return model


def trainer_and_writer(name: str) -> tuple[Any, Any]:
    kind = KINDS.get(name)
    if kind is None or kind.train is None or kind.write is None:
        choices = ", ".join(name for name, kind in KINDS.items() if kind.train)
        raise UsageError(f"cannot train a model of kind {name!r}", f"Choose from: {choices}.")
    return _function(kind.train), _function(kind.write)


def _function(name: str) -> Any:
    module, function = name.split(":")
    return getattr(import_module(f"sonorant.{module}"), function)
