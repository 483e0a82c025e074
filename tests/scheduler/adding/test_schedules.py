"""A small task of one's own gets enough steps to learn."""

import pytest

from sb.scheduler.api import Bench


@pytest.mark.parametrize(
    ("rows", "settings", "first", "choices"),
    [(100, {}, 33, (33, 111)), (400, {}, 8, (8, 28)), (1300, {}, 3, (3, 10)), (100, {"epochs": 2}, 2, None)],
)
def test_few_rows_get_more_epochs(rows, settings, first, choices, model, tmp_path):
    lines = [f"{''.join('abcdefghij'[int(digit)] for digit in str(n))},{n % 2}" for n in range(rows)]
    (path := tmp_path / "t.csv").write_text("\n".join(["text,label", *lines]))
    (job,) = Bench().finetune(model(), "t", data=path, label_column="label", settings=settings)
    assert job.spec.settings["epochs"] == first
    assert getattr(job.spec.space.get("epochs"), "values", None) == choices


def test_glue_keeps_the_papers_epochs_however_few_its_rows(model, finetune):
    (job,) = finetune(model())
    assert (job.spec.settings["epochs"], job.spec.space["epochs"].values) == (10, (3, 10))
