"""Searches that learn from other searches: what is refused as a leak, and what their rows disclose."""

import csv
import json
import random
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest

from sb.scheduler.api import Bench
from sb.scheduler.results.export import export
from sb.scheduler.running.in_process import run_in_process
from sb.scheduler.search import leaks
from sb.search_spaces.errors import InputError, Outage
from sb.trainers.data.toy_language import ToyLanguage
from support import stock_model

SHORT = {"epochs": 1, "seq_len": 32}
WAYS = ["start", "soft labels", "student", "student's student", "start's soft labels"]


@pytest.fixture
def search(store, language, tokenizer, tmp_path):
    """Queues one, and returns its name."""
    shutil.copytree(language / "glue", tmp_path / "glue")
    stock_model("bert").save_pretrained(tmp_path / "model")
    tokenizer.stock.save_pretrained(tmp_path / "model")

    def add(task, model=tmp_path / "model", teacher=(), folds=0, **settings):
        settings |= SHORT
        options = {"teacher": teacher, "folds": folds, "settings": settings}
        return f"job:{Bench().finetune(model, task, data=tmp_path / 'glue', trials=1, **options)[-1].id}"

    return add


@pytest.fixture
def student(language, monkeypatch):
    monkeypatch.setattr("sb.trainers.jobs.teaching._SHRINKING_TOKENS", 2048)
    shape = {"layers": 1, "hidden": 16, "ffn": 32, "embedding": 16, "seq_len": 32}
    options = {"corpus": language / "corpus.txt", "steps": 0, "settings": shape}
    return lambda teacher: f"job:{Bench().pretrain('electra', teacher=teacher, **options)[0].id}"


@pytest.fixture
def heir(search, student):
    """The options of a search that learns from the search on RTE that is named `first`."""

    def options(way, first):
        match way:
            case "start":
                return {"model": first}
            case "soft labels":
                return {"teacher": first}
            case "student":
                return {"model": student(first)}
            case "student's student":
                return {"model": student(student(first))}
        return {"model": search("sst2", search("rte", teacher=first))}

    return options


def swap_splits(folder):
    train, dev = ((folder / name).read_bytes() for name in ("train.tsv", "dev.tsv"))
    (folder / "train.tsv").write_bytes(dev), (folder / "dev.tsv").write_bytes(train)


@pytest.mark.parametrize("way", ["start", "student", "student's student"])
@pytest.mark.parametrize("folds", [(3, 0), (0, 3)])
def test_folds_never_score_rows_that_the_model_has_learned_from(way, folds, search, heir):
    options = heir(way, search("rte", folds=folds[0]))
    with pytest.raises(InputError, match="Job 1 trains on rows of rte"):
        search("rte", folds=folds[1], **options)
    search("stsb", folds=folds[1], **options)


@pytest.mark.parametrize("way", WAYS)
def test_a_dev_set_that_was_trained_on_is_refused_whenever_the_files_change(way, search, heir, store, tmp_path):
    options = heir(way, search("rte"))
    list(run_in_process(store))
    search("rte", **options)
    swap_splits(tmp_path / "glue" / "RTE")
    with pytest.raises(InputError, match="job 1, which has other examples of rte"):
        search("rte", lr=1e-3, **options)
    list(run_in_process(store))
    last = store.jobs()[-1]
    assert (last.state, "other examples of rte" in last.error) == ("failed", True)
    swap_splits(tmp_path / "glue" / "RTE")
    store.move_job(last.id, "queued")
    list(run_in_process(store))
    assert store.job(last.id).state == "done"


@pytest.fixture
def own(search, tmp_path):
    """Queues a search on a table of ratings, or on another file."""
    toy, rng = ToyLanguage(), random.Random(0)

    def add(name, model=tmp_path / "model", file="ratings.csv", **options):
        if not (path := tmp_path / file).exists():
            stars = rng.choices([1, 2, 3], [2, 5, 3], k=300)
            rows = [
                (toy.sentence(0), toy.sentence(n - 1) + toy.sentence(0), n, "bad" if n < 2 else "good") for n in stars
            ]
            with path.open("w", newline="") as out:
                csv.writer(out).writerows([("title", "text", "stars", "mood"), *rows])
        options = {"text_columns": ["text"], "label_column": "stars", "kind": "classes"} | options
        return f"job:{Bench().finetune(model, name, data=path, trials=1, settings=SHORT, **options)[-1].id}"

    return add


@pytest.mark.parametrize("file", ["ratings.csv", "copy.csv"])
@pytest.mark.parametrize("change", [{"kind": "scores"}, {"folds": 3}, {"text_columns": ["title", "text"]}], ids=str)
def test_another_name_does_not_hide_rows_that_were_trained_on(file, change, own, tmp_path):
    first = own("stars")
    shutil.copy(tmp_path / "ratings.csv", tmp_path / "copy.csv")
    with pytest.raises(InputError, match=r"[Jj]ob 1(, whose training set has \d+ of the| trains on rows)"):
        own("other", first, file, **change)


def test_another_task_may_follow_until_its_file_has_the_earlier_rows(own, store, tmp_path):
    first = own("stars")
    own("same-rows", first), own("other", first, "other.csv", kind="scores")
    shutil.copy(tmp_path / "ratings.csv", tmp_path / "other.csv")
    list(run_in_process(store))
    assert [job.state for job in store.jobs()] == ["done", "done", "failed"]
    assert "whose training set has" in store.job(3).error
    lines = (tmp_path / "ratings.csv").read_text().splitlines(keepends=True)
    (tmp_path / "ratings.csv").write_text("".join(lines[:200]))
    with pytest.raises(InputError, match="no longer gives the same examples of stars"):
        own("fewer", first)
    (tmp_path / "ratings.csv").write_text("".join(lines))
    (tmp_path / "ratings.csv").rename(tmp_path / "moved.csv")
    with pytest.raises(InputError, match="no longer gives the same examples of stars"):
        own("moved", first, "moved.csv", kind="scores")


READINGS = {
    "tags": {"kind": "tokens", "text_columns": ["words"], "label_column": "tags"},
    "other tags": {"kind": "tokens", "text_columns": ["words"], "label_column": "parts"},
    "text": {"text_columns": ["text"]},
    "pair": {"text_columns": ["title", "text"]},
    "other pair": {"text_columns": ["text", "product"]},
    "choices": {"kind": "choice", "text_columns": ["text"], "label_column": "answer"},
    "title": {"text_columns": ["title"]},
    "aspect": {"text_columns": ["text", "aspect"]},
}


def write_reviews(path, count, *more):
    toy, rng = ToyLanguage(), random.Random(count)
    with path.open("w") as out:
        for number, text in enumerate([*(f"{toy.sentence(0)}, {count}x{n}" for n in range(count)), *more]):
            row = {"text": text, "words": (words := text.replace(",", " ,").split()), "stars": rng.choice([1, 2, 3])}
            row |= {"title": f"title {count}x{number}", "product": f"product {count}x{number}"}
            row |= {"tags": rng.choices(["O", "B-LOC"], k=len(words)), "parts": rng.choices("NV", k=len(words))}
            row |= {"choices": ["yes", "no", "maybe"], "answer": number % 3, "aspect": rng.choice(["food", "price"])}
            print(json.dumps(row), file=out)


@pytest.mark.parametrize("file", ["reviews.jsonl", "copy.jsonl"])
@pytest.mark.parametrize(
    "ways",
    [("tags", "text"), ("text", "tags"), ("pair", "other pair"), ("tags", "pair"), ("text", "choices")],
    ids=str,
)
def test_rows_are_known_however_two_tasks_read_them(ways, file, own, tmp_path):
    write_reviews(tmp_path / "reviews.jsonl", 300)
    shutil.copy(tmp_path / "reviews.jsonl", tmp_path / "copy.jsonl")
    first = own("first", file="reviews.jsonl", **READINGS[ways[0]])
    with pytest.raises(InputError, match="job 1, whose training set has"):
        own("second", first, file, **READINGS[ways[1]])


def test_other_columns_of_one_file_need_a_dev_file(own, tmp_path):
    write_reviews(tmp_path / "reviews.jsonl", 300)
    first = own("first", file="reviews.jsonl")
    with pytest.raises(InputError, match="job 1, which reads other columns"):
        own("second", first, "reviews.jsonl", **READINGS["title"])


@pytest.mark.parametrize(("way", "folds"), [("aspect", 0), ("aspect", 3), ("choices", 0)])
def test_a_topic_or_an_option_that_was_trained_on_is_no_leak(way, folds, own, tmp_path):
    write_reviews(tmp_path / "phrases.jsonl", 200, "food", "price", "yes", "no", "maybe")
    write_reviews(tmp_path / "reviews.jsonl", 300)
    first = own("first", file="phrases.jsonl")
    assert own("second", first, "reviews.jsonl", folds=folds, **READINGS[way]) == "job:2"


def test_a_few_texts_in_other_pairs_are_no_leak(own, tmp_path):
    write_reviews(tmp_path / "reviews.jsonl", 300)
    texts = [json.loads(line)["text"] for line in (tmp_path / "reviews.jsonl").read_text().splitlines()]
    write_reviews(tmp_path / "others.jsonl", 200, *texts[:20])
    first = own("first", file="others.jsonl", **READINGS["pair"])
    assert own("second", first, "reviews.jsonl", folds=3, **READINGS["other pair"]) == "job:2"


@pytest.mark.parametrize("folds", [0, 3])
def test_a_text_with_a_row_for_each_aspect_is_still_known(folds, own, tmp_path):
    write_reviews(tmp_path / "reviews.jsonl", 300)
    rows = map(json.loads, (tmp_path / "reviews.jsonl").read_text().splitlines())
    lines = [json.dumps(row | {"aspect": aspect}) for row in rows for aspect in ("food", "price")]
    (tmp_path / "aspects.jsonl").write_text("\n".join(lines))
    first = own("first", file="reviews.jsonl")
    with pytest.raises(InputError, match=r"whose training set has .* in part"):
        own("second", first, "aspects.jsonl", folds=folds, **READINGS["aspect"])


def test_an_outage_is_not_taken_for_changed_examples(own, store, tmp_path, monkeypatch):
    monkeypatch.setattr("sb.trainers.hub.task_folder", lambda _: tmp_path / "glue" / "SST-2")
    Bench().finetune(tmp_path / "model", "sst2", trials=1, settings=SHORT)
    list(run_in_process(store))
    monkeypatch.setattr("sb.trainers.hub.task_folder", Mock(side_effect=Outage("The Hub is down.")))
    with pytest.raises(InputError, match=r"those of job 1.*The Hub is down"):
        own("stars", "job:1")


@pytest.mark.parametrize("hub_first", [True, False])
def test_a_task_from_the_hub_is_compared_once_it_is_downloaded(hub_first, own, store, tmp_path, monkeypatch):
    monkeypatch.setattr("sb.trainers.hub.task_folder", lambda _: tmp_path / "glue" / "SST-2")
    shutil.copy(tmp_path / "glue" / "SST-2" / ("train.tsv" if hub_first else "dev.tsv"), tmp_path / "movies.tsv")

    def movies(model):
        return own("movies", model, "movies.tsv", text_columns=["sentence"], label_column="label")

    def sst2(model):
        return f"job:{Bench().finetune(model, 'sst2', trials=1, settings=SHORT)[0].id}"

    first, second = (sst2, movies) if hub_first else (movies, sst2)
    second(first(tmp_path / "model"))
    list(run_in_process(store))
    assert [job.state for job in store.jobs()] == ["done", "failed"]
    assert "job 1, whose training set has" in store.job(2).error


@pytest.mark.parametrize("ways", [("tags", "other tags"), ("pair", "other pair"), ("pair", "text")], ids=str)
def test_tasks_that_share_a_dev_file_may_follow_one_another(ways, own, tmp_path):
    (folder := tmp_path / "reviews").mkdir()
    write_reviews(folder / "train.jsonl", 200, "good", "bad", "thanks")
    write_reviews(folder / "dev.jsonl", 150, "good film", "bad film", "thanks")
    first = own("first", file="reviews", **READINGS[ways[0]])
    assert own("second", first, "reviews", **READINGS[ways[1]]) == "job:2"


def test_a_probe_is_not_scored_on_rows_that_the_teacher_trained_on(search, student, store, language, tmp_path):
    shape = {"layers": 1, "hidden": 16, "ffn": 32, "embedding": 16, "seq_len": 32, "probe_steps": 2}
    options = {"corpus": language / "corpus.txt", "steps": 4, "trials": 2, "data": tmp_path / "glue", "settings": shape}
    teacher = search("rte")
    list(run_in_process(store))
    [job] = Bench().pretrain("electra", teacher=teacher, probe="rte", **options)
    swap_splits(tmp_path / "glue" / "RTE")
    with pytest.raises(InputError, match="job 1, which has other examples of rte"):
        Bench().pretrain("electra", teacher=teacher, probe="rte", **options)
    list(run_in_process(store))
    assert "other examples of rte" in store.job(job.id).error


def test_students_from_mnli_share_a_row_if_their_teachers_do(search, store):
    search("mnli,rte", from_mnli=True)
    search("rte", teacher=search("rte"), from_mnli=True)
    search("mnli,rte", teacher=["job:1", "job:2"], from_mnli=True)
    list(run_in_process(store))
    note = "its teacher on the task: trick: started from an MNLI model"
    is_noted = {tuple(row.jobs.values()): note in row.departures for row in Bench().best()}
    assert is_noted == {(1, 2): False, (3,): False, (4,): False, (5, 6): True}


def test_starts_from_other_mnli_data_share_no_cell(search, store, tmp_path):
    search("mnli,rte", from_mnli=True)
    list(run_in_process(store))
    path = tmp_path / "glue" / "MNLI" / "train.tsv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:20]))
    search("mnli,rte", from_mnli=True)
    list(run_in_process(store))
    rows = {tuple(row.jobs.values()): row.departures for row in Bench().best()}
    assert rows.keys() == {(1, 2), (3, 4)}
    assert any(note.startswith("rte: on mnli before: other data: 19 train") for note in rows[3, 4])


def test_an_earlier_search_passes_on_only_the_tricks_that_changed_it(search, student, store):
    search("mnli,stsb", from_mnli=True, both_orders=True)
    heirs = search("rte", "job:1"), search("rte", student("job:1")), search("rte", student("job:2"))
    list(run_in_process(store))
    notes = {f"job:{job}": " ".join(row.departures) for row in Bench().best() for job in row.jobs.values()}
    assert [notes[job].count("trick") for job in heirs] == [0, 0, 2]


STUDENTS = """
[pretrain]
model = "electra"
teacher = "job:1"
corpus = "{corpus}"
steps = 4
eval_at = [2, 4]
eval_tasks = "rte"
data = "glue"
set = {{layers = 1, hidden = 16, ffn = 32, embedding = 16, seq_len = 32}}
[variants.rates]
set = {{lr = [1e-3, 1e-4]}}
[finetune]
task = "other"
data = "{file}"
text_column = "text"
label_column = "stars"
kind = "scores"
trials = 1
set = {{seq_len = 32}}
"""


def test_a_study_of_students_is_checked_once_and_leaves_the_database_free(own, store, language, tmp_path, monkeypatch):
    own("stars"), own("other", file="other.csv")
    read, read_task = [], leaks.read_task

    def reading(task, *args, **options):
        with closing(sqlite3.connect(store.workspace.database, timeout=0)) as other:
            other.execute("begin immediate")
        read.append(task.name)
        return read_task(task, *args, **options)

    def queue(file):
        (tmp_path / "study.toml").write_text(STUDENTS.format(corpus=language / "corpus.txt", file=file))
        return Bench().study(tmp_path / "study.toml")

    monkeypatch.setattr(leaks, "read_task", reading)
    assert [job.task for job in queue("other.csv")].count("other") == 2
    assert read.count("other") == 1
    assert "rte" in read
    with pytest.raises(InputError, match="job 1, whose training set has"):
        queue("ratings.csv")


def test_the_same_examples_may_be_scored_by_another_metric(own, store):
    first = own("mood", label_column="mood", metric="accuracy")
    own("mood", label_column="mood", metric="f1", teacher=first)
    list(run_in_process(store))
    own("mood", first, label_column="mood", metric="f1")
    assert [job.state for job in store.jobs()] == ["done", "done", "queued"]
    assert store.job(1).facts.data != store.job(2).facts.data


def test_searches_with_other_teachers_or_starts_never_share_a_cell(search, store, tmp_path):
    for folder in "ab":
        shutil.copytree(tmp_path / "model", tmp_path / folder / "final")
    one, another = (search("rte", tmp_path / folder / "final") for folder in "ab")
    students = [search("rte", teacher=one), search("rte", teacher=another)]
    mnli, teacher = search("mnli"), search("rte")
    students.append(search("rte", teacher=teacher, from_mnli=True))
    search("mnli", teacher=mnli)
    students.append(search("rte", teacher=teacher, from_mnli=True))
    list(run_in_process(store))
    notes = {f"job:{job}": row.departures for row in Bench().best() for job in row.jobs.values()}
    plain_start = "on mnli before: trained on all its rows, with no teacher"
    assert [plain_start in notes[job] for job in students] == [False, False, True, False]


def test_a_row_keeps_the_errata_of_the_search_that_it_starts_from(search, store, language, tmp_path):
    options = {"data": language / "topic", "trials": 1, "settings": SHORT}
    [job] = Bench().finetune(tmp_path / "model", "mine", **options)
    store.add_job(replace(job.spec, release="0.1.0"), 1, 0)
    Bench().finetune("job:2", "again", **options)
    Bench().finetune(tmp_path / "model", "mine", teacher="job:2", **options)
    list(run_in_process(store))
    notes = [note for row in Bench().best() for note in row.departures]
    assert any(note.startswith("its teacher on the task: queued by sb 0.1.0") for note in notes)
    (row,) = (row for row in Bench().best() if "again" in row.scores)
    assert any(note.startswith("mine (job 2): queued by sb 0.1.0") for note in row.departures)


def test_a_search_is_not_exported_as_an_encoder(search, store, tmp_path):
    with pytest.raises(InputError, match=r"Job 1 is not a pretraining job.*/model on rte"):
        export(store, search("rte"), None, tmp_path / "out")


def test_a_teacher_must_suit_the_task(search):
    mnli, stsb = search("mnli"), search("stsb")
    with pytest.raises(InputError, match="one search on rte, but job 1 is on mnli"):
        search("rte", teacher=mnli)
    with pytest.raises(InputError, match="job:1 is a search on mnli, which --task does not name"):
        search("stsb", teacher=[mnli, stsb])
    with pytest.raises(InputError, match="teacher_temperature needs probabilities"):
        search("stsb", teacher=stsb, teacher_temperature=3)
    search("stsb", teacher="job:02")


def test_a_row_names_what_its_teachers_and_its_start_learned_from(search, student, store):
    mnli, plain = search("mnli"), search("rte")
    search("mnli", teacher=mnli)
    tricked = search("rte", from_mnli=True)
    taught, other = search("rte", teacher=tricked), search("rte", teacher=plain)
    later, shrunk = search("stsb", other), search("mnli", student(tricked))
    last = search("mnli", teacher=shrunk)
    after_trick = search("sst2", search("stsb", both_orders=True))
    list(run_in_process(store))
    notes = {f"job:{job}": row.departures for row in Bench().best() for job in row.jobs.values()}
    assert store.job(4).spec.after == 1
    assert "its teacher on the task: trick: started from an MNLI model" in notes[taught]
    assert not any("MNLI" in note for note in notes[other])
    assert "on rte before: taught by model, finetuned on the same task" in notes[later]
    assert "its teacher: trick: started from an MNLI model" in notes[shrunk]
    assert "its teacher on the task: its teacher: finetuned on rte" in notes[last]
    assert "on stsb before: trick: both sentence orders for MRPC and STS-B" in notes[after_trick]
