"""A student's whole trial, from the request to the weights."""

import shutil
from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest
import torch
import transformers
from safetensors.torch import load_file

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.search_spaces.facts import Facts
from sb.store.results.provenance import text_seen
from sb.trainers.jobs.budget import calibrate
from sb.trainers.jobs.teaching import TeachingJob, copy_tokenizer
from sb.trainers.jobs.trial import TrialRunner
from sb.trainers.loop import Loop
from sb.trainers.messages import SHRINKING, Interrupted, Notice, Progress, finish
from steps import trained, use_graphs
from support import stock_model
from trial_runs import assignment, broken_run, reports

SMALL = {"layers": 2, "hidden": 16, "ffn": 32, "embedding": 16, "seq_len": 32, "batch_size": 8}


@pytest.fixture
def student(store, language, tokenizer, tmp_path, monkeypatch):
    monkeypatch.setattr("sb.trainers.jobs.teaching._SHRINKING_TOKENS", 4096)
    stock_model("bert").save_pretrained(tmp_path / "teacher")
    tokenizer.stock.save_pretrained(tmp_path / "teacher")

    def spec(preset="electra", budget=None, **settings):
        options = {"teacher": tmp_path / "teacher", "corpus": language / "corpus.txt", "budget": budget}
        return add_pretrain(store, PretrainRequest(preset, settings=SMALL | settings, **options)).spec

    return spec


def weights(folder):
    return load_file(folder / "weights" / "model.safetensors")


@pytest.mark.parametrize(("preset", "kind"), [("electra", "Electra"), ("roberta", "Roberta"), ("deberta", "Deberta")])
def test_training_adds_to_the_shrinking_and_transformers_loads_the_result(preset, kind, student, tmp_path):
    before, after = (reports(student(preset, steps=n, lr=3e-3), tmp_path / str(n))[-1] for n in (0, 60))
    assert after.score == after.metrics["teacher_loss"] < 0.97 * before.score < 0.8
    model, info = transformers.AutoModel.from_pretrained(tmp_path / "60" / "weights", output_loading_info=True)
    assert (type(model).__name__, info["missing_keys"], model.config.num_attention_heads) == (f"{kind}Model", set(), 2)


@pytest.mark.parametrize("kill", [False, True])
def test_a_broken_run_ends_as_a_whole_one(kill, student, tmp_path):
    spec = student("electra_deberta", steps=24, teacher_reuse=2)
    whole = reports(spec, tmp_path / "whole")
    trial = TrialRunner().run(assignment(spec, tmp_path / "broken"))
    next(item for item in trial if isinstance(item, Progress) and (item.phase, item.done) == (SHRINKING, 1))
    with pytest.raises(Interrupted):
        trial.throw(Interrupted())
    stored, resumed = broken_run(spec, tmp_path / "broken", kill)
    assert stored == whole
    assert len(set(resumed)) > 3
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), atol=0, rtol=0)


def workload_of(spec, folder):
    list(copy_tokenizer(spec, given := assignment(spec, folder)))
    finish((job := TeachingJob(spec, given)).prepare(given))
    return finish(job.workload(given))


@pytest.mark.parametrize("uses", [1, 2, 3])
def test_the_teacher_reads_each_batch_once_however_often_the_student_does(uses, student, tmp_path, monkeypatch):
    workload, read, kept = workload_of(student(steps=40 * uses, teacher_reuse=uses), tmp_path), [], []
    (teacher,), states = workload.model.teacher, workload.model.teacher[0].states
    monkeypatch.setattr(teacher, "states", lambda *args: read.append(1) or states(*args))
    for _ in Loop(workload).train_to(workload.steps):
        kept.append(len(workload.recent))
    assert (len(read), max(kept)) == (40, 1 + 8 * (uses - 1))
    seen = [next(workload.micro_batches(step)).inputs.ids.tobytes() for step in range(workload.steps)]
    assert {Counter(seen)[batch] for batch in seen[16 * uses : 24 * uses : uses]} == {uses}


def test_graphs_leave_the_kept_states_as_they_are(student, tmp_path, monkeypatch):
    spec = student(steps=10, teacher_reuse=2, execution="static")
    expected, replayed = trained(workload_of(spec, tmp_path)), workload_of(spec, tmp_path)
    use_graphs(monkeypatch)
    torch.testing.assert_close(trained(replayed), expected, atol=0, rtol=0)


def test_trials_of_one_shape_share_one_shrinking_which_a_cleared_cache_repeats(student, tmp_path):
    spec = student(steps=0)

    def shrinks(**params):
        messages = TrialRunner().run(assignment(spec, tmp_path, params=params))
        return SHRINKING in {item.phase for item in messages if isinstance(item, Progress)}

    assert [shrinks(), shrinks(ffn=24), shrinks(lr=1e-3)] == [True, True, False]
    first = {name: tensor.clone() for name, tensor in weights(tmp_path).items()}
    shutil.rmtree(tmp_path / "cache")
    assert shrinks()
    torch.testing.assert_close(weights(tmp_path), first, atol=0, rtol=0)


def test_a_budget_includes_the_shrinking(student, tmp_path, monkeypatch):
    budgets = []

    def calibrate(workload, budget):
        budgets.append(budget)
        yield from ()
        return 3

    monkeypatch.setattr("sb.trainers.jobs.pretraining.calibrate", calibrate)
    for _ in "ab":  # the second time it is in the cache
        assert reports(student(budget="1h"), tmp_path)[-1].step == 3
    assert 0 < budgets[0] == budgets[1] < 3600


def test_a_budget_that_the_shrinking_uses_up_is_reported(student, tmp_path, monkeypatch):
    monkeypatch.setattr("sb.trainers.jobs.teaching.time", SimpleNamespace(monotonic=count(step=5).__next__))
    messages = list(TrialRunner().run(assignment(student(budget="2s"), tmp_path)))
    assert messages[-1].step == 0
    assert any("took the whole budget" in item.text for item in messages if isinstance(item, Notice))


@pytest.mark.parametrize(("uses", "ramp"), [(2, 0), (3, 0), (2, 0.6)])
def test_a_budget_counts_only_the_passes_that_the_teacher_will_make(uses, ramp, student, tmp_path, monkeypatch):
    clock = [0.0]

    def step(loop):
        for lesson in loop.workload.micro_batches(loop.step):
            clock[0] += len(lesson.inputs) * (0.002 if lesson.packed else 0.012)
            lesson.packed[False] = None

    workload = workload_of(student(steps=1, teacher_reuse=uses, batch_ramp=ramp), tmp_path)
    monkeypatch.setattr("sb.trainers.jobs.budget.time.perf_counter", lambda: clock[0])
    monkeypatch.setattr(Loop, "train_step", step)
    steps = finish(calibrate(workload, 30))
    loop, clock[0] = Loop(workload_of(student(steps=steps, teacher_reuse=uses, batch_ramp=ramp), tmp_path)), 0
    for loop.step in range(steps):
        step(loop)
    assert clock[0] == pytest.approx(30, rel=0.02)


def test_the_text_that_a_student_has_seen_counts_each_batch_once(student, store, tmp_path):
    workload = workload_of(student(steps=41, teacher_reuse=2, batch_ramp=0.5), tmp_path)
    lessons = (next(workload.micro_batches(step)).inputs for step in range(41))
    inputs = sum({inputs.ids.tobytes(): len(inputs) for inputs in lessons}.values())
    job = SimpleNamespace(spec=store.job(1).spec, facts=Facts(steps=41, input_tokens=10, corpus_inputs=100))
    assert text_seen(job, SimpleNamespace(params={}), 41) == (10 * inputs, inputs / 100)


def test_a_large_vocabulary_is_cut_down_and_its_rows_follow(student, tokenizer, tmp_path, monkeypatch):
    spec = student(steps=0, hidden=32, embedding=32, ffn=48)
    monkeypatch.setattr("sb.trainers.jobs.teaching.student_vocabulary", lambda _: 330)
    notices = [item.text for item in TrialRunner().run(assignment(spec, tmp_path)) if isinstance(item, Notice)]
    assert f"of its teacher's {len(tokenizer)} tokens" in notices[0]
    ours, theirs = (transformers.pipeline("feature-extraction", tmp_path / name) for name in ("weights", "teacher"))
    assert ours.model.config.vocab_size == len(ours.tokenizer) < 340
    tables = [
        side.model.get_input_embeddings().weight[side.tokenizer.convert_tokens_to_ids(sorted(ours.tokenizer.vocab))]
        for side in (ours, theirs)
    ]
    assert torch.corrcoef(torch.stack(tables).flatten(1))[0, 1] > 0.9
