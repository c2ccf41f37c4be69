import numpy as np
import pytest
from htk_files import MMF

from sonorant.errors import SonorantError
from sonorant.formats import mmf
from sonorant.formats.mmf import read_definitions, read_model_list, render_definitions


def read(tmp_path, text):
    (tmp_path / "m").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_definitions([tmp_path / "m"])


def outline(models):
    return {
        name: ([[p.tolist() for p in models.states[s]] for s in states], matrix.tolist())
        for name, (states, matrix) in models.hmms.items()
    }


def test_macros_are_resolved_and_states_stay_tied(tmp_path):
    models = read(tmp_path, MMF)
    assert (str(models.kind), models.size) == ("USER", 2)
    assert len({*models.hmms["sil"].states, *models.hmms["sp"].states}) == 1
    states, matrix = outline(models)["a"]
    assert states[0] == [[0.25, 0.75], [[0, 0], [1, 2]], [[0.5, 2], [0.5, 2]]]
    assert states[2] == [[1], [[4, 5]], [[6, 7]]]
    assert np.diag(matrix).tolist() == [0, 0.6, 0.5, 0.7, 0]


def test_case_spacing_and_writing_change_nothing(tmp_path):
    models = read(tmp_path, MMF)
    written = "".join(render_definitions(models))
    classes = '~b "global" <MMFIDMASK> * <PARAMETERS> MIXBASE <CLASS> 1 {*.state[2-4].mix[1]}\n'
    for text in (
        MMF.lower(),
        MMF.replace(" ", "\r\n"),
        MMF.encode("utf-16"),
        classes + MMF,
        written,
    ):
        assert outline(read(tmp_path, text)) == outline(models)


def test_a_lone_model_has_the_name_of_its_file(tmp_path):
    text = "<BeginHMM> <VecSize> 1 <MFCC> <NumStates> 3 <State> 2 <Mean> 1 0 <Variance> 1 1"
    assert list(read(tmp_path, f"{text} <TransP> 3 0 1 0 0 .5 .5 0 0 0 <EndHMM>").hmms) == ["m"]


def test_a_list_ties_names_to_models(tmp_path):
    hmms = read(tmp_path, MMF).hmms
    (tmp_path / "list").write_text("sil\n\nb a\nc b\n")
    assert read_model_list(tmp_path / "list", hmms) == {
        "sil": hmms["sil"],
        "b": hmms["a"],
        "c": hmms["a"],
    }
    (tmp_path / "list").write_text("sil\nb x\n")
    with pytest.raises(SonorantError, match="line 2"):
        read_model_list(tmp_path / "list", hmms)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<DiagC>", "<FullC>", "full covariances"),
        ("<Variance> 2 6 7", "<InvCovar> 2 1 0 1", "full covariances"),
        ("<StreamInfo> 1 2", "<StreamInfo> 2 1 1", "several streams"),
        ("<Mixture> 1 0.25", "<TMix> mix 0.25", "tied mixtures"),
        ("<StreamInfo> 1 2", "\n:\x05\0\x01\0\x27", "binary"),
        ("2 6 7", "2 6 0", "not above zero"),
        ("2 6 7", "2 6 nan", "cannot follow"),
        ("2 4 5", "3 4 5 6", "3 values"),
        ("0.7 0.3", "0.7 0.8", "sum to 1"),
        ('~m "blob" ~u "origin"', '~m "blob" ~u "other"', "line 4.*not defined"),
        ("~h a", "~h sp", "twice"),
        ('<State> 3 ~m "blob"', "", "not those of 5 states"),
        ("<USER>", "", "no kind"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(tmp_path, old, new, cause):
    with pytest.raises(SonorantError, match=cause):
        read(tmp_path, MMF.replace(old, new))


def test_shared_gaussians_count_at_each_use(tmp_path, monkeypatch):
    monkeypatch.setattr(mmf, "MOST_MEANS", 9)
    with pytest.raises(SonorantError, match="over 9 values"):
        read(tmp_path, MMF)
