import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

from sonorant.errors import SonorantError
from sonorant.lm.grammar import read_grammar
from sonorant.lm.language_model import FirstPassModel, load_language_model

LONGEST = 4


def read(tmp_path, rules, header="#JSGF V1.0;"):
    (tmp_path / "main.gram").write_text(f"{header}\ngrammar main;\n{rules}", "utf-8")
    return read_grammar(tmp_path / "main.gram")


def probability(grammar, sentence):
    return math.exp(grammar.log_probabilities([sentence.split()])[0].sum())


def language(grammar):
    sentences = [s for n in range(LONGEST + 1) for s in itertools.product("abc", repeat=n)]
    scores = grammar.log_probabilities(sentences)
    return {s: math.exp(p.sum()) for s, p in zip(sentences, scores, strict=True) if p.sum() > -1e9}


def then(first, second):
    both = Counter()
    for (a, p), (b, q) in itertools.product(first.items(), second.items()):
        if len(a + b) <= LONGEST:
            both[a + b] += p * q
    return both


def either(*options):
    total = sum(weight for weight, _ in options)
    return sum((then({(): weight / total}, option) for weight, option in options), Counter())


def expansion(generator, depth, loops):
    """Random JSGF, and the probabilities of its short sentences by enumeration."""
    kind = generator.choice("wsscco" + "*+" * loops) if depth else "w"
    if kind == "w":
        word = generator.choice([*"abcabc", "<NULL>"])
        return word, {() if word == "<NULL>" else (word,): 1.0}
    (x, first), (y, second) = (expansion(generator, depth - 1, loops) for _ in range(2))
    if kind == "s":
        return f"({x} {y})", then(first, second)
    if kind == "c":
        return f"(/1/ {x} | /2.5/ {y})", either((1, first), (2.5, second))
    if kind == "o":
        return f"[{x}]", either((1, first), (1, {(): 1}))
    star = {(): 1}
    for _ in range(30):
        star = either((1, {(): 1}), (1, then(first, star)))
    return f"({x}){kind}", star if kind == "*" else then(first, star)


@pytest.mark.parametrize("loops", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_agrees_with_enumeration(tmp_path, seed, loops):
    text, expected = expansion(random.Random(seed), 3, loops)
    grammar = read(tmp_path, f"public <s> = <t> | c;\n<t> = {text};")
    expected, found = either((1, expected), (1, {("c",): 1})), language(grammar)
    assert found == pytest.approx(dict(expected), rel=0.05 if loops else 1e-4)
    automaton = grammar.compile()
    for state, (start, end) in enumerate(itertools.pairwise(automaton.offsets)):
        assert (np.diff(automaton.labels[start:end]) > 0).all()
        weights = [*automaton.weights[start:end], automaton.final_weights[state]]
        assert np.exp(weights).sum() == pytest.approx(1, 1e-5)


@pytest.mark.parametrize(
    ("rules", "same"),
    [
        ("<s> = a | b <s>;", "b* a"),
        ("<s> = a [<main.s>] {tag} <NULL>;", "a+"),
        ("<s> = <s> b | a;", "a b*"),
        ("<s> = <s> b <s> | a;", "a (b a)*"),
        ("<s> = c <t> c; <t> = a <u> | a; <u> = b <t>;", "c a (b a)* c"),
        ("<s> = <t> a | c; <t> = <s> b;", "c (b a)*"),
        ("<s> = a | b <VOID> | c <s> <NULL>;", "c* a"),
        ('<s> = /0/ a | /1f/ "b C" {x\\}y} /* a\n */ // a\n;', "b c"),
        ("<s> = a | <s>;", "a"),
    ],
)
def test_equivalent_grammars(tmp_path, rules, same):
    found = language(read(tmp_path, f"public {rules}"))
    assert found.keys() == language(read(tmp_path, f"public <s> = {same};")).keys()


def test_numbers_are_spoken_in_the_locale(tmp_path):
    grammar = read(tmp_path, "public <s> = Room 21 | 2nd floor;")
    assert probability(grammar, "room twenty one") == pytest.approx(0.5)
    assert probability(grammar, "second floor") > 0
    assert read(tmp_path, "public <s> = 2 één;", "#JSGF V1.0 UTF-8 nl;").vocabulary[0] == "twee"


def test_imports(tmp_path):
    (tmp_path / "parts.gram").write_text("grammar org.parts; public <x> = a <y>; <y> = b;")
    for rules in ("import <org.parts.*>; public <s> = <x>;", "public <s> = <parts.x>;"):
        assert probability(read(tmp_path, f"{rules} <y> = c;"), "a b") == 1
    with pytest.raises(SonorantError, match=r"line 3: <parts\.y> is not public"):
        read(tmp_path, "import <parts.y>; public <s> = a;")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <s> = a\n<t> = b;", "line 4: expected ';'"),
        ("public <s> = (a\n| b;", "line 4: expected '\\)'"),
        ("public <s> = a | ;", "line 3: expected a word"),
        ("public <s> = a;\n/* b", "line 4: a comment"),
        ("public <s> = /2/ a | b;", "line 3: either all"),
        ("public <s> = /nan/ a;", "line 3: /nan/ is not a weight"),
        ("public <s> = a;\n<t> = <u>;", "line 4: <u> is not defined"),
        ("public <s> = a;\n<s> = b;", "line 4: <s> is defined already"),
        ("import <other.x>; public <s> = a;", "line 3: the grammar 'other' was not found"),
        ("<s> = a;", "no public rule"),
        ("public <s> = <VOID>;", "allows no words"),
        ("public <s> = a | <t>;\n<t> = b <t>;", "line 4: <t> recurses without end"),
        ("public <s> = a <s> b | c;", "both sides"),
        ("public <s> = <t> a | c; <t> = b <t> | <s> b;", "both sides"),
        (f"public <s> = {'(' * 5000}a{')' * 5000};", "nested"),
        ("public " + "".join(f"<{n}> = a <{n + 1}>;" for n in range(999)) + "<999> = a;", "nested"),
        (
            "public " + "".join(f"<{n}> = <{n + 1}> <{n + 1}>;" for n in range(40)) + "<40> = a;",
            "limit",
        ),
        (f"public <s> = (a|b)* a {'(a|b) ' * 30};", "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(tmp_path, rules, message):
    with pytest.raises(SonorantError, match=message):
        read(tmp_path, rules)


def test_pocketsphinx_grammars(data):
    grammars = {p.stem: load_language_model(p) for p in data.glob("formats/pocketsphinx/*.gram")}
    assert all(isinstance(grammar, FirstPassModel) for grammar in grammars.values())
    assert probability(grammars["test"], "could you go go thanks") > 0
    assert (
        probability(grammars["cards"], "ace of clubs") > 0 == probability(grammars["cards"], "of")
    )
