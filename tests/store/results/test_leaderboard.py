"""What goes in a row, and what its footnotes own up to."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from sb.scheduler.adding.duplicates import Duplicate
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import add_finetune, add_pretrain
from sb.scheduler.results.lookup import rows_of
from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.paths import predictions_file
from sb.search_spaces.tasks import GLUE, TASKS, Suite
from sb.store.results.comparison import compare_rows
from sb.store.results.leaderboard import OTHER_WINNER, UNFINISHED, local_rows


def complete(store, job, outcomes, **facts):
    store.move_job(job.id, "running")
    store.record_facts(job.id, Facts(**facts))
    for number, (state, score) in enumerate(outcomes):
        store.end_trial(store.add_trial(job.id, number, job.spec.first_params, 0), state, score)
    store.move_job(job.id, "done")


def pretrained(store, *assignments, **options):
    job = add_pretrain(store, PretrainRequest(model="electra_deberta", settings=assignments, **options))
    complete(store, job, [("done", 2.0)])


def finetuned(store, task, scores, *assignments, model="electra_deberta", **facts):
    (job,) = add_finetune(store, FinetuneRequest(model=model, settings=assignments), [TASKS[task]])
    if isinstance(job, Duplicate):  # as when its files have changed
        job = store.add_job(job.spec, 10, 0)
    outcomes = [score if isinstance(score, tuple) else ("done", score) for score in scores]
    complete(store, job, outcomes, **{"data": task, "rows": TASKS[task].rows, "weights": model} | facts)


def test_the_papers_protocol_has_no_departures_and_an_average_only_when_whole(store):
    pretrained(store)
    for index, task in enumerate(TASKS):
        assert [row.avg for row in local_rows(store)] == [None] * min(index, 1)
        finetuned(store, task, [10, 50 + index, ("pruned", 99), ("failed", None), 20])
    (row,) = local_rows(store)
    assert (row.avg, row.scores["rte"], row.trials["rte"]) == (53.5, 57, {"started": 5, "done": 3})
    assert row.departures == []


def test_searches_on_the_same_data_pool_their_trials_and_say_so(store):
    pretrained(store)
    finetuned(store, "rte", [60] * 10)
    finetuned(store, "rte", [61] * 5, "epochs=3")
    finetuned(store, "rte", [60] * 4)  # the first four trials over again
    (row,) = local_rows(store)
    assert (row.scores, row.jobs, row.departures) == ({"rte": 61}, {"rte": 3}, ["rte: 15 trials, not 5 to 10"])


def test_a_cell_never_mixes_data_sets(store):
    pretrained(store)
    finetuned(store, "rte", [90] * 5, data="subset", rows=[100, 10])
    finetuned(store, "rte", [60] * 5)
    finetuned(store, "cola", [50] * 5)
    official, other = local_rows(store)
    assert (official.scores, official.departures) == ({"cola": 50, "rte": 60}, [])
    assert other.scores == {"rte": 90}
    assert other.departures == ["rte: other data: 100 train and 10 dev rows, not 2,490 and 277"]


def test_other_weights_and_other_protocols_get_rows_of_their_own(store):
    pretrained(store)
    finetuned(store, "mrpc", [80] * 5)
    finetuned(store, "mrpc", [81] * 5, "both_orders=true")
    finetuned(store, "mrpc", [82] * 5, "seq_len=256")
    finetuned(store, "mrpc", [83] * 5, model="electra_deberta@50%")
    finetuned(store, "mrpc", [84] * 5, weights="changed on the disk")
    assert [(row.scores["mrpc"], row.departures) for row in local_rows(store)] == [
        (80, []),
        (81, ["trick: both sentence orders for MRPC and STS-B"]),
        (82, ["mrpc: outside the paper's search: seq_len=256"]),
        (83, ["shorter pretraining: 500,000 of 1,000,000 steps", "a milestone of a schedule of 1,000,000 steps"]),
        (84, []),
    ]


@pytest.mark.parametrize(
    ("assignments", "note"),
    [
        (["epochs=3", "lr=2e-4", "layer_decay=0.7", "micro_batch_size=4"], None),
        (["epochs=1"], "epochs=1"),
        (["lr=5e-4", "layer_decay=1"], "lr=0.0005, layer_decay=1"),
        (["bias_correction=true"], "bias_correction=true"),
    ],
)
def test_settings_outside_the_papers_search_are_named(assignments, note, store):
    pretrained(store)
    finetuned(store, "rte", [60] * 5, *assignments)
    assert local_rows(store)[0].departures == ([f"rte: outside the paper's search: {note}"] if note else [])


def test_a_budgets_milestone_is_one_row_under_either_name(store):
    job = add_pretrain(store, PretrainRequest(model="bert", budget="1h"))
    (early,) = add_finetune(store, FinetuneRequest(model="bert@25%"), [TASKS["rte"]])
    complete(store, job, [("done", 2.0)], steps=1000)
    complete(store, early, [("done", 60)], data="rte", rows=[9, 9], weights="same")
    finetuned(store, "cola", [50], model="bert@250", weights="same")
    for name in ("bert@25%", "bert@250"):
        assert [(row.model, row.scores) for row in rows_of(store, name)] == [("bert@250", {"cola": 50, "rte": 60})]


def test_pretraining_departures(store, language):
    pretrained(store, "steps=200", "batch_size=16", corpus=str(language / "corpus.txt"))
    finetuned(store, "rte", [60] * 5)
    assert local_rows(store)[0].departures == [
        "shorter pretraining: 200 of 1,000,000 steps",
        "pretrained on 'corpus.txt', not OpenWebText",
        "pretraining settings: batch_size=16",
    ]


def test_a_median_owns_up_to_failed_seeds_and_a_best_to_a_constant_winner(store):
    pretrained(store)
    search, repeats = add_finetune(store, FinetuneRequest(model="electra_deberta", seeds=4), [TASKS["rte"]])
    facts = {"data": "rte", "rows": TASKS["rte"].rows, "weights": "same"}
    store.end_trial(store.add_trial(search.id, 9, {}, 0), "done", 61, {"constant_predictions": 1})
    complete(store, search, [("done", 60)] * 4, **facts)
    assert local_rows(store, "median") == []
    complete(store, repeats, [("done", 50), ("failed", None), ("done", 70), ("done", 52)], **facts)
    (best,), (median,) = local_rows(store), local_rows(store, "median")
    assert (best.scores, best.departures) == ({"rte": 61}, ["rte: the winner gives every dev example the same answer"])
    assert (median.scores, median.trials) == ({"rte": 52}, {"rte": {"started": 4, "done": 3}})
    assert median.spread["rte"] == {"sd": pytest.approx(np.std([50, 70, 52], ddof=1)), "min": 50, "max": 70}
    assert "rte: 1 of 4 seeds failed and are left out" in median.departures


def test_rows_of_a_suite_say_when_their_data_differ(store):
    pretrained(store)
    suite, notes = Suite("mine", {"rte": "RTE"}), []
    for model, data in (("job:1", "old"), ("job:1@25%", "old"), ("job:1@50%", "new")):
        (job,) = add_finetune(store, FinetuneRequest(model=model), [TASKS["rte"]], suite)
        complete(store, job, [("done", 60)], data=data, rows=[90, 10], weights=model)
        notes.append([[note for note in row.departures if "data set" in note] for row in local_rows(store)])
    assert notes[1] == [[], []]
    assert notes[2] == [[f"rte: data set {n} of 2 under this name, with 90 train and 10 dev rows"] for n in (1, 1, 2)]


@pytest.mark.parametrize(("rival", "notes"), [(60, []), (61, [OTHER_WINNER])])
def test_repeats_of_a_search_that_another_has_beaten_say_so(rival, notes, store):
    pretrained(store)
    facts = {"data": "rte", "rows": TASKS["rte"].rows, "weights": "electra_deberta"}
    finetuned(store, "rte", [rival] * 5)
    for job in add_finetune(store, FinetuneRequest(model="job:1", seed=1, seeds=5), [TASKS["rte"]]):
        complete(store, job, [("done", 60)] * 5, **facts)
    (running,) = add_finetune(store, FinetuneRequest(model="job:1@50%"), [TASKS["rte"]])
    store.record_facts(running.id, Facts(**facts))
    store.end_trial(store.add_trial(running.id, 0, {}, 0), "done", 50)
    for job in store.jobs():
        (path := predictions_file(store.workspace.job(job.id), 0)).parent.mkdir(parents=True)
        np.savez(path, predictions=[0, 1, 1], labels=[0, 1, 0])
    (median,), (row, early) = local_rows(store, "median"), local_rows(store)
    assert median.departures == [f"rte: {note}" for note in notes]
    assert compare_rows(store, [row], [row]).notes[:-1] == [f"rte, {side}: {note}" for side in "AB" for note in notes]
    assert compare_rows(store, [row], [early]).notes[:-1] == [f"rte, B: {UNFINISHED}"]


def test_glues_tasks_in_a_suite_keep_their_notes(store):
    pretrained(store, "steps=200")
    (job,) = add_finetune(store, FinetuneRequest("job:1"), [TASKS["rte"]], Suite("quick", {"rte": "RTE"}))
    complete(store, job, [("done", 60)] * 5, data="few", rows=[90, 10], weights="same")
    assert local_rows(store)[0].departures == [
        "the quick suite, not GLUE",
        "shorter pretraining: 200 of 1,000,000 steps",
        "rte: other data: 90 train and 10 dev rows, not 2,490 and 277",
    ]


def test_a_score_that_an_old_fault_may_have_touched_has_a_note_and_a_row_of_its_own(store):
    pretrained(store)
    task, suite = replace(TASKS["rte"], name="t", rows=None, own=True), Suite("t", {"t": "t"})
    (new,) = add_finetune(store, FinetuneRequest("job:1", seed=1), [task], suite)
    old = store.add_job(replace(new.spec, release="0.1.0", seed=0), 10, 0)
    for job, score in ((old, 100), (new, 50)):
        complete(store, job, [("done", score)], data="same", rows=[90, 10], weights="same")
    assert [(row.scores["t"], "sb 0.1.0" in str(row.departures)) for row in local_rows(store)] == [
        (50, False),
        (100, True),
    ]
    assert not isinstance(add_finetune(store, FinetuneRequest("job:1"), [task], suite)[0], Duplicate)


def test_one_models_rows_are_those_that_it_has_among_all(store):
    pretrained(store)
    for model, suite in product(("job:1", "job:1@25%"), (GLUE, Suite("mine", {"rte": "RTE"}))):
        (job,) = add_finetune(store, FinetuneRequest(model), [TASKS["rte"]], suite)
        complete(store, job, [("done", 60)], data=model, rows=[90, 10], weights=model)
    rows = local_rows(store)
    assert [rows_of(store, "job:1"), rows_of(store, "job:1@25%")] == [rows[:2], rows[2:]]
    assert rows_of(store, ["job:1", "job:1@25%"]) == rows


def test_a_cell_never_mixes_metrics(store):
    pretrained(store)
    for metric, score in (("accuracy", 90), ("f1", 40)):
        (job,) = add_finetune(store, FinetuneRequest("job:1"), [replace(TASKS["rte"], metrics=(metric,))])
        complete(store, job, [("done", score)], data="same", rows=[90, 10], weights="same")
    assert [(row.metrics["rte"], row.scores["rte"]) for row in local_rows(store)] == [("accuracy", 90), ("f1", 40)]
