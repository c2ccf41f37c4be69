import pytest
import typer

from sonorant.cli.tally import finish
from sonorant.corpus.layouts import Corpus, read_corpus
from sonorant.errors import SonorantError, UsageError
from sonorant.tasks.batch import Outputs, Results
from sonorant.transcript import Transcript, Utterance, Word


def run(folder, end, formats="TextGrid, txt"):
    """Align in place, in a way that differs with `end`. Gives the transcript that was used."""
    corpus = read_corpus([folder])
    assert not corpus.problems
    (recording,) = corpus.recordings
    texts = recording.transcript.text.split()
    words = tuple(Word(text, at, at + end) for at, text in enumerate(texts))
    result = Transcript((Utterance(" ".join(texts), words=words),), 9.0)
    Outputs(folder, formats, corpus).write(recording, result)
    return recording.transcript_path.name


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.b.wav").touch()
    (tmp_path / "a.b.lab").write_text("a big cat")
    return tmp_path


def test_a_second_run_replaces_our_own_outputs(folder):
    assert run(folder, 0.5) == run(folder, 0.75) == "a.b.lab"
    assert contents(folder).keys() == {"a.b.wav", "a.b.lab", "a.b.TextGrid", "a.b.txt"}
    assert "0.75" in contents(folder)["a.b.TextGrid"]


def test_a_hand_made_file_is_written_beside(folder, caplog):
    (folder / "a.b.TextGrid").write_text("mine")
    run(folder, 0.5, "textgrid"), run(folder, 0.75, "textgrid")
    assert len(contents(folder)) == 4
    assert contents(folder)["a.b.TextGrid"] == "mine"
    assert "0.75" in contents(folder)["a.b.aligned.TextGrid"]
    assert "a.b.aligned.TextGrid" in caplog.text


def test_an_edited_output_is_kept_and_realigned(folder):
    run(folder, 0.5, "textgrid")
    edited = contents(folder)["a.b.TextGrid"].replace("cat", "dog")
    (folder / "a.b.TextGrid").write_text(edited)
    assert run(folder, 0.75, "textgrid") == "a.b.TextGrid"
    assert contents(folder)["a.b.TextGrid"] == edited
    assert "dog" in contents(folder)["a.b.aligned.TextGrid"]


def test_our_own_output_is_kept_when_it_is_the_input(folder):
    run(folder, 0.5, "textgrid")
    (folder / "a.b.lab").unlink()
    before = contents(folder)["a.b.TextGrid"]
    run(folder, 0.75, "textgrid")
    assert contents(folder)["a.b.TextGrid"] == before


def test_wrong_requests(folder):
    with pytest.raises(UsageError, match="no format 'doc'"):
        Outputs(None, ["txt", "doc"], Corpus())
    with pytest.raises(UsageError, match="is a file"):
        Outputs(folder / "a.b.lab", "txt", Corpus())


def test_tally(capsys):
    results = Results([Transcript(), Transcript(doubts=("odd",))])
    finish(results)
    results.failures.append(SonorantError("is empty", path="x.wav"))
    with pytest.raises(typer.Exit) as stop:
        finish(results)
    assert stop.value.exit_code == 1
    assert capsys.readouterr().err.endswith(
        "odd\nfailed: x.wav: is empty.\n1 done, 1 doubtful, 1 failed\n"
    )
