"""`sb queue rerun`, on trials that really ran."""

import json
import shutil

import pytest

from sb.scheduler.api import Bench
from sb.scheduler.running.in_process import run_in_process


@pytest.fixture
def trained(store, pretraining, language, tmp_path):
    pretraining("bert", name="tiny", steps=8)
    glue = shutil.copytree(language / "glue", tmp_path / "glue")
    Bench().finetune("tiny", "stsb", data=glue, trials=1, settings={"seq_len": 32, "epochs": 2, "batch_size": 16})
    list(run_in_process(store))
    return glue


def contents(store):
    files = (path for name in ("jobs", "cache") for path in (store.workspace.root / name).rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}, list(store.db.conn.iterdump())


def test_a_trial_gives_its_score_again_and_leaves_the_workspace_as_it_was(trained, call, store):
    before = contents(store)
    for job, metric in ((1, "mlm_loss"), (2, "spearman")):
        score = store.trials(job)[0].score
        assert call(f"queue rerun {job} --trial 0").out.endswith(f"The score is the same: {metric} {score!r}.\n")
    assert contents(store) == before
    shutil.rmtree(store.workspace.cache)
    assert Bench().rerun(1).same
    assert not store.workspace.cache.exists()


def test_a_pruned_trial_is_compared_where_it_ended_and_a_difference_is_told(trained, call, store):
    [(_, tick, score), *_] = store.scores(2)
    store.db.execute("delete from reports where job = 2 and tick > ?", [tick])
    result = Bench().rerun(2, trial=0)
    assert (result.tick, result.score, result.same, tick < 8) == (tick, score, True, True)

    store.db.execute("update reports set score = 12.5 where job = 2 and tick = ?", [tick])
    store.db.execute("update events set detail = json_set(detail, '$.versions.torch', '1.0') where kind = 'attempt'")
    assert f"was 12.5, and is now {score!r}.\nSince it ran: torch was 1.0 and" in call("queue rerun 2", code=1).out
    assert json.loads(call("queue rerun 2 --format json", code=1).out)["same"] is False

    rows = (trained / "STS-B" / "train.tsv").read_text().splitlines()
    (trained / "STS-B" / "train.tsv").write_text("\n".join(rows[:-1]))
    assert "its data changed" in call("queue rerun 2", code=2).err
    shutil.rmtree(trained)
    assert "Job 2 cannot be repeated" in call("queue rerun 2", code=2).err
