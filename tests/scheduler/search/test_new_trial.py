"""Which trials a search tries first."""

from sb.scheduler.search.new_trial import new_trial


def test_a_search_of_lists_tries_each_combination_first_and_unlike_schedules_are_not_pruned(
    pretraining, store, tmp_path
):
    (tmp_path / "space.toml").write_text('masking = ["token", "word", "span"]\ndecay_fraction = [0.2, 1]')
    assert not pretraining("bert", trials=6, space=str(tmp_path / "space.toml")).prune
    store.move_job(1, "running")
    for score in range(6):
        store.add_report(new_trial(store, store.job(1)), 8, 1, score, {}, "done")
    assert len({str(trial.params) for trial in store.trials(1)}) == 6
