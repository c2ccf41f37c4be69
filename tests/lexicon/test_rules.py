import pytest

from sonorant.errors import SonorantError
from sonorant.lexicon.dictionary import Pronunciation
from sonorant.lexicon.rules import MAX_NEW_VARIANTS, read_rules, with_variants


def variants(tmp_path, rules, phones):
    (tmp_path / "rules.txt").write_text(rules, encoding="utf-8")
    given = Pronunciation(tuple(phones.split()))
    first, *made = with_variants([given], read_rules(tmp_path / "rules.txt"))
    assert first == given and all(variant.probability < 1 for variant in made)
    return [" ".join(variant.phones) for variant in made]


@pytest.mark.parametrize(
    ("rules", "phones", "expected"),
    [
        ("T -> 0 / N _ #", "T EH1 N T", ["T EH1 N"]),
        ("T -> 0 / N _ #", "T EH1 N T S", []),
        ("T→∅/N_# ; tight", "EH1 N T", ["EH1 N"]),
        ("0 -> T / N _ S", "S EH1 N S", ["S EH1 N T S"]),
        ("0 -> ʔ / # _ [vowel]", "ˈa b", ["ʔ ˈa b"]),
        ("0 -> ə / k _", "a k", ["a k ə"]),
        ("N -> M / _ [bilabial stop]", "IH1 N P UH2 T", ["IH1 M P UH2 T"]),
        ("{T D} -> DX / [vowel] _ ER", "B EH1 T ER0", ["B EH1 DX ER0"]),
        ("AH0 -> 0", "AH0 B AH1 V", ["B AH1 V"]),
        ("AH -> 0", "AH0", []),
        ("t_h -> t / s _ a_1", "s t_h a_1", ["s t a_1"]),
        ("# a comment\nD -> 0 / _ #\nN -> M / _ #", "AE1 N D", ["AE1 N", "AE1 M"]),
    ],
)
def test_rules_apply(tmp_path, rules, phones, expected):
    assert variants(tmp_path, rules, phones) == expected


def test_variants_are_capped(tmp_path):
    assert len(variants(tmp_path, "a -> b\n" * 30, "a " * 30)) == MAX_NEW_VARIANTS


@pytest.mark.parametrize(
    "rule",
    [
        "T 0",
        "T ->",
        "T -> T",
        "T -> 0 / N",
        "T -> 0 / _ N _",
        "0 -> T",
        "T -> [stop]",
        "T -> 0 / [nasl] _",
        "T -> 0 / [nasal _",
        "T -> 0 / {N M _",
        "T -> 0 / _ # a comment",
    ],
)
def test_errors_name_the_line(tmp_path, rule):
    with pytest.raises(SonorantError, match="line 3"):
        variants(tmp_path, f"D -> 0\n\n{rule}", "T")
