import json
import pickle
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pytest
import toy
from htk_files import CONFIG, MMF, mlf
from scipy.special import logsumexp

import sonorant
from sonorant.acoustic.gmm import Gmm
from sonorant.corpus.layouts import find_audio, read_corpus
from sonorant.errors import SonorantError, UsageError
from sonorant.features.hcopy import HCopy
from sonorant.formats.mmf import read_definitions, read_model_list
from sonorant.lexicon.dictionary import Dictionary, Pronunciation
from sonorant.lexicon.lexicon import Lexicon
from sonorant.model.speech import Speech
from sonorant.search.trellis import viterbi
from sonorant.server.engine import Engine
from sonorant.server.limits import Limits

ENGLISH = "a cat read the book i owe"
WORDS = toy.random_words(6, 7)
SENTENCE = toy.say(WORDS, speaker=2, seed=99)


@pytest.fixture(scope="module")
def htk(tmp_path_factory, toy_folder):
    """The toy corpus as HTK's users keep one, and a further sentence."""
    folder = tmp_path_factory.mktemp("htk")
    (folder / "config").write_text(CONFIG + "SAVECOMPRESSED = T\nSAVEWITHCRC = T\n")
    toy.save(SENTENCE, folder / "new")
    sources = [toy_folder / "corpus", folder / "new.wav"]
    files, _ = (sonorant.htk_features(s, output=folder, config=folder / "config") for s in sources)
    (folder / "train.scp").write_text("\n".join(map(str, files)))
    texts = {
        f"*/{path.parent.name}/{path.name}": path.read_text().split()
        for path in sources[0].rglob("*.lab")
    }
    (folder / "words.mlf").write_text(mlf(texts))
    # These phones differ only in case, or are no letters.
    names = {"a": "A", "e": "a", "ʃ": "@", "s": "s:"}
    phones = {k: [names.get(p, p) for w in v for p in toy.WORDS[w]] for k, v in texts.items()}
    (folder / "phones.mlf").write_text(mlf({k: ["sil", *v, "sil"] for k, v in phones.items()}))
    return folder


@pytest.fixture(scope="module")
def on_features(htk, toy_folder):
    options = {"dictionary": toy_folder / "toy.dict", "features": f"htk:config={htk / 'config'}"}
    sonorant.train([htk / "train.scp", htk / "words.mlf"], htk / "a.model", **options)
    return sonorant.load_model(htk / "a.model")


def check_hearing(source, model):
    (aligned,) = sonorant.align(source, SENTENCE.text, model=model)
    errors = [abs(w.start - true[1]) for w, true in zip(aligned.words, SENTENCE.words, strict=True)]
    assert np.median(errors) < 0.03 and max(errors) < 0.08
    assert sonorant.transcribe(source, model=model)[0].text == SENTENCE.text


@pytest.mark.parametrize("name", ["new.mfc", "new.wav"])
def test_a_model_of_feature_files_works_on_them_and_on_audio(htk, on_features, name):
    check_hearing(htk / name, on_features)


def test_training_on_them_goes_on_after_an_interruption(htk, toy_folder, on_features, tmp_path):
    def interrupt(stage, done, total):
        if "transform" in stage:
            raise KeyboardInterrupt

    corpus, features = [htk / "train.scp", htk / "words.mlf"], f"htk:config={htk / 'config'}"
    options = {"dictionary": toy_folder / "toy.dict", "features": features}
    with pytest.raises(KeyboardInterrupt):
        sonorant.train(corpus, tmp_path / "m", progress=interrupt, **options)
    assert (tmp_path / "m.checkpoint").exists()
    sonorant.train(corpus, tmp_path / "m", **options)
    assert (tmp_path / "m").read_bytes() == (htk / "a.model").read_bytes()


def test_phone_labels_train_a_model_of_phones(htk, run, tmp_path):
    corpus, model = [htk / "train.scp", htk / "phones.mlf"], tmp_path / "m"
    assert run("train", *corpus, "-o", model)[0] == 0
    facts = json.loads(run("info", model, "--json")[1])
    assert facts["phones"] == sorted(["A", "a", "@", "s:", *"ioumf"]) and not facts["hears_audio"]
    assert run("check", *corpus, "--model", model)[0] == 0
    said = find_said(htk / "phones.mlf", "speaker0/03")
    (aligned,) = sonorant.align(htk / "speaker0/03.mfc", htk / "phones.mlf", model=model)
    assert [phone.label for word in aligned.words for phone in word.phones] == said
    heard = run("transcribe", htk / "speaker0/03.mfc", "--model", model)[1].split()
    assert SequenceMatcher(None, heard, said).ratio() > 0.9
    assert heard.count("A") == said.count("A") > 0  # and not heard as `a`
    status, _, message = run("transcribe", htk / "new.wav", "--model", model)
    assert status == 2 and "--features htk:config=" in message


def find_said(path, name):
    return path.read_text().split(f'{name}.lab"\nsil\n')[1].split("\nsil")[0].split()


def test_other_features_are_refused_and_slopes_are_added(htk, on_features, toy_model, tmp_path):
    with pytest.raises(UsageError, match="works on sound"):
        sonorant.transcribe(htk / "new.mfc", model=toy_model)
    (bands,) = sonorant.htk_features(htk / "new.wav", output=tmp_path, kind="FBANK")
    with pytest.raises(UsageError, match="20 values of FBANK"):
        sonorant.transcribe(bands, model=on_features)
    options = {"output": tmp_path, "config": htk / "config", "kind": "MFCC_0_E"}
    check_hearing(*sonorant.htk_features(htk / "new.wav", **options), on_features)


def test_a_long_feature_file_is_cut_up(htk, on_features, tmp_path):
    vectors, kind, _ = sonorant.read_htk_features(htk / "new.mfc")
    sonorant.write_htk_features(tmp_path / "long.mfc", np.tile(vectors, (18, 1)), kind)
    (found,) = sonorant.align(tmp_path / "long.mfc", " ".join(18 * WORDS), model=on_features)
    assert found.duration > 45 and not found.doubts
    starts = np.array([word.start for word in found.words]).reshape(18, -1)
    np.testing.assert_allclose(np.diff(starts, axis=0), len(vectors) / 100, atol=0.031)


def test_a_feature_file_can_go_to_another_process(htk, monkeypatch):
    monkeypatch.chdir(htk)
    audio = find_audio(["new.mfc"]).recordings[0].audio
    sent, expected = pickle.dumps(audio), audio.vectors()
    monkeypatch.chdir(htk.parent)
    assert np.array_equal(pickle.loads(sent).vectors(), expected)


@pytest.fixture(scope="module")
def in_context():
    """The bundled model's trees, which also ask where in its word a phone is, on less."""
    english = sonorant.load_model("english")
    words, scorer = english.lexicon.dictionary, english.unadapted_scorer
    lexicon = Lexicon(Dictionary({word: words[word] for word in ENGLISH.split()}))
    firsts, count = scorer.offsets[:-1], scorer.state_count
    parts = np.ones(count, "f4"), scorer.means[firsts], scorer.variances[firsts]
    scorer = Gmm(np.arange(count + 1, dtype="i4"), *parts)
    return replace(english, lexicon=lexicon, scorer=scorer, first_pass_scorer=None)


def round_trip(model, htk, folder):
    files = sonorant.htk_export(model, folder)
    sonorant.htk_import(folder, folder / "m", dictionary=files["dict"])
    (path,) = sonorant.htk_features(htk / "new.wav", output=folder, model=model)
    return replace(sonorant.load_model(folder / "m"), pauses=model.pauses), path


@pytest.mark.parametrize(("name", "said"), [("toy_model", SENTENCE.text), ("in_context", ENGLISH)])
def test_a_round_trip_keeps_the_likelihoods(htk, request, tmp_path, name, said):
    original = request.getfixturevalue(name)
    back, path = round_trip(original, htk, tmp_path)
    vectors, totals = sonorant.read_htk_features(path).vectors, []
    for model in (original, back):
        graph = model.text_graph(model.lexicon.tokenise(f"{said} [noise]")).compile(model.hmms)
        totals.append(viterbi(graph, model.unadapted_scorer, vectors, beam=1e4))
    np.testing.assert_allclose(*(path.frame_scores for path in totals), atol=1e-3)
    assert totals[0].score == pytest.approx(totals[1].score, abs=0.05)


def test_an_exported_model_works_on_the_features_written_for_it(htk, toy_model, tmp_path):
    back, path = round_trip(toy_model, htk, tmp_path)
    (heard,) = Speech(toy_model, [sonorant.Audio(htk / "new.wav").read()]).features
    np.testing.assert_allclose(sonorant.read_htk_features(path).vectors, heard, atol=1e-4)
    check_hearing(path, replace(back, stored_language_model=toy_model.stored_language_model))


def test_the_list_has_every_triphone_that_the_dictionary_can_make(in_context, tmp_path):
    files = sonorant.htk_export(in_context, tmp_path)
    listed = read_model_list(files["tiedlist"], read_definitions([files["hmmdefs"]]).hmms)
    entries = [line.split()[2:] for line in files["dict"].read_text("utf-8").splitlines()]
    rng = np.random.default_rng(0)
    row = ["sil", *(p for n in rng.integers(len(entries), size=3000) for p in entries[n]), "sil"]
    triples = zip(row, row[1:], row[2:], strict=False)
    assert {f"{a}-{b}+{c}" if b != "sil" else b for a, b, c in triples} <= listed.keys()


def test_an_imported_model_scores_as_htk_defines(tmp_path):
    (tmp_path / "hmmdefs").write_text(MMF)
    model, frames = sonorant.htk_import(tmp_path), np.array([[0.5, 1], [-2, 3]], "f4")
    (state,) = model.hmms.tied_states(np.array([[0, 2, 0, 0]], "i4"))[:, :1]
    gaps = (frames[:, None] - [[0, 0], [1, 2]]) ** 2 / [0.5, 2]
    expected = logsumexp(np.log([0.25, 0.75]) - np.log(2 * np.pi) - gaps.sum(axis=2) / 2, axis=1)
    np.testing.assert_allclose(model.scorer.score(frames, state)[0], expected, atol=1e-3)


def test_a_script_says_where_features_go_and_a_users_file_stays(htk, run, tmp_path):
    samples = np.tile(sonorant.Audio(htk / "new.wav").read(), 12)  # more than one block
    toy.save(SENTENCE._replace(samples=samples), tmp_path / "long")
    (tmp_path / "mine.x").write_text("mine")
    lines = f"long.wav {tmp_path}/deep/a.x\n{htk}/new.wav {tmp_path}/mine.x\n"
    (tmp_path / "s.scp").write_text(lines)
    status, printed, _ = run("htk", "features", tmp_path / "s.scp")
    assert status == 0 and printed.split() == [f"{tmp_path}/deep/a.x", f"{tmp_path}/mine.new.x"]
    assert (tmp_path / "mine.x").read_text() == "mine"
    expected = HCopy("MFCC_0_D_A").vectors(sonorant.Audio(tmp_path / "long.wav").read())
    vectors = sonorant.read_htk_features(tmp_path / "deep/a.x").vectors
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


def test_a_real_model_aligns_real_speech(data, run, tmp_path):
    folder, model = data / "formats/prosodylab", tmp_path / "m"
    assert run("htk", "import", folder, "-o", model)[0] == 0
    assert not sonorant.align(
        data / "timit/corpus/faem0", model=model, output=tmp_path / "o"
    ).failures
    scores = sonorant.score_boundaries(data / "timit/reference/faem0", tmp_path / "o")
    assert scores.phones.mean_ms < 16
    first = read_corpus([data / "timit/corpus/faem0"]).recordings[0]
    samples, text = first.audio.read(), first.transcript
    loud, faint = (sonorant.align(g * samples, text, rate=16000, model=model)[0] for g in (5, 0.1))
    assert [w.start for w in loud.words] == pytest.approx([w.start for w in faint.words], abs=0.03)
    original, again = read_definitions([folder / "hmmdefs"]), sonorant.htk_export(model, tmp_path)
    again = read_definitions([again["hmmdefs"]])
    assert again.kind == original.kind
    for ours, theirs in zip(again.hmms["ZH"].states, original.hmms["ZH"].states, strict=True):
        assert np.array_equal(again.states[ours].means, original.states[theirs].means)
    np.testing.assert_allclose(*(m.hmms["ZH"].transitions for m in (again, original)), atol=1e-6)


def test_targets_start_where_their_sources_do(htk, tmp_path):
    toy.save(SENTENCE, tmp_path / "wav/a")
    (tmp_path / "kept.mfc").write_bytes((htk / "new.mfc").read_bytes())
    (tmp_path / "s.scp").write_text("wav\\a.wav mfc\\a.mfc\r\nwav\\gone.wav kept.mfc\r\n")
    files = sonorant.htk_features(tmp_path / "s.scp")
    assert files == [tmp_path / "mfc/a.mfc"] and len(files.failures) == 1


def test_work_that_needs_sound_refuses_features_before_any_training(htk, run, tmp_path):
    corpus = [htk / "train.scp", htk / "words.mlf"]
    commands = ["measure"], ["compare"], ["align", "--enhance"], ["adapt", "english"]
    for command in commands:
        status, _, message = run(*command, *corpus, "-o", tmp_path / "o")
        assert status and message.count("holds HTK features, not sound") == 1
        assert not [*tmp_path.rglob("*.model")]
    with pytest.raises(SonorantError, match="not sound"):
        sonorant.htk_features(corpus[0], output=tmp_path)


@pytest.mark.parametrize(("config", "hears"), [(CONFIG, True), ("TARGETKIND = MFCC_0\n", False)])
def test_a_folder_brings_its_configuration_if_that_is_hcopys(tmp_path, config, hears):
    (tmp_path / "hmmdefs").write_text(MMF.replace("<USER>", "<MFCC_0>"))
    (tmp_path / "config").write_text(config + "NUMCEPS = 1")
    assert sonorant.htk_import(tmp_path).front_end.audio == hears


def test_a_server_does_not_start_with_a_model_that_cannot_hear(tmp_path):
    (tmp_path / "hmmdefs").write_text(MMF)
    with pytest.raises(UsageError, match="from audio"):
        Engine(None, sonorant.htk_import(tmp_path), None, Limits())


def test_an_export_never_mixes_with_a_users_model(toy_model, tmp_path):
    for _ in range(2):
        files = sonorant.htk_export(toy_model, tmp_path)
    files["dict"].write_text("mine")
    files["hmmdefs"].unlink()
    with pytest.raises(UsageError, match="your own work"):
        sonorant.htk_export(toy_model, tmp_path)
    assert files["dict"].read_text() == "mine" and not files["hmmdefs"].exists()


def test_htk_can_read_every_word_of_an_exported_dictionary(toy_model, tmp_path):
    variants = [Pronunciation(("a",)), Pronunciation(("i",), 1e-6)]
    lexicon = Lexicon(Dictionary(dict.fromkeys(["'em", "10", "a\\b"], variants)))
    path = sonorant.htk_export(replace(toy_model, lexicon=lexicon), tmp_path)["dict"]
    rows = [line.split() for line in path.read_text("utf-8").splitlines()[2:]]
    assert {row[0] for row in rows} == {"\\'em", '"10"', "a\\\\b"}
    assert all(0 < float(row[1]) <= 1 for row in rows)
