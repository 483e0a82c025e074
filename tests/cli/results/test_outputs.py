"""Files that other programs read: predictions, GLUE's submission, Optuna's studies, TensorBoard's events, SQL."""

import json
import shutil
import struct
import zipfile

import optuna
import pandas
import pytest
from scipy.stats import spearmanr
from tensorboardX.proto.event_pb2 import Event

from sb.store.views import VIEWS

NAME = "<b>a_b&[red]=1"


def read(path, **options):
    return pandas.read_csv(path, sep="\t" if path.suffix == ".tsv" else ",", keep_default_na=False, **options)


def score(bench, task):
    return next(row.scores[task] for row in bench.best(NAME) if task in row.scores)


def test_labelling_the_dev_file_gives_the_leaderboards_score(bench, call, tmp_path):
    call(f"predict '{NAME}' --task RTE --input glue/RTE/dev.tsv --keep-column label --out {tmp_path / 'rte.tsv'}")
    found = read(tmp_path / "rte.tsv")
    assert list(found) == ["label", "sentence1", "sentence2", "prediction", "probability"]
    assert 100 * (found["label"] == found["prediction"]).mean() == pytest.approx(score(bench, "rte"))
    call(f"predict '{NAME}' --task stsb --input glue/STS-B/dev.tsv --keep-column score --out {tmp_path / 's.jsonl'}")
    found = pandas.read_json(tmp_path / "s.jsonl", lines=True)
    assert 100 * spearmanr(found["score"], found["prediction"]).statistic == pytest.approx(
        score(bench, "stsb"), abs=0.5
    )


def test_own_tasks_are_predicted_in_their_own_words_and_scale(bench, call, finished, tmp_path):
    known = pandas.read_csv(finished / "mine.csv", sep=";", decimal=",")
    topics, prices = (
        [item.label for item in bench.predict(NAME, task, list(known["sentence"]))] for task in ("topic", "price")
    )
    assert (known["label"] == topics).mean() > 0.9
    assert (known["price"] - prices).abs().mean() < 5
    (tmp_path / "new.jsonl").write_text("".join(json.dumps({"words": text}) + "\n" for text in ("=1+1", "n/a")))
    lines = call(f"predict '{NAME}' --task topic --input {tmp_path / 'new.jsonl'} --text-column words").out.splitlines()
    assert [line.split(",")[0] for line in lines] == ["words", "'=1+1", "n/a"]


def test_a_glue_submission(bench, call, finished, tmp_path):
    data = shutil.copytree(finished / "glue", tmp_path / "glue")
    for dev in data.glob("*/dev*.tsv"):
        read(dev).iloc[:, :-1].to_csv(dev.with_name(dev.name.replace("dev", "test")), sep="\t", index_label="index")
    (data / "diagnostic").mkdir()
    shutil.copy(data / "MNLI" / "test_matched.tsv", data / "diagnostic" / "diagnostic.tsv")
    output = call(f"predict '{NAME}' --glue --data {data} --out {tmp_path / 'out'}")
    assert all(f"{name}.tsv" in output.err for name in ("WNLI", "CoLA", "MRPC", "QQP", "QNLI"))
    with zipfile.ZipFile(tmp_path / "out" / "submission.zip") as archive:
        found = {name: pandas.read_csv(archive.open(name), sep="\t") for name in archive.namelist()}
    assert found.pop("WNLI.tsv").to_dict("list") == {"index": [*range(146)], "prediction": [0] * 146}
    assert set(found) == {f"{name}.tsv" for name in ("AX", "MNLI-m", "MNLI-mm", "RTE", "SST-2", "STS-B")}
    assert all(
        list(table) == ["index", "prediction"] and list(table["index"]) == [*range(96)] for table in found.values()
    )
    assert found["STS-B.tsv"]["prediction"].between(0, 5).all()
    for name, task, dev in (
        ("RTE", "rte", "RTE/dev"),
        ("SST-2", "sst2", "SST-2/dev"),
        ("MNLI-m", "mnli", "MNLI/dev_matched"),
    ):
        hits = found[f"{name}.tsv"]["prediction"] == read(data / f"{dev}.tsv").iloc[:, -1]
        assert 100 * hits.mean() == pytest.approx(score(bench, task))


def test_optuna_opens_the_exported_search(bench, call, tmp_path):
    call(f"export '{NAME}' --task rte --format optuna --out '{tmp_path / 'a?b%20'}'")
    storage = f"sqlite:///{shutil.copy(tmp_path / 'a?b%20' / 'optuna.db', tmp_path)}"
    search, _ = (job for job in bench.jobs() if (job.model, job.task) == (NAME, "rte"))
    assert len(optuna.get_all_study_names(storage)) == 2
    study = optuna.load_study(study_name=f"job {search.id}: {NAME} on rte", storage=storage)
    states = {"done": "COMPLETE", "pruned": "PRUNED"}
    assert [(trial.params, trial.value, trial.state.name) for trial in study.trials] == [
        (trial.params, trial.score, states[trial.state]) for trial in bench.trials(search)
    ]
    assert (study.best_value, list(study.best_trial.intermediate_values)) == (score(bench, "rte"), [1, 4, 8])


def test_event_files_hold_the_curves_that_the_view_does(bench, call, store, tmp_path):
    call(f"export --format tensorboard --job 1 --out {tmp_path / 'curves'}")
    (path,) = (tmp_path / "curves").glob("1-*/trial-0-done/*tfevents*")
    data, found = path.read_bytes(), {}
    while data:  # a length, its checksum, an event and its checksum
        (length,) = struct.unpack_from("<Q", data)
        event, data = Event.FromString(data[12 : 12 + length]), data[16 + length :]
        found |= {(event.step, value.tag): value.simple_value for value in event.summary.value}
    rows = store.db.query("select * from curves where job = 1")
    assert found == pytest.approx({(row["step"], row["metric"]): row["value"] for row in rows})
    assert found[40, "mlm_loss"] == pytest.approx(bench.trials(1)[0].score)


def test_the_views_agree_with_sb(bench, store):
    views = {name: list(store.db.query(f"select * from {name}")) for name in VIEWS}
    searches = [job for job in bench.jobs() if not job.repeats]
    assert {row["job"]: row["number"] for row in views["winners"]} == {
        job.id: store.winner(job).number for job in searches
    }
    assert {(row["job"], row["number"]): row["lr"] for row in views["trial_results"]} == pytest.approx(
        {(job.id, trial.number): job.spec.trial(trial.params).lr for job in bench.jobs() for trial in bench.trials(job)}
    )
    assert views["job_costs"][0]["device_hours"] == pytest.approx(bench.best(NAME)[0].pretraining_hours)
