import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import toy

import sonorant
from sonorant.errors import SonorantError, UsageError
from sonorant.formats.registry import render


def train(folder, output=None, **options):
    options = {"dictionary": folder / "toy.dict", "start": "flat"} | options
    return sonorant.train(folder / "corpus", output, **options)


def phone_errors(model, speaker=7):
    """In seconds, on a speaker who was not trained on."""
    sentence = toy.say(toy.random_words(25, 1), speaker)
    (result,) = sonorant.align(sentence.samples, sentence.text, rate=toy.RATE, model=model)
    found = [(phone.start, phone.end) for word in result.words for phone in word.phones]
    return np.array(found) - [times for _, *times in sentence.phones]


def test_a_flat_start_finds_the_true_boundaries(toy_model):
    assert np.abs(phone_errors(toy_model)).mean() < 0.005


@pytest.mark.parametrize(
    "options", [{"units": "phone"}, {"units": "letter", "dictionary": None}, {"start": "english"}]
)
def test_other_units_and_starts_find_the_words(toy_folder, options):
    sentence, model = toy.say(toy.random_words(20, 2), 8), train(toy_folder, **options)
    (result,) = sonorant.align(sentence.samples, sentence.text, rate=toy.RATE, model=model)
    errors = [w.end - end for w, (_, _, end) in zip(result.words, sentence.words, strict=True)]
    assert np.abs(errors).mean() < 0.015


@pytest.fixture
def as_if_large(monkeypatch):
    """The toy corpus is too small for trees, or for more than one shard."""
    monkeypatch.setattr("sonorant.training.recipe._GAUSSIANS_A_STATE", 2)
    monkeypatch.setattr("sonorant.training.shards._SHARD_FRAMES", (1000, 2000))


def test_given_classes_are_the_trees_questions(toy_folder, tmp_path, as_if_large):
    (tmp_path / "classes.txt").write_text("odd a s u\n")
    hmms = train(toy_folder, classes=tmp_path / "classes.txt").hmms
    asked = {tuple(np.flatnonzero(row)) for row in hmms.tree.questions[4:] if row.sum() > 1}
    assert asked == {tuple(hmms.unit_ids[phone] for phone in "asu")}
    assert hmms.uses_context.any()


def test_the_model_does_not_depend_on_the_number_of_workers(toy_folder, tmp_path, as_if_large):
    train(toy_folder, tmp_path / "one", jobs=1)
    model = train(toy_folder, tmp_path / "five", jobs=5)
    assert (tmp_path / "one").read_bytes() == (tmp_path / "five").read_bytes()
    assert np.abs(phone_errors(model)).mean() < 0.005


def test_an_interrupted_run_resumes_to_the_same_model(toy_folder, toy_model, tmp_path):
    def interrupt(stage, done, total):
        if "adaptation" in stage and done > 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(toy_folder, tmp_path / "m", progress=interrupt)
    shutil.copy(tmp_path / "m.checkpoint", tmp_path / "other.checkpoint")
    stages = set()
    train(toy_folder, tmp_path / "m", progress=lambda stage, *_: stages.add(stage))
    assert "Training phones" not in stages
    assert (tmp_path / "m").read_bytes() == (toy_folder / "toy.model").read_bytes()

    train(toy_folder, tmp_path / "other", units="phone", progress=lambda s, *_: stages.add(s))
    assert "Training phones" in stages, "a checkpoint of other options must not be used"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "other"]


def test_variants_and_pauses_are_learned(tmp_path):
    # "amis" always loses its s, "mof" is always said with u, and a pause follows every "a".
    said = {"amis": "ami", "mof": "muf"}
    for n in range(60):
        words = toy.random_words(6, n)
        sentence = toy.say([said.get(word, word) for word in words], n % 5, n)
        samples = sentence.samples
        for _, _, end in reversed([word for word in sentence.words if word[0] == "a"]):
            samples = np.insert(samples, round(end * toy.RATE), samples[:3500])
        path = tmp_path / f"corpus/{n % 5}/{n}"
        toy.save(sentence._replace(samples=samples), path, " ".join(words))
    dictionary = toy.write_dictionary(tmp_path / "toy.dict")
    dictionary.write_text(dictionary.read_text("utf-8") + "mof\tm u f\n", "utf-8")
    (tmp_path / "rules.txt").write_text("s -> 0 / _ #\nf -> 0 / _ #\n")
    model = train(tmp_path, rules=tmp_path / "rules.txt")

    entries = model.lexicon.pronounce(["amis", "mof"])
    variants = {w: {"".join(p): x for p, x in entry.pronunciations} for w, entry in entries.items()}
    assert variants["amis"]["ami"] == 1 > 0.3 > variants["amis"]["amis"]
    assert variants["mof"]["muf"] == 1 > 0.3 > variants["mof"]["mof"]
    assert set(variants["mof"]) == {"mof", "muf"}, "the data does not support the rule for f"
    assert model.pauses.log_odds("a", "sofu") > model.pauses.log_odds("masi", "sofu") + 1


def test_corrected_textgrids_teach_their_conventions(toy_folder, toy_model, tmp_path):
    """This user starts every s 20 ms early."""

    def corrected(word):
        starts = {p.start: p.start - 0.02 for p in word.phones[1:] if p.label == "s"}
        moved = [(starts.get(p.start, p.start), starts.get(p.end, p.end)) for p in word.phones]
        phones = (replace(p, start=a, end=b) for p, (a, b) in zip(word.phones, moved, strict=True))
        return replace(word, phones=tuple(phones))

    for result in sonorant.align(toy_folder / "corpus", model=toy_model):
        (utterance,) = result.utterances
        edited = replace(utterance, words=tuple(map(corrected, utterance.words)))
        path = tmp_path / result.audio.parent.name / f"{result.audio.stem}.TextGrid"
        path.parent.mkdir(exist_ok=True)
        text = render(replace(result, utterances=(edited,)), "textgrid", name="")
        path.write_text(text, "utf-8")

    sentence = toy.say(["masi", "fesa", "mof"], 7)
    before, after = (
        sonorant.align(sentence.samples, sentence.text, rate=toy.RATE, model=model)[0].words
        for model in (toy_model, train(toy_folder, corrected=tmp_path))
    )
    assert after[0].phones[2].start - before[0].phones[2].start == pytest.approx(-0.02, abs=0.004)
    assert after[2].phones[1].start == pytest.approx(before[2].phones[1].start, abs=0.002)


def test_bad_files_are_named_and_the_rest_trains(toy_folder, tmp_path, run):
    corpus = shutil.copytree(toy_folder / "corpus", tmp_path / "corpus") / "speaker0"
    (corpus / "00.wav").write_bytes(b"")
    (corpus / "01.lab").unlink()
    (corpus / "02.lab").write_text("masi " * 200)
    (corpus / "03.lab").write_text((corpus / "03.lab").read_text() + " [cough] 日")
    (corpus / "04.lab").write_text("sofu ifo sofu ifo sofu ifo")
    options = ["--dictionary", toy_folder / "toy.dict", "--start", "flat", "-o", tmp_path / "m"]
    status, _, messages = run("train", corpus.parent, *options)
    failed = [line for line in messages.splitlines() if line.startswith("failed")]
    assert status == 1
    assert [sum(f"0{n}.wav" in line for line in failed) for n in range(5)] == [1, 1, 1, 0, 1]
    assert "more text than the audio can hold" in messages
    assert "spoken noise: 日" in messages
    assert json.loads(run("info", tmp_path / "m", "--json")[1])["utterances"] == 80


def test_wrong_requests_are_refused_before_any_work(toy_folder):
    with pytest.raises(UsageError, match="triphone, phone, letter"):
        train(toy_folder, units="words")
    with pytest.raises(UsageError, match="not a Sonorant model"):
        train(toy_folder, toy_folder / "toy.dict")
    with pytest.raises(SonorantError, match="cannot be written"):
        train(toy_folder, toy_folder / "toy.dict" / "m", progress=pytest.fail)


def test_one_word_is_too_little_for_a_flat_start_but_not_for_the_default(tmp_path):
    toy.save(toy.say(["masi"]), tmp_path / "corpus/only")
    toy.write_dictionary(tmp_path / "toy.dict")
    with pytest.raises(SonorantError, match="too little"):
        train(tmp_path)
    (result,) = sonorant.align(tmp_path / "corpus", model=train(tmp_path, start="auto"))
    assert [phone.label for phone in result.words[0].phones] == list("masi")


def test_silence_and_unpronounceable_text_are_refused(toy_folder, tmp_path):
    toy.write_dictionary(tmp_path / "toy.dict")
    sentence = toy.say(toy.random_words(40, 0))
    toy.save(sentence._replace(samples=0 * sentence.samples), tmp_path / "corpus/a")
    failures = []
    with pytest.raises(SonorantError, match="no recording is left"):
        train(tmp_path, on_failure=failures.append)
    assert "no speech" in str(failures[0])
    toy.save(sentence, tmp_path / "corpus/a", "мама мыла раму")
    with pytest.raises(SonorantError, match="can be pronounced"):
        train(tmp_path)


def test_right_transcripts_are_kept_when_letters_borrow_phones(data, tmp_path):
    for file in sorted((data / "read-english/more/5694").iterdir())[:20]:
        (tmp_path / file.name).symlink_to(file)
    failures = []
    assert sonorant.train(tmp_path, on_failure=failures.append).about["utterances"] == 10
    assert not failures
