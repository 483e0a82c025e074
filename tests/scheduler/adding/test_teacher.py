import pytest

from sb.scheduler.adding.duplicates import Duplicate
from sb.scheduler.adding.pretrain_spec import pretrain_spec
from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.scheduler.api import Bench
from sb.scheduler.running.in_process import run_in_process
from sb.search_spaces.errors import InputError
from sb.search_spaces.footnotes.protocol import pretraining_departures
from support import stock_model


@pytest.fixture
def add(store, language, tokenizer, tmp_path):
    stock_model("bert").save_pretrained(tmp_path / "teacher")
    tokenizer.stock.save_pretrained(tmp_path / "teacher")

    def job(model="electra", **options):
        usual = {"teacher": tmp_path / "teacher", "corpus": language / "corpus.txt", "steps": 5}
        settings = {"hidden": 16} | options.pop("settings", {})
        return add_pretrain(store, PretrainRequest(model, settings=settings, **usual | options))

    return job


def test_a_student_has_its_presets_shape_and_its_teachers_heads(add):
    settings = add("electra_deberta").spec.trial({})
    assert (settings.architecture, settings.layers, settings.ffn, settings.heads) == ("deberta", 12, 1024, 2)
    assert add(settings={"heads": 1}).spec.trial({}).heads == 1


@pytest.mark.parametrize(
    ("teacher", "preset", "is_warned"),
    [("mpnet", "electra", True), ("mpnet", "electra_deberta", False), ("distilbert", "electra", False)],
)
def test_a_student_that_loses_its_teachers_distance_scores_is_warned_of(
    teacher, preset, is_warned, store, language, tokenizer, tmp_path
):
    stock_model(teacher).save_pretrained(tmp_path / teacher)
    tokenizer.stock.save_pretrained(tmp_path / teacher)
    options = {"teacher": tmp_path / teacher, "corpus": language / "corpus.txt", "steps": 0}
    *_, notes = pretrain_spec(store, PretrainRequest(preset, settings={"hidden": 16}, **options), preset)
    assert any("a score for each distance" in note for note in notes) == is_warned


def test_the_row_names_the_teacher_even_at_the_papers_length(add):
    spec = add(steps=1_000_000).spec
    assert "made from the teacher teacher in 1,000,000 steps" in pretraining_departures(spec, {}, 1_000_000, 1)[0]


def test_the_same_student_is_queued_once_and_another_teachers_is_another(add, pretraining):
    first = add()
    assert isinstance(add(), Duplicate)
    pretraining("bert", name="own")
    second = add(teacher="own")
    assert (first.needs, second.needs, second.spec.teacher.name) == (None, 2, "own")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"steps": None}, "how long to learn"),
        ({"recipe": "fast"}, "--teacher or --recipe"),
        ({"tokenizer": "x"}, "--teacher or --tokenizer"),
        ({"teacher": "roberta"}, "no pretraining job of roberta"),
        ({"settings": {"hidden": 64}}, "--set hidden=32"),
        ({"settings": {"rotary": True}}, "Leave rotary unset"),
        ({"settings": {"pre_norm": True}}, "Leave pre_norm unset"),
        ({"settings": {"gated_ffn": True}}, "Leave gated_ffn unset"),
        ({"settings": {"mask_rate": 0.3}}, "mask_rate needs masked tokens"),
        ({"settings": {"generator_size": 0.5}}, "needs a generator"),
        ({"settings": {"objective": "mlm"}}, "objective cannot be set"),
        ({"teacher": None, "settings": {"objective": "teacher"}}, "objective cannot be 'teacher'"),
    ],
)
def test_refusals(options, words, add, store):
    with pytest.raises(InputError, match=words):
        add(**options)
    assert not store.jobs()


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ("rotary = [false, true]", "Leave rotary unset"),
        ("teacher_layers = [2, 12]", "teacher_layers is at most 3"),
        ("hidden = [16, 32]", "hidden cannot be searched"),
    ],
)
def test_every_trial_of_a_search_must_suit_the_teacher(space, words, add, tmp_path):
    (tmp_path / "space.toml").write_text(space)
    with pytest.raises(InputError, match=words):
        add(space=tmp_path / "space.toml", trials=2)


def test_a_chain_from_a_job_through_a_searched_student_to_its_row(store, language, pretraining, monkeypatch):
    monkeypatch.setattr("sb.trainers.jobs.teaching._SHRINKING_TOKENS", 2048)
    pretraining("bert", "steps=4", name="large")
    bench, text = Bench(store.workspace.root), {"corpus": language / "corpus.txt", "steps": 8}
    small = {"layers": 1, "hidden": 16, "ffn": 32, "embedding": 16, "seq_len": 32, "probe_steps": 2}
    tuning = {"data": language / "glue", "trials": 1, "settings": {"epochs": 1, "seq_len": 32}}
    bench.pretrain("electra", teacher="large", settings=small, trials=2, probe="rte", data=language / "glue", **text)
    bench.finetune("electra@50%", "rte", **tuning)
    bench.pretrain("electra", name="again", teacher="large", settings={k: small[k] for k in list(small)[:5]}, **text)
    bench.pretrain("again", settings={"batch_size": 4}, **text)
    list(run_in_process(store))
    assert {job.state for job in store.jobs()} == {"done"}
    assert store.jobs()[-1].spec.base_objective == "rtd"
    assert bench.finetune("again-continued", "rte", data=language / "glue")[0].spec.settings["lr"] == 1e-4
    (row,) = bench.best()
    assert "made from the teacher large in 4 steps, not from scratch" in row.departures


def test_a_student_is_finetuned_at_lower_rates_than_its_preset(add, language):
    add()
    Bench().pretrain("job:1", name="more", steps=5)
    for model in ("electra", "more"):
        (job,) = Bench().finetune(model, "rte", data=language / "glue")
        assert (job.spec.settings["lr"], job.spec.space["lr"].high) == (1e-4, 2e-4)
