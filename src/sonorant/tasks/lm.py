"""Train, measure, mix and prune language models."""

import logging
import math
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sonorant.errors import SonorantError, UsageError
from sonorant.lm.kinds import choose_kind
from sonorant.lm.language_model import LanguageModel, StoredModel, load_language_model, spells
from sonorant.lm.material import Material
from sonorant.lm.mixture import Mixture
from sonorant.lm.stored import write_language_model
from sonorant.lm.text import MARKERS
from sonorant.lm.weights import fit_weights
from sonorant.ngram.kneser_ney import check_order
from sonorant.ngram.mixing import mix
from sonorant.ngram.model import NEVER, NgramModel
from sonorant.ngram.pruning import prune
from sonorant.tasks.lm_inputs import Texts, existing, read_vocabulary, sentences_for, text_in
from sonorant.types import Doubles, StrPath, path_list

logger = logging.getLogger(__name__)

_LEAST_SHARE = 1e-9

Source = StrPath | LanguageModel
Written = TypeVar("Written", bound=LanguageModel)


def lm_train(
    texts: Texts,
    output: StrPath | None = None,
    *,
    order: int | None = None,
    kind: str = "ngram",
    language: str | None = None,
    vocabulary: StrPath | None = None,
    max_words: int | None = None,
    closed: bool = False,
    tokenised: bool = False,
) -> LanguageModel:
    """A model of text files and corpus folders.

    `kind` is a name with any settings, such as `class:classes=200`, and has an order of its own.
    Words outside `vocabulary` (a file with a word first on each line), or beyond the commonest
    `max_words`, count as <unk>, to which a `closed` model gives no probability. A `tokenised` text
    is taken as it stands, a sentence a line.
    """
    trainer = choose_kind(kind)
    if order is not None:
        check_order(order)
    if max_words is not None and (vocabulary is not None or max_words < 1):
        raise UsageError("cannot choose the words", "Give a vocabulary, or a limit of 1 or more.")
    _protect([*path_list(texts), vocabulary, *vars(trainer).values()], output)
    words = None if vocabulary is None else read_vocabulary(vocabulary, tokenised)
    known = None if words is None else set(words).__contains__
    material = Material(
        existing(texts), order, closed, language, tokenised, words, max_words, known, text_in
    )
    return _written(trainer.train(material), output)


def lm_perplexity(
    lm: Source, texts: Texts, *, language: str | None = None, tokenised: bool = False
) -> dict[str, Any]:
    """Perplexity over words and sentence ends, with the counts behind it.

    Unknown words count as <unk>, and are left out of `perplexity_known`. Tokens that the model
    rules out altogether are `impossible`, and left out of both.
    """
    model = load_language_model(lm)
    sentences = sentences_for([model], texts, language, tokenised)
    weights = np.concatenate(model.log_probabilities(sentences))
    words = set(model.vocabulary).difference(MARKERS)
    known = np.array([word is None or word in words for s in sentences for word in (*s, None)])
    # A long word that is spelled out may be less likely than what ARPA files rule out.
    possible = weights > (-np.inf if spells(model) else 0.9 * NEVER)
    if not possible.all():
        logger.warning("The model rules out %d token(s), which are left out.", (~possible).sum())
    if not (possible & known).any():
        raise SonorantError("the model allows nothing of this text", "Check its language.")
    return {
        "perplexity": _perplexity(weights[possible]),
        "perplexity_known": _perplexity(weights[possible & known]),
        "sentences": len(sentences),
        "words": len(weights) - len(sentences),
        "unknown_words": int((~known).sum()),
        "impossible": int((~possible).sum()),
        "log10_probability": float(weights[possible].sum() / math.log(10)),
    }


def lm_mix(
    lms: Sequence[Source],
    output: StrPath | None = None,
    *,
    weights: Sequence[float] | None = None,
    fit: Texts | None = None,
    language: str | None = None,
    tokenised: bool = False,
) -> LanguageModel:
    """One model from several, with weights that are given, fitted on the text `fit`, or equal.

    N-gram models alone give an n-gram model.
    """
    if isinstance(lms, str | PathLike) or len(lms) < 2:
        raise UsageError("there is nothing to mix", "Give two or more models.")
    if weights is not None and fit is not None:
        raise UsageError("weights cannot be both given and fitted", "Leave one out.")
    shares = np.ones(len(lms)) if weights is None else np.array(weights, float)
    if len(shares) != len(lms) or not (np.isfinite(shares) & (shares > 0)).all():
        raise UsageError("the weights do not fit", "Give one number above zero for each model.")
    _protect([*lms, *path_list(fit or [])], output)
    models = list(map(_mixable, lms))
    if fit is not None:
        shares = fit_weights(models, sentences_for(models, fit, language, tokenised))
    shares = np.maximum(shares / shares.max(), _LEAST_SHARE)
    shares /= shares.sum()
    logger.info("Weights: %s.", ", ".join(f"{share:.3f}" for share in shares))
    ngrams = [model for model in models if isinstance(model, NgramModel)]
    if len(ngrams) == len(models):
        return _written(mix(ngrams, shares.tolist()), output)
    return _written(Mixture(models, shares), output)


def lm_prune(
    lm: Source,
    output: StrPath | None = None,
    *,
    threshold: float | None = None,
    max_ngrams: int | None = None,
) -> NgramModel:
    """Drop n-grams whose loss raises perplexity by less than `threshold`, or keep `max_ngrams`."""
    if threshold is None and max_ngrams is None:
        raise UsageError(
            "how far to prune is not given", "Give a threshold or a number of n-grams."
        )
    if threshold is not None and not 0 <= threshold < 1:
        raise UsageError(f"cannot prune at {threshold}", "Give a small threshold, such as 1e-7.")
    _protect([lm], output)
    if not isinstance(model := load_language_model(lm), NgramModel):
        raise UsageError("is not an n-gram model", "Give an ARPA file.", path=_path_of(lm))
    return _written(prune(model, threshold=threshold, most_ngrams=max_ngrams), output)


def _perplexity(weights: Doubles) -> float:
    try:
        return math.exp(-weights.mean())
    except OverflowError:
        remedy = "Check that spaces part the text's words."
        raise SonorantError("the perplexity is too large to write", remedy) from None


def _mixable(source: Source) -> LanguageModel:
    if not isinstance(model := load_language_model(source), StoredModel | NgramModel):
        remedy = "Give models from `sonorant lm train`."
        raise UsageError("cannot be mixed", remedy, path=_path_of(source))
    return model


def _path_of(source: Source) -> StrPath | None:
    return source if isinstance(source, str | PathLike) else None


def _written(model: Written, output: StrPath | None) -> Written:
    if output is not None:
        write_language_model(model, output)
    return model


def _protect(inputs: Iterable[object], output: StrPath | None) -> None:
    if output is None or not (target := Path(output)).exists():
        return
    if target.is_dir():
        raise UsageError("is a folder", "Name a file for the model.", path=output)
    for path in (Path(item) for item in inputs if isinstance(item, str | PathLike)):
        inside = path.is_dir() and any(
            folder.resolve().is_relative_to(path.resolve())
            for folder in (target.parent, target.resolve().parent)
        )
        is_model = bool({".arpa", ".lm"}.intersection(target.suffixes))
        if (inside and not is_model) or (path.exists() and path.samefile(target)):
            raise UsageError("is an input", "Choose another name for the output.", path=output)
