"""Published data sets load as their authors ship them."""

import os
from pathlib import Path

import pytest

from sb.search_spaces.suites import OwnTask
from sb.trainers.data.tasks.split_names import named_files
from sb.trainers.data.tasks.task_tables import labelled_tables
from sb.trainers.kinds.examples.describing import describe_task
from sb.trainers.kinds.examples.splits import read_task

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("name", "options", "rows", "classes", "leaks"),
    [
        ("trec", {}, {"train": 5452, "test": 500}, 50, 11),
        ("ag_news", {"columns": ("label", "title", "text")}, {"test": 2000}, 4, 0),
        ("banking77", {"label": "category"}, {"train": 10_003, "test": 3080}, 77, 7),
        ("tweeteval_emotion", {}, {"train": 3257, "dev": 374}, 4, 0),
        ("sst5", {}, {"train": 8544, "dev": 1101}, 5, 1),
        ("fomc", {}, {"train": 1903}, 3, 0),
    ],
)
def test_every_row_is_read(name, options, rows, classes, leaks):
    folder = Path(os.environ["SB_TEST_DATA"]) / "published" / name
    task, place = describe_task(OwnTask.of(name, **options), folder)
    tables = {split: labelled_tables(task, named_files(task, folder, split)) for split in rows}
    assert {split: sum(1 for table in found for _ in table.rows) for split, found in tables.items()} == rows
    assert len(task.labels) == classes
    used = sum(len(split.labels) for split in read_task(task, place).values())
    assert used == next(iter(rows.values())) + rows.get("dev", 0) - leaks
