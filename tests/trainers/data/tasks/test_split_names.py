"""Which file is which split."""

import pytest
from own_tables import read, table

from sb.search_spaces.errors import InputError


@pytest.mark.parametrize(
    ("train", "dev", "unused"),
    [
        ("sst_train.txt", "sst_dev.txt", []),
        ("train.csv", "dev_set.csv", ["extra.csv"]),
        ("TrainData.csv", "eval.csv", ["eval_results.txt"]),
        ("licensing_train.csv", "licensing_dev.csv", []),
        ("cooking.train", "cooking.valid", []),
        ("train_5500.label", "val.csv", []),
        ("train.csv", "dev.csv", ["eval.csv", "train.xlsx", "train_old.csv"]),
        ("train.csv", None, ["dev_notes.txt", "train_dev.csv"]),
    ],
)
def test_usual_names_are_known_and_other_files_are_named(train, dev, unused, tmp_path):
    for name in (*unused, "README.md", ".DS_Store"):
        (tmp_path / name).write_text("?")
    table(tmp_path, "ab" * 10, train)
    if dev:
        (tmp_path / dev).write_text("review_text,mood\nx,a\ny,b\nz,a\n")
    splits = read(tmp_path)[1]
    assert [len(split.labels) for split in splits.values()] == ([20, 3] if dev else [18, 2])
    assert splits["train"].remarks == [f"Not used: {', '.join(unused)}."] * bool(unused)


def test_two_files_that_may_be_the_training_set_are_refused(tmp_path):
    table(tmp_path, "ab" * 10, "a_train.csv"), table(tmp_path, "ab" * 10, "b_train.csv")
    with pytest.raises(InputError, match=r"several train files: a_train\.csv, b_train\.csv"):
        read(tmp_path)


def test_a_folder_that_is_passed_over_is_named(tmp_path):
    table(tmp_path, "ab" * 10, "train.csv")
    for name in ("dev", ".git"):
        (tmp_path / name).mkdir()
    assert read(tmp_path)[1]["train"].remarks == ["Not used: dev/."]


def test_the_test_file_never_stands_in_for_a_training_file_that_cannot_be_read(tmp_path):
    table(tmp_path, "ab" * 10, "test.csv"), (tmp_path / "train.pkl").write_text("?")
    with pytest.raises(InputError, match="has no train file"):
        read(tmp_path)
