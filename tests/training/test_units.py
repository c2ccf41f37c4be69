from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import toy

import sonorant
from sonorant.choices import choose
from sonorant.errors import SonorantError, UsageError
from sonorant.lexicon.dictionary import Dictionary, Pronunciation
from sonorant.lexicon.inventory import Inventory, joined
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.hmms import Hmms
from sonorant.model.unit_graph import path_contexts, word_places
from sonorant.tasks.shared_work import SharedWork
from sonorant.training.methods import UNITS

SAID = {"tata": 10, "takas": 1, "kaska": 2, "kas": 3, "skata": 1}
LEXICON = Lexicon(Dictionary({word: [Pronunciation(tuple(word))] for word in SAID}))


def chosen(spec):
    method = choose("units", spec, UNITS)
    method.check()
    return method.unit_set(SAID, LEXICON)


def written(parts):
    return " ".join(map("".join, parts))


@pytest.mark.parametrize(
    ("spec", "units", "skata"),
    [
        ("word:least=3", "tata kas", "s k a t a"),
        ("syllable:least=1", "ta kas ska ka", "ska ta"),
        ("mixed:least=4", "ta kas", "s k a ta"),
        ("mixed:count=lexicon:least=2:most=2", "ta kas", "s k a ta"),
        ("mixed:count=lexicon:least=3", "ta", "s k a ta"),
        ("mixed:shapes=cv:rest=phones", "ta ka", "s k a ta"),
        ("mixed:shapes=CV+CVC:rest=pseudo", "ta kas ka", "s ka ta"),
    ],
)
def test_each_alternative_of_the_steps(spec, units, skata):
    inventory = chosen(spec).inventory
    assert written(inventory.units) == units
    assert written(inventory.spell(tuple("skata"))) == skata


def test_pseudo_syllables_are_the_fewest_units():
    rng = np.random.default_rng(0)

    def fewest(phones, units):
        ends = (n for n in range(1, len(phones) + 1) if n == 1 or phones[:n] in units)
        return min((1 + fewest(phones[n:], units) for n in ends), default=0)

    for _ in range(100):
        *units, word = (tuple(rng.choice([*"ab"], n).tolist()) for n in (2, 2, 3, 4, 9))
        parts = Inventory(tuple(dict.fromkeys(units)), whole=True, pseudo=True).spell(word)
        assert joined(parts) == word and len(parts) == fewest(word, units)


@pytest.mark.parametrize(
    ("setting", "text", "skata"),
    [
        ("inventory", "\ufeff# a note\r\n\r\nk a\t; 2\r\nt\r\n", "s ka t a"),
        ("inventory", '"# t a",; 9\n"k a","2,5"\n,\n', "s ka t a"),
        ("lexicon", 'skata;"s k.a t a";\n', "sk ata"),
        ("syllables", "SKATA  s k a t . a\ntata t a . t a\n", "s k a t a"),
        ("lexicon", "skata\ts k . a t a\n", "sk ata"),
    ],
)
def test_edited_files_are_followed_and_stored(tmp_path, setting, text, skata):
    (tmp_path / "edited.txt").write_text(text, encoding="utf-8")
    inventory = chosen(f"mixed:least=4:{setting}={tmp_path / 'edited.txt'}").inventory
    assert written(inventory.spell(tuple("skata"))) == skata
    assert Inventory.from_state(inventory.state()) == inventory


@pytest.mark.parametrize(
    ("settings", "text", "message"),
    [
        ("inventory={}", "t a\nt o\n", "line 2: 'o' is not among"),
        ("inventory={}", "# t a\n", "no units"),
        ("inventory={}.lost", "", "does not exist"),
        ("lexicon={}", "tata t a . k a\n", "line 1: these are not"),
        ("lexicon={}", "tata t a . . t a\n", "line 1: these are not"),
        ("syllables={}", "tata t a t . a\ntata t . a t a\n", "lines 1 and 2"),
        ("shapes=CX", "", "CV.CVC"),
        ("least=0", "", "least cannot be 0"),
        ("parallel=9", "", "1 to 4"),
    ],
)
def test_bad_settings_and_files_are_refused(tmp_path, settings, text, message):
    (tmp_path / "edited.txt").write_text(text)
    with pytest.raises(SonorantError, match=message):
        chosen(f"mixed:{settings.format(tmp_path / 'edited.txt')}")


def test_arpabet_may_be_typed_in_lower_case(tmp_path):
    (tmp_path / "own.txt").write_text("seven s eh1 v. ah0 n")
    lexicon = Lexicon(Dictionary({"seven": [Pronunciation(("S", "EH1", "V", "AH0", "N"))]}))
    method = choose("units", f"mixed:lexicon={tmp_path / 'own.txt'}", UNITS)
    assert written(method.unit_set({"seven": 1}, lexicon).inventory.units) == "SEH1V AH0N"


def test_a_listed_unit_that_spells_nothing_is_named(tmp_path, caplog):
    (tmp_path / "own.txt").write_text("k a s\ns k")
    start = SimpleNamespace(lexicon=LEXICON, hmms=Hmms.context_free([*"akst"], [*"akst"]))
    groups = SimpleNamespace(tokens=Counter(LEXICON.tokenise("kas skata")))
    for name, warnings in (("mixed", 0), ("syllable", 1)):
        choose("units", f"{name}:inventory={tmp_path / 'own.txt'}", UNITS).prepare(start, groups)
        assert caplog.text.count("such as 's k'") == warnings


def test_syllables_need_vowels():
    unknown = Lexicon(Dictionary({"word": [Pronunciation(("§", "¶"))]}))
    with pytest.raises(UsageError, match="no phone is a vowel"):
        choose("units", "syllable", UNITS).unit_set({"word": 1}, unknown)


@pytest.fixture(scope="module")
def train(toy_folder):
    options = {"dictionary": toy_folder / "toy.dict", "shared": SharedWork(), "jobs": 1}
    return lambda output=None, **more: sonorant.train(
        toy_folder / "corpus", output, **options, **more
    )


def states_of(word, hmms):
    units = np.array([hmms.unit_ids[phone] for phone in word], np.int32)
    sites = hmms.sites(units, word_places(np.array([len(units)])))
    return hmms.tied_states(path_contexts(units, sites))[:, :3]


@pytest.mark.parametrize("units", ["word", "mixed:parallel=2", "context-syllable:least=5"])
def test_models_recognise_and_time_the_phones_of_any_word(train, tmp_path, units):
    train(tmp_path / "m.model", units=units)
    model = sonorant.load_model(tmp_path / "m.model")
    assert model.hmms.inventory.units
    for phone, states in zip("masi", states_of("masi", model.hmms), strict=True):
        origins = [[model.hmms.unit_ids[phone], position] for position in range(3)]
        assert all(
            model.hmms.origins[lane[states]].tolist() == origins for lane in model.hmms.twins
        )

    sentence = toy.say(toy.random_words(12, 2), 8)
    (heard,) = sonorant.transcribe(sentence.samples, rate=toy.RATE, model=model)
    assert heard.text.lower().rstrip(".") == sentence.text

    toy.write_dictionary(tmp_path / "new.dict", {"fosime": tuple("fosime")})
    sentence = toy.say([*toy.random_words(12, 3), "fosime"], 7)
    (aligned,) = sonorant.align(
        sentence.samples,
        sentence.text,
        rate=toy.RATE,
        model=model,
        dictionary=tmp_path / "new.dict",
    )
    found = [(phone.label, phone.end) for word in aligned.words for phone in word.phones]
    assert [label for label, _ in found] == [label for label, _, _ in sentence.phones]
    assert np.abs([a[1] - b[2] for a, b in zip(found, sentence.phones, strict=True)]).mean() < 0.01


def test_words_share_no_states_and_damage_is_noticed(train):
    hmms = train(units="word", discriminative=True).hmms
    states = np.concatenate([states_of(word, hmms) for word in toy.WORDS.values()])
    assert len(np.unique(states)) == states.size
    for key, value in (("segment_roots", hmms.segment_roots[:-1]), ("lanes", 2)):
        with pytest.raises(ValueError, match="do not fit"):
            Hmms.from_state(hmms.state() | {key: value})
    with pytest.raises(ValueError, match="under two phones"):
        Inventory.from_state(hmms.inventory.state() | {"units": [""]})


def test_copies_in_noise_do_not_change_the_units(train, toy_folder):
    units = "word:least=30"
    listed = sonorant.units(toy_folder / "corpus", units=units, dictionary=toy_folder / "toy.dict")
    assert 0 < len(listed.inventory.units) < len(toy.WORDS) - 1
    assert train(units=units, robust="multi-condition").hmms.inventory == listed.inventory


@pytest.mark.parametrize(
    "options",
    [
        {"units": "word", "start": "english"},
        {"units": "triphone:parallel=2", "start": "english"},
        {"units": "phone:parallel=2", "discriminative": True},
    ],
)
def test_impossible_combinations_are_refused_before_the_corpus_is_read(options):
    with pytest.raises(UsageError, match="cannot be"):
        sonorant.train("nowhere", **options)


def test_letters_refuse_settings_of_phones_before_the_corpus_is_read():
    with pytest.raises(UsageError, match="would change nothing"):
        sonorant.train("nowhere", units="letter", language="lt:softness=no")


def test_the_written_files_give_the_same_units_back(run, toy_folder, tmp_path):
    corpus, dictionary = toy_folder / "corpus", toy_folder / "toy.dict"
    command = "units", corpus, "--dictionary", dictionary, "-o", tmp_path
    assert run(*command)[0] == 0
    assert "masi\tm a . s i\n" in (tmp_path / "syllables.txt").read_text("utf-8")
    files = ":".join(f"{path.stem}={path}" for path in tmp_path.iterdir())
    again = sonorant.units(corpus, units=f"mixed:least=999:{files}", dictionary=dictionary)
    assert again == sonorant.units(corpus, dictionary=dictionary) and again.inventory.units
    status, _, message = run(*command)
    assert status == 2 and "may hold your edits" in message
