import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb.search_spaces.errors import InputError
from sb.search_spaces.footnotes.paper import PAPER_ROWS
from sb.search_spaces.notation.durations import read_duration
from sb.search_spaces.notation.milestones import milestone_steps, read_milestones
from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Finetuning, Pretraining
from sb.search_spaces.spaces import Choice, Range, read_space
from sb.search_spaces.tasks import find_tasks


def test_settings_as_people_type_them():
    typed = ["LR = 3e-4", "batch-size=16", "steps=1e5", "warmup_steps=10_000", "bias_correction=No", "objective=RTD"]
    assert list(Pretraining.parse(typed).values()) == [3e-4, 16, 100_000, 10_000, False, "rtd"]


@given(st.sampled_from(list(Pretraining.rules())), st.text(max_size=6) | st.floats().map(str) | st.integers().map(str))
def test_any_value_is_taken_within_its_limits_or_refused(key, text):
    rule = Pretraining.rule(key)
    try:
        value = Pretraining.parse([f"{key}={text}"])[key]
    except InputError as error:
        value = str(error)
        assert key in value
    else:
        assert type(value) is rule.kind
        assert (rule.extensible or value in rule.choices) if rule.kind is str else rule.low <= value <= rule.high


def test_a_space_file(tmp_path):
    (tmp_path / "space.toml").write_text(
        "\ufeffLR = {low = 1e-4, high = 1e-3, log = true}\r\nepochs = [3, 5, 3]\nclip_norm = 2"
    )
    assert read_space(tmp_path / "space.toml", Finetuning) == {
        "lr": Range(1e-4, 1e-3, log=True),
        "epochs": Choice((3, 5)),
        "clip_norm": Choice((2.0,)),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no setting"),
        ("lr: 3", "line 1"),
        ("epoch = [3]", "Did you mean 'epochs'"),
        ("epochs = []", "no choices"),
        ("epochs = [0]", "nearest valid value is 1"),
        ("lr = {low = 1e-3, high = 1e-4}", "low < high"),
        ("lr = {low = 1e-4, hihg = 1e-3}", "Did you mean 'high'"),
        ("seq_len = [64, 128]", "cannot vary"),
    ],
)
def test_a_bad_space_file(text, message, tmp_path):
    (tmp_path / "space.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_space(tmp_path / "space.toml", Finetuning)


def test_task_spellings():
    assert [task.name for task in find_tasks("SST, sst-2,STS-B, sts,CoLA,")] == ["sst2", "stsb", "cola"]
    assert [task.title for task in find_tasks("ALL")] == ["CoLA", "SST", "MRPC", "STS", "QQP", "MNLI", "QNLI", "RTE"]


def test_budgets_and_milestones():
    assert [read_duration("--budget", text) for text in ("6h", "1.5H", "90 min", "1d12h")] == [
        21_600,
        5400,
        5400,
        129_600,
    ]
    assert milestone_steps(read_milestones("25%, 7,100%"), 200) == {7, 50}


def test_the_papers_averages_follow_from_its_scores():
    for row in PAPER_ROWS[:-1]:
        assert sum(row.scores) / 8 == pytest.approx(row.avg, abs=0.01)


def test_seeds_never_change():
    """Stored jobs resume with them. The value is from `printf '[0, "trial", 1]' | sha256sum`."""
    assert derive_seed(0, "trial", 1) == 0x6D15A0F9
