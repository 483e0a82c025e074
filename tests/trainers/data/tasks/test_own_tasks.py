"""Users' own tables and suites, as they save them."""

import csv
import random
from dataclasses import replace

import datasets
import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.adding.task_sources import requested_sources
from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import TASKS
from sb.store.workspace import Workspace
from sb.trainers.data.tasks.hub_tables import save_hub_tables
from sb.trainers.data.tasks.own_tasks import describe_task
from sb.trainers.data.tasks.task_files import read_task
from sb.trainers.data.tasks.task_tables import unlabelled_rows

TEXTS = ["n/a", "null", 'He said "no", twice.', "two\nlines", "=1+1", "Größe; 大", *(f"text {n}" for n in range(34))]
LABELS = [("good", "bad", "n/a", "null")[index % 4] for index in range(len(TEXTS))]
FRAME = pandas.DataFrame({"id": range(len(TEXTS)), "Review Text": TEXTS, "Mood": LABELS})


def read(path, metric=None, texts="review_text", label="mood"):
    task, place = describe_task(OwnTask.of("mine", texts, metric, label=label), path)
    return task, read_task(task, place)


def examples(path, **options):
    task, splits = read(path, **options)

    def meaning(label):
        return task.labels[int(label)].lower() if task.labels else pytest.approx(label + task.offset)

    return {
        name: [(texts[0], meaning(y)) for texts, y in zip(s.texts, s.labels, strict=True)] for name, s in splits.items()
    }


def table(folder, labels, name="data.csv", separator=";"):
    with (folder / name).open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [("review_text", "mood"), *((f"{name[0]}{n}{name[1]}", y) for n, y in enumerate(labels))]
        )
    return folder / name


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


def test_a_pair_and_its_mirror_stay_on_one_side(tmp_path):
    rows = [(*pair, n % 2) for n in range(60) for pair in ((f"caf\xe9 {n}", f"b{n}"), (f"b{n}", f"cafe\u0301 {n}."))]
    pandas.DataFrame(rows, columns=["a", "b", "mood"]).to_csv(tmp_path / "data.csv")
    train, dev = ({min(pair) for pair in part.texts} for part in read(tmp_path, texts=["a", "b"])[1].values())
    assert (len(train), len(dev), train & dev) == (54, 6, set())


def test_classes_that_a_file_names_are_never_merged(tmp_path):
    features = datasets.Features(
        review_text=datasets.Value("string"), mood=datasets.ClassLabel(names=["US", "us", "x"])
    )
    columns = {"review_text": TEXTS[:30], "mood": [0, 1, 2] * 10}
    datasets.Dataset.from_dict(columns, features).to_parquet(tmp_path / "data.parquet")
    assert sorted(read(tmp_path)[1]["dev"].labels) == [0, 1, 2]


def test_another_table_of_four_columns_does_not_pass_for_cola(tmp_path):
    cola, path = TASKS["cola"], tmp_path / "new.tsv"
    path.write_text("gj04\t1\t\tA sentence.\n")
    assert list(unlabelled_rows(cola, [path])) == [(("A sentence.",), [])]
    path.write_text("id\tstars\treview\tauthor\n7\t1\tA sentence.\tsomeone\n")
    with pytest.raises(InputError, match="no column is named 'sentence'"):
        list(unlabelled_rows(cola, [path]))


def test_a_dev_file_is_used_whole_and_a_test_file_never(tmp_path):
    table(tmp_path, "ab" * 10, "train.csv"), table(tmp_path, "ab" * 4, "test.csv")
    assert [len(part) for part in examples(tmp_path).values()] == [18, 2]
    table(tmp_path, "abb", "Validation.csv")
    assert [len(part) for part in examples(tmp_path).values()] == [20, 3]
    table(tmp_path, "abc", "Validation.csv")
    with pytest.raises(InputError, match="line 4: the label 'c' is not among the training set's"):
        read(tmp_path)


@pytest.mark.parametrize("columns", [["Review Text"], ["Review Text", "id"]])
def test_unlabelled_texts_survive_a_spreadsheet(columns, tmp_path):
    FRAME[columns].to_csv(tmp_path / "new.csv", index=False)
    assert list(unlabelled_rows(replace(TASKS["sst2"], texts=[["review text"]]), [tmp_path / "new.csv"])) == [
        ((text,), []) for text in TEXTS
    ]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_hub_data_set_is_copied_once_for_each_revision(suffix, tmp_path, monkeypatch):
    """`datasets` reads a folder of the Hub's layout under the same name as it would the Hub's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    with pytest.raises(InputError, match=r"(?s)someone/reviews.*a labelled file"):
        requested_sources(
            Workspace(tmp_path), FinetuneRequest("m", task="mine", data="someone/reviews", label_column="Mood")
        )
    (tmp_path / "someone/reviews/data").mkdir(parents=True)
    for split, rows in {"train": FRAME[:30], "validation": FRAME[30:], "test": FRAME[:4]}.items():
        getattr(rows, f"to_{suffix}")(f"someone/reviews/data/{split}-00000-of-00001.{suffix}", index=False)
    folders = []
    for revision in "aab":
        monkeypatch.setattr("sb.trainers.hub.dataset_revision", lambda name, revision=revision: revision * 40)
        folders.append(save_hub_tables("someone/reviews", None, tmp_path / "copies"))
    assert folders[0] == folders[1] != folders[2]
    expected = list(zip(TEXTS, LABELS, strict=True))
    assert examples(folders[0]) == {"train": expected[4:30], "dev": expected[30:]}


def suite(tmp_path, text, names=None):
    (tmp_path / "suite").mkdir(exist_ok=True)
    table(tmp_path / "suite", "ab" * 10)
    (tmp_path / "suite" / "mine.toml").write_text("\ufeff" + text)
    return requested_sources(
        Workspace(tmp_path), FinetuneRequest("m", task=names, suite=tmp_path / "suite" / "mine.toml")
    )


OWN = "[tasks.mood]\ndata = 'data.csv'\ntext-column = 'review_text'\nLabel = 'mood'\n"


def test_a_suite_mixes_own_tasks_with_glues(tmp_path):
    sources, group = suite(tmp_path, f"{OWN}metric = 'F1'\ntitle = 'Mood'\n[tasks.SST-2]\n")
    assert (group.name, group.titles) == ("mine", {"mood": "Mood", "sst2": "SST"})
    assert [(source.task.metrics[0], source.data) for source in sources] == [
        ("f1", str(tmp_path / "suite" / "data.csv")),
        ("accuracy", None),
    ]
    sources, same = suite(tmp_path, f"{OWN}[tasks.sst2]\n", "SST-2")
    assert ([source.task.name for source in sources], same.key) == (["sst2"], group.key)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "tables such as"),
        ("name = mine", "TOML"),
        (f"name = 'GLUE'\n{OWN}", "not all or glue"),
        (f"{OWN}metrc = 'f1'", "Did you mean 'metric'"),
        (f"{OWN}title = 3", "text in quotes"),
        (f"{OWN}[tasks.Mood]", "the same name"),
        ("[tasks.sst]\n[tasks.sst2]", "twice"),
        ("[tasks.other]", "other needs data"),
        (OWN.replace("data.csv", "dat.csv"), "Did you mean 'data.csv'"),
    ],
)
def test_a_wrong_suite_names_the_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        suite(tmp_path, text)
