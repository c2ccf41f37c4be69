import numpy as np
import pytest

from sonorant.errors import SonorantError
from sonorant.lexicon.dictionary import Dictionary, Pronunciation, read_dictionary


def read(tmp_path, text):
    (tmp_path / "words.dict").write_bytes(text.encode())
    return read_dictionary(tmp_path / "words.dict")


def plain(dictionary):
    return {w: [(" ".join(v.phones), v.probability) for v in vs] for w, vs in dictionary.items()}


@pytest.mark.parametrize(
    "text",
    [
        "a AH\na EY\nit's IH T S\n",
        ";;; CMUdict\nIT’S  IH T S # a comment\nA  AH\nA(2)  EY\nA(3) AH",
        "\ufeffa\tAH\r\n\r\na\tEY\r\nit's\tIH T S\r\n",
        "A [a] AH sp\nA [] EY sp\nIT'S [it's] 1.0 IH T S sil\n",
        "a\t1\t0.2\t1.0\t1.1\tAH\na\t1.0\tEY\nit's\t0.99\t0.1\t2\t0.9\tIH T S\n",
        '"a"\t"AH"\n"a"\t"EY"\n"it\'s"\t"IH T S"\n',
        "a AH\n\ufeffa EY\nit's IH T S\n",
        "a\t/AH/\na\t/EY/\nit's\t/IH T S/\n",
        "a 1 AH\na 1 EY\nit's 1 IH T S\n",
        'word,pronunciation\na,AH\na,EY\nit\'s,"IH T S"\n',
        "My words\n\nWord\tPhones\na\tAH\na\tEY\nit's\tIH T S\n",
    ],
)
def test_dialects_give_the_same_dictionary(tmp_path, text):
    dictionary = read(tmp_path, text)
    assert plain(dictionary) == {"a": [("AH", 1), ("EY", 1)], "it's": [("IH T S", 1)]}
    assert dictionary.phones == ("AH", "EY", "IH", "S", "T")


def test_htks_escapes_and_whole_word_units(tmp_path):
    assert list(read(tmp_path, "\\'EM AH M\ncaf\\303\\251 K AH")) == ["'em", "café"]
    assert len(read(tmp_path, "".join(f"B{c}T w_b{c}t\n" for c in "aeiouyæøåé"))) == 10


def test_probabilities_are_relative_to_the_likeliest(tmp_path):
    assert plain(read(tmp_path, "a 0.2 EY\na 0.8 AH")) == {"a": [("AH", 1), ("EY", 0.25)]}


def test_phones_that_look_like_numbers(tmp_path):
    expected = {"eux": [("2", 1)], "œuf": [("9 f", 1)], "y": [("1 j", 1)]}
    assert plain(read(tmp_path, "eux 2\nœuf 9 f\ny 1 j")) == expected
    assert plain(read(tmp_path, "eux 0.5 2\nœuf 1.0 9 f\ny 1 1 j")) == expected


def test_markers_are_not_phones(tmp_path):
    dictionary = read(tmp_path, "<unk> spn\n!SIL SIL\n++UH++ +NOISE+\nhm spn\na a\n")
    assert dictionary.phones == ("a",)
    assert dictionary["hm"] == ()


def test_wikipron_phrases_and_decomposed_accents(tmp_path):
    text = "".join(f"w{i}\te\u0303\n" for i in range(9)) + "Den Haag\th\nCafe\u0301\tẽ\n"
    dictionary = read(tmp_path, text)
    assert dictionary.phones == ("h", "\u1ebd")
    assert "café" in dictionary and "den" not in dictionary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (";;; title\n\na AH\nbe\n", "line 4: 'be' has no phones"),
        ("a 0.5 AH\nbe 0.5\n", "line 2: 'be' has no phones"),
        ("a AH\nbe 7.5 B IY\n", "line 2: 'be' has no probability"),
        ("a 0.5 0.5 AH\n", "line 1: 'a' has a number among"),
        ("a\tAH\nbe\tB IY\tchecked\n", "line 2: a column follows"),
        ("a 0.5 AH\nbe NaN B IY\n", "line 2: 'be' has no probability"),
        ("a\t0.5\tAH\nbe\tn/a\tB IY\n", "line 2: 'be' has no probability"),
        ("Field dictionary\n" + "".join(f"b{c}t B {c} T\n" for c in "aeiouyAEIO"), "line 1.*title"),
        ("".join(f"B {c} T\tb{c}t\n" for c in "aeiouyAEIO"), "after their phones"),
        ("".join(f"b{c}t\tˈb{c}ːt\n" for c in "aeiouyæøåé"), "line 1: 'bat' has no spaces"),
        ("\n;;; nothing\n", "no entries"),
    ],
)
def test_errors_name_the_line(tmp_path, text, message):
    with pytest.raises(SonorantError, match=message):
        read(tmp_path, text)


def test_updating_replaces_and_adds(tmp_path):
    old = read(tmp_path, "a AH\na EY\nc S IY\n")
    new = old.updated({"A": [Pronunciation(("AA",))], "b": [Pronunciation(("B", "IY"))]})
    assert plain(new) == {"a": [("AA", 1)], "b": [("B IY", 1)], "c": [("S IY", 1)]}
    assert new.phones == ("AA", "B", "IY", "S")
    assert len(old["a"]) == 2 and old.updated({}) == old == Dictionary().updated(old)


def test_stored_dictionaries_come_back_and_damaged_ones_are_refused(tmp_path):
    dictionary = read(tmp_path, "a 0.3 AH\na 0.9 EY\nhm spn\né S IY\n")
    state = dictionary.state()
    assert Dictionary.from_state(state) == dictionary
    for name in ("words", "phones", "variants", "lengths", "probabilities", "phone_ids"):
        with pytest.raises(ValueError):
            Dictionary.from_state(state | {name: state[name][:-1]})
    with pytest.raises(ValueError):
        Dictionary.from_state(state | {"probabilities": np.zeros(3)})
