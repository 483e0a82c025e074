"""Nothing that is scored is trained on."""

import json
import random
from dataclasses import asdict, replace

import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from own_tables import examples, read, table

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import TASKS, Task
from sb.trainers.kinds.examples.splits import read_task


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(st.integers(0, 40), st.sampled_from("abc"), st.booleans()), max_size=80))
def test_a_split_loses_no_row_shares_no_text_and_ignores_the_order(rows, tmp_path):
    rows = [(f"Text {n}" if upper else f"text  {n}", y) for n, y, upper in rows] + [
        (f"{y}{n}", y) for y in "abc" for n in "12"
    ]
    found = []
    for order in (rows, random.Random(0).sample(rows, len(rows))):
        pandas.DataFrame(order, columns=["review_text", "mood"]).to_csv(tmp_path / "data.csv")
        found.append({name: sorted(part) for name, part in examples(tmp_path / "data.csv").items()})
    train, dev = found[0].values()
    assert found[0] == found[1]
    assert sorted(train + dev) == sorted(rows)
    assert not {tuple(text.lower().split()) for text, _ in train} & {tuple(text.lower().split()) for text, _ in dev}


def test_a_pair_and_its_mirror_stay_on_one_side(tmp_path):
    rows = [(*pair, n % 2) for n in range(60) for pair in ((f"caf\xe9 {n}", f"b{n}"), (f"b{n}", f"cafe\u0301 {n}."))]
    pandas.DataFrame(rows, columns=["a", "b", "mood"]).to_csv(tmp_path / "data.csv")
    train, dev = ({min(pair) for pair in part.texts} for part in read(tmp_path, texts=["a", "b"])[1].values())
    assert (len(train), len(dev), train & dev) == (54, 6, set())


PREMISES = [(f"Premise {n}" + "." * (m == 1), f"hypothesis {n} {m}", m) for n in range(100) for m in range(3)]
CHAINS = [(f"question {n} {m}", f"question {n} {m + 1}", m % 2) for n in range(100) for m in range(3)]
TOPICS = [(f"topic {m}", f"tweet {n}", (n + m) % 2) for n in range(100) for m in range(3)]


def write_pairs(folder, rows):
    pandas.DataFrame(rows, columns=["a", "b", "mood"]).to_csv(folder / "data.csv")
    return read(folder, texts=["a", "b"])


def shared_texts(*parts):
    first, second = ({text.rstrip(".") for pair in part for text in pair} for part in parts)
    return first & second


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("rows", "shared"), [(PREMISES, 0), (CHAINS, 0), (TOPICS, 3)])
def test_pairs_that_share_a_text_stay_on_one_side_unless_it_is_a_topic(rows, shared, turned, tmp_path):
    rows = [(b, a, label) for a, b, label in rows] if turned else rows
    task, splits = write_pairs(tmp_path, rows)
    assert (len(splits["train"]), len(splits["dev"])) == (270, 30)
    assert len(shared_texts(splits["train"].texts, splits["dev"].texts)) == shared
    crossed = read_task(replace(task, folds=4), tmp_path / "data.csv")["dev"]
    assert len(shared_texts(crossed.texts[: crossed.folds[0]], crossed.texts[crossed.folds[0] :])) == shared
    _, shuffled = write_pairs(tmp_path, random.Random(0).sample(rows, len(rows)))
    assert sorted(shuffled["dev"].texts) == sorted(splits["dev"].texts)


def test_a_rare_class_among_linked_pairs_is_on_both_sides(tmp_path):
    rows = [(a, b, "a" if n in (0, 3) else "b") for n, (a, b, _) in enumerate(PREMISES)]
    assert [part.labels.count(0) for part in write_pairs(tmp_path, rows)[1].values()] == [1, 1]


def test_a_stored_task_of_the_first_release_keeps_its_split(tmp_path):
    task, _ = write_pairs(tmp_path, PREMISES)
    stored = json.loads(json.dumps(asdict(task)))
    assert Task.from_data(stored) == task
    del stored["links_pairs"]
    train, dev = read_task(Task.from_data(stored), tmp_path / "data.csv").values()
    assert (len(dev), bool(shared_texts(train.texts, dev.texts))) == (30, True)


def test_a_dev_file_is_used_whole_and_a_test_file_is_never_scored(tmp_path):
    table(tmp_path, "ab" * 10, "train.csv"), table(tmp_path, "ab" * 4, "test.csv")
    assert [len(part) for part in examples(tmp_path).values()] == [18, 2]
    table(tmp_path, "abb", "Validation.csv")
    assert [len(part) for part in examples(tmp_path).values()] == [20, 3]
    table(tmp_path, "abc", "Validation.csv")
    with pytest.raises(InputError, match="line 4: the label 'c' is not among the training set's"):
        read(tmp_path)


def write(folder, **splits):
    for name, rows in splits.items():
        pandas.DataFrame(rows, columns=["review_text", "mood"][: len(rows[0])]).to_csv(folder / f"{name}.csv")


ROWS = [(f"text {n}", "ab"[n % 2]) for n in range(40)]


def test_training_rows_that_dev_or_test_have_are_left_out_and_counted(tmp_path):
    dev = [("TEXT  0.", "b"), ROWS[1], ("new", "a")]
    write(tmp_path, train=ROWS + ROWS[:1], dev=dev, test=[("text 2",), ("other",)])
    assert examples(tmp_path) == {"train": ROWS[3:], "dev": dev}
    assert read(tmp_path)[1]["train"].remarks == [
        "The test set is not scored: no labels were found in test.csv.",
        "4 of 41 training rows are left out: their input is in dev or test.",
    ]


def test_a_test_file_does_not_move_the_split_that_sb_makes(tmp_path):
    write(tmp_path, train=ROWS)
    before = examples(tmp_path)
    write(tmp_path, test=ROWS[:20])
    assert examples(tmp_path) == {"train": [row for row in before["train"] if row in ROWS[20:]], "dev": before["dev"]}


def test_a_test_file_that_cannot_be_read_is_named_and_stops_nothing(tmp_path):
    write(tmp_path, train=ROWS[2:], dev=ROWS[:2])
    (tmp_path / "test.csv").write_text("id,other\n1,2\n")
    train = read(tmp_path)[1]["train"]
    assert len(train.labels) == 38
    assert "not searched" in train.remarks[0]


def test_a_training_set_that_is_all_in_dev_is_refused(tmp_path):
    write(tmp_path, train=ROWS * 2, dev=ROWS)
    with pytest.raises(InputError, match="80 of the 80 training rows"):
        read(tmp_path)


def test_glues_files_stay_as_they_are(tmp_path):
    for name in ("train.csv", "dev.csv"):
        (tmp_path / name).write_text("sentence,label\na,0\nb,1\n")
    assert read_task(TASKS["sst2"], tmp_path)["train"].texts == [("a",), ("b",)]
