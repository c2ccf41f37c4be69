"""Which model aligns a corpus, given the user's model, dictionary and language."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sonorant.corpus.recording import Recording
from sonorant.errors import UsageError
from sonorant.lexicon.dictionary import Dictionary, read_dictionary
from sonorant.lexicon.lexicon import Lexicon, build_lexicon, split_language
from sonorant.lexicon.phone_lexicon import PhoneLexicon
from sonorant.lexicon.phones import base_phone
from sonorant.model.file import ENGLISH, load_model
from sonorant.model.model import Model
from sonorant.tasks.htk_corpus import feature_header, phone_lexicon, suited
from sonorant.text.languages import differ, primary_language
from sonorant.types import StrPath

_WORDS_SHOWN = 5


def model_for(
    recordings: Sequence[Recording],
    model: StrPath | Model | None,
    dictionary: StrPath | None,
    language: str | None,
) -> Model | None:
    """As `fitting_model`, for a corpus that may hold HTK's feature files or phone labels."""
    if model is None and feature_header(recordings):
        return None
    chosen = fitting_model(model, dictionary, language)
    chosen = chosen and suited(chosen, recordings)
    lacks_them = model is None and chosen and not isinstance(chosen.lexicon, PhoneLexicon)
    return None if lacks_them and phone_lexicon(recordings, dictionary) else chosen


def fitting_model(
    model: StrPath | Model | None, dictionary: StrPath | None, language: str | None
) -> Model | None:
    """The named model, or the bundled one, with the dictionary laid over its own.

    None means that no model was named and the bundled one does not fit: one must be trained.
    """
    wanted, (code, built_in) = primary_language(language), split_language(language)
    if model is None and wanted not in (None, "en"):
        return None
    chosen = load_model(ENGLISH if model is None else model)
    own = primary_language(chosen.lexicon.language)
    if differ(wanted, own):
        raise UsageError(
            f"the model is for the language '{own}', not '{language}'",
            "Leave out --model, and one is trained on the corpus.",
        )
    if language and code != language and built_in != chosen.lexicon.built_in:
        raise UsageError(
            f"the model was not trained with the phones of '{language}'",
            "Leave out the settings, or --model.",
        )
    if wanted and not own:
        chosen = replace(chosen, lexicon=replace(chosen.lexicon, language=language))
    if dictionary is None:
        return chosen
    entries = read_dictionary(dictionary)
    if model is None and 2 * [*_likes(chosen, entries.phones).values()].count(None) > len(
        entries.phones
    ):
        return None
    phones_like(chosen, entries, dictionary)
    if isinstance(chosen.lexicon, PhoneLexicon):  # its words were phones
        lexicon = build_lexicon((), dictionary=entries, language=chosen.lexicon.language)
        return replace(with_lexicon(chosen, lexicon), stored_language_model=None)
    return with_lexicon(chosen, chosen.lexicon.with_entries(entries))


def with_lexicon(model: Model, lexicon: Lexicon) -> Model:
    likes = phones_like(model, lexicon.dictionary)
    return model.renamed({phone: phone for phone in model.hmms.phones} | likes, lexicon)


def phones_like(model: Model, entries: Dictionary, path: StrPath | None = None) -> dict[str, str]:
    """The model's phone for each of the dictionary's."""
    likes = _likes(model, entries.phones)
    if lacking := {phone for phone, like in likes.items() if like is None}:
        raise UsageError(
            f"has phones that the model lacks: {_with_words(lacking, entries)}",
            f"Use the model's phones ({' '.join(model.hmms.phones)}), or train one with this "
            "dictionary.",
            path=path,
        )
    return {phone: like for phone, like in likes.items() if like}


def fits(model: Model, entries: Dictionary) -> bool:
    return all(_likes(model, entries.phones).values())


def _likes(model: Model, phones: Sequence[str]) -> dict[str, str | None]:
    """A stress or tone that the model never saw takes the model of its base phone."""
    bases = {base_phone(phone): phone for phone in model.hmms.phones}
    return {p: p if p in model.hmms.unit_ids else bases.get(base_phone(p)) for p in phones}


def with_rules(model: Model, path: StrPath) -> Model:
    from sonorant.lexicon.rules import read_rules

    lexicon = model.lexicon.with_rules(read_rules(path))
    if lacking := sorted(set(lexicon.phones) - set(model.hmms.phones)):
        raise UsageError(
            f"makes phones that the model lacks: {' '.join(lacking)}",
            f"Use the model's phones ({' '.join(model.hmms.phones)}).",
            path=path,
        )
    return replace(model, lexicon=lexicon)


def _with_words(phones: set[str], dictionary: Dictionary) -> str:
    users: defaultdict[str, list[str]] = defaultdict(list)
    for word, variants in dictionary.items():
        for phone in phones.intersection(p for variant in variants for p in variant.phones):
            users[phone].append(word)
    return "; ".join(
        f"{phone} (in {', '.join(words[:_WORDS_SHOWN])}{' ...' * (len(words) > _WORDS_SHOWN)})"
        for phone, words in sorted(users.items())
    )
