"""A user's table becomes a task."""

import datasets
import pytest
from own_tables import FRAME, LABELS, TEXTS, examples, read, table, write_xlsx

from sb.search_spaces.errors import InputError
from sb.trainers.kinds.examples.splits import data_facts, read_task

FORMS = {
    "excel.csv": lambda path: FRAME.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n"),
    "titled.csv": lambda path: path.write_text(
        "sep=;\nMy reviews;;\n;;\n" + FRAME.to_csv(sep=";", index=False) + ";;\n"
    ),
    "joined.csv": lambda path: path.write_text(FRAME[:9].to_csv(index=False) + FRAME[9:].to_csv(index=False)),
    "cased.csv": lambda path: FRAME.assign(Mood=[y.title() + " " if n % 3 else y for n, y in enumerate(LABELS)]).to_csv(
        path
    ),
    "data.tsv": lambda path: FRAME.to_csv(path, sep="\t"),
    "data.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "array.json": lambda path: FRAME.to_json(path, orient="records", indent=1),
    "data.csv.gz": FRAME.to_csv,
    "data.jsonl.xz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "unicode.txt": lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "apostrophes.csv": lambda path: FRAME.to_csv(path, quotechar="'"),
    "book.xlsx": lambda path: write_xlsx(path, [["Notes"]], [["Reviews"], list(FRAME), *FRAME.to_numpy()]),
    "data.parquet": FRAME.to_parquet,
    "numbered.parquet": lambda path: datasets.Dataset.from_pandas(FRAME).class_encode_column("Mood").to_parquet(path),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_examples_and_the_same_split(name, tmp_path):
    FRAME.to_csv(tmp_path / "clean.csv")
    (tmp_path / "folder").mkdir()
    FORMS[name](tmp_path / "folder" / name)
    found = examples(tmp_path / "folder")
    assert found == examples(tmp_path / "clean.csv")
    assert sorted(found["train"] + found["dev"]) == sorted(zip(TEXTS, LABELS, strict=True))
    assert sorted(label for _, label in found["dev"]) == ["bad", "good", "n/a", "null"]


@pytest.mark.parametrize(
    ("labels", "metric", "classes", "span"),
    [
        (["-1", "10", "2.0", "2"], None, ("-1", "2", "10"), None),
        (["A+", "A-", "A", "A", "Ａ."], "MCC", ("A", "A+", "A-"), None),
        (["1", "5", "3"], "pearson", (), (1, 4)),
        (["-2,5", "1,250", "7"], None, (), (-2.5, 9.5)),
        (["1000.5", "2e3"], None, (), (1000.5, 999.5)),
    ],
)
def test_classes_and_scores_are_told_apart(labels, metric, classes, span, tmp_path):
    task, splits = read(table(tmp_path, labels * 10), metric)
    assert task.labels == classes
    if span:
        assert (task.offset, task.top_score) == span
        assert (min(splits["train"].labels), max(splits["train"].labels)) == (0, task.top_score)


@pytest.mark.parametrize(
    ("labels", "metric", "message"),
    [
        (["a", "b", ""] * 9, None, "line 4: the label is missing"),
        (["a", "A"] * 9, None, "two different labels"),
        (["0.5", "1.5", "2.5", "n/a"] * 9, None, "line 5: the label is missing"),
        (["0.5", "1.5", "2.5", "high"] * 9, None, "line 5: the label 'high' is not a plain number"),
        (["1,250", "7"] * 9, None, "line 2: '1,250' is ambiguous"),
        (["1.250", "7,5"] * 9, None, "line 3: '7,5' is ambiguous"),
        (["a", "b"] * 9, "spearman", "not a plain number"),
        (range(40), None, "40 different whole numbers"),
        ([f"{n}%" for n in range(40)], None, "too many for classes"),
        (["a", "b", "c"] * 9, "f1", "Use macro_f1"),
        (["a", "b"], None, "too few different examples"),
        (["a", "b"] * 9, "acuracy", "Did you mean 'accuracy'"),
    ],
)
def test_a_table_that_is_ambiguous_or_wrong_names_the_cause(labels, metric, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(table(tmp_path, labels), metric)


@pytest.mark.parametrize("name", ["train.csv", "dev.csv"])
@pytest.mark.parametrize("labels", [[0.5, 1.5], [0, 1]])
@pytest.mark.parametrize("text", ["Total:", ""])
def test_a_spreadsheets_total_is_no_example(text, labels, name, tmp_path):
    table(tmp_path, labels * 9, "train.csv")
    with table(tmp_path, labels * 9, name).open("a") as file:
        file.write(f"{text};18\n")
    with pytest.raises(InputError, match=f"{name}, line 20: the last row looks like a total"):
        read(tmp_path)


@pytest.mark.parametrize(("labels", "last"), [([0.5, 1.5], ":-);2"), ([0, 1], "mean;0"), ("ab", "total;c")])
def test_a_last_row_that_is_an_example_stays(labels, last, tmp_path):
    with table(tmp_path, labels * 9).open("a") as file:
        file.write(f"{last}\n")
    assert sum(map(len, examples(tmp_path).values())) == 19


def test_classes_that_a_file_names_are_never_merged(tmp_path):
    features = datasets.Features(
        review_text=datasets.Value("string"), mood=datasets.ClassLabel(names=["US", "us", "x"])
    )
    columns = {"review_text": TEXTS[:30], "mood": [0, 1, 2] * 10}
    datasets.Dataset.from_dict(columns, features).to_parquet(tmp_path / "data.parquet")
    assert sorted(read(tmp_path)[1]["dev"].labels) == [0, 1, 2]


@pytest.mark.parametrize(
    ("labels", "chosen", "positive"),
    [
        (["fraud", "ok", "OK"], None, "fraud"),
        (["ham", "ham", "spam"], None, "spam"),
        (["a", "b"], None, "b"),
        (["0", "1", "1.0"], None, "1"),
        (["No", "Yes", "Yes"], None, "Yes"),
        (["FALSE", "TRUE", "TRUE"], None, "TRUE"),
        (["1", "2", "2"], None, "1"),
        (["fraud", "ok", "ok"], "OK", "ok"),
        (["0", "1"], "0.0", "0"),
    ],
)
def test_f1_is_of_the_rarer_class_unless_the_labels_or_the_user_say(labels, chosen, positive, tmp_path):
    task, _ = read(table(tmp_path, labels * 10), positive=chosen)
    assert task.labels[task.positive] == positive
    assert task.metrics[0] == ("f1" if chosen else "accuracy")


def test_the_f1_of_another_class_is_another_score(tmp_path):
    path = table(tmp_path, "ab" * 10)
    assert len({data_facts(*read(path, "f1", positive=name)).data for name in "ab"}) == 2
    assert len({data_facts(*read(path, "accuracy", positive=name)).data for name in "ab"}) == 1


@pytest.mark.parametrize(("labels", "message"), [("ab", "Unknown --positive class 'c'"), ("abc", "for two classes")])
def test_a_positive_class_must_be_one_of_two(labels, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(table(tmp_path, labels * 10), "accuracy", positive="c")


@pytest.mark.parametrize("changed", [[150, 450], [1.5, 3.5], [2.5, 4.5]])
def test_scores_that_change_their_range_after_queueing_are_refused(changed, tmp_path):
    task, _ = read(table(tmp_path, [1.5, 4.5] * 10))
    with pytest.raises(InputError, match=r"ran from 1\.5 to 4\.5 when the job was queued"):
        read_task(task, table(tmp_path, changed * 10))


def test_a_row_with_no_text_is_refused(tmp_path):
    with table(tmp_path, "ab" * 10).open("a") as file:
        file.write(" ;a\n")
    with pytest.raises(InputError, match="line 22: a text is missing"):
        read(tmp_path)


def test_the_limit_on_classes_is_named(tmp_path):
    with pytest.raises(InputError, match=r"1,001 different labels .* The limit is 1,000"):
        read(table(tmp_path, [f"c{n}" for n in range(1001)] * 3))
