"""The same examples in every form that people keep them in."""

import csv
import json

import datasets
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import TASKS
from sb.trainers.data.tasks.split_names import task_folder
from sb.trainers.jobs.task_data import TaskLoader
from sb.trainers.kinds.examples.splits import data_fingerprint, read_task

RTE = TASKS["rte"]
TEXTS = [('"Go," he said.', "n/a"), ('An "open quote', "null"), ("Café; naïve, 3|4", 'it ends"'), ("007", "")]
NAMES = ["entailment", "not_entailment", "not_entailment", "entailment"]
LABELS = [0, 1, 1, 0]
ROWS = [[*pair, name] for pair, name in zip(TEXTS, NAMES, strict=True)]
HEADER = ["sentence1", "sentence2", "label"]
GLUE_TSV = "".join(
    f"{index}\t" + "\t".join(row) + "\n" for index, row in zip(["index", *"0123"], [HEADER, *ROWS], strict=True)
)


def both_splits(folder, suffix, write, dev="dev"):
    for name in ("train", dev):
        path = folder / f"{name}{suffix}"
        path.write_bytes(write.encode()) if isinstance(write, str) else write(path)
    return folder


def frame(header=HEADER, labels=NAMES):
    return pandas.DataFrame([[*pair, label] for pair, label in zip(TEXTS, labels, strict=True)], columns=header)


def hub_parquet(names):
    features = datasets.Features(
        {
            "sentence1": datasets.Value("string"),
            "sentence2": datasets.Value("string"),
            "label": datasets.ClassLabel(names=names),
        }
    )
    return datasets.Dataset.from_dict(
        frame(labels=[names.index(name) for name in NAMES]).to_dict("list"), features
    ).to_parquet


FORMS = {
    "glue": (".tsv", GLUE_TSV),
    "windows": (".tsv", "\ufeff" + GLUE_TSV.replace("\n", "\r\n")),
    "title and empty rows": (".TSV", "RTE, my copy\n\n" + GLUE_TSV.replace("\n", "\n\t\t\t\n") + "\n"),
    "letter case": (".txt", GLUE_TSV.replace("sentence1", " Sentence 1").replace("not_entailment", "Not Entailment")),
    "quoted tsv": (".tsv", lambda path: frame().to_csv(path, sep="\t")),
    "all quoted tsv": (".tsv", lambda path: frame().to_csv(path, sep="\t", quoting=csv.QUOTE_ALL, index=False)),
    "csv": (".csv", lambda path: frame(["premise", "hypothesis", "label"], LABELS).to_csv(path)),
    "semicolons": (".csv", lambda path: frame(labels=map(float, LABELS)).to_csv(path, sep=";", index=False)),
    "json lines": (".jsonl", lambda path: frame(labels=LABELS).to_json(path, orient="records", lines=True)),
    "parquet": (".parquet", lambda path: frame().to_parquet(path)),
    "hub": ("-00000-of-00001.parquet", lambda path: hub_parquet(["entailment", "not_entailment"])(path)),
    "other label order": (".parquet", lambda path: hub_parquet(["not_entailment", "entailment"])(path)),
}


@pytest.mark.parametrize("dev", ["dev", "val", "Validation"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_examples(form, dev, tmp_path):
    splits = read_task(RTE, both_splits(tmp_path, *FORMS[form], dev))
    assert [(split.texts, split.labels) for split in splits.values()] == [(TEXTS, LABELS)] * 2


@given(
    st.lists(st.tuples(*[st.text('ab ",;\t\n', max_size=6).map(str.strip)] * 2), min_size=2, max_size=5),
    st.sampled_from(",;"),
)
def test_any_text_survives_a_csv_writer(tmp_path_factory, texts, separator):
    texts = [*texts, ("a", "b")]

    def write(path):
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([HEADER, *([*pair, 1] for pair in texts)])

    assert read_task(RTE, both_splits(tmp_path_factory.mktemp("csv"), ".csv", write))["dev"].texts == texts


def test_quotes_in_glues_tsv_never_join_rows(tmp_path):
    text = 'sentence\tlabel\n"opens here\t1\ncloses here"\t0\n"whole"\t1\n'
    assert read_task(TASKS["sst2"], both_splits(tmp_path, ".tsv", text))["dev"].texts == [
        ('"opens here',),
        ('closes here"',),
        ('"whole"',),
    ]


@pytest.mark.parametrize(
    ("task", "text", "texts", "labels"),
    [
        ("cola", "gj04\t1\t\tWe ran.\ngj04\t0\t*\tRan we the.", [("We ran.",), ("Ran we the.",)], [1, 0]),
        (
            "mrpc",
            "\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\n1\t7\t8\ta\tb\n0\t5\t6\tc\td\n",
            [("a", "b"), ("c", "d")],
            [1, 0],
        ),
        (
            "mnli",
            "sentence1\tsentence2\tlabel1\tgold_label\na\tb\tneutral\tcontradiction\nc\td\tneutral\tentailment\n",
            [("a", "b"), ("c", "d")],
            [2, 0],
        ),
        ("cola", "gj04\t1\t\ta\t\ngj04\t0\t*\tb\t\n", [("a",), ("b",)], [1, 0]),
        ("qnli", "sentence\tquestion\tlabel\nb\ta\tentailment\nd\tc\t1\n", [("a", "b"), ("c", "d")], [0, 1]),
        ("stsb", "sentence1;sentence2;score\na;b;3,8\nc;d;5.000\n", [("a", "b"), ("c", "d")], [3.8, 5]),
    ],
)
def test_each_tasks_own_columns(task, text, texts, labels, tmp_path):
    split = read_task(TASKS[task], both_splits(tmp_path, ".tsv", text))["train"]
    assert (split.texts, split.labels) == (texts, labels)


def test_the_hubs_float32_scores_are_the_same_data(tmp_path):
    table, found = frame(labels=[3.8, 0.2, 2.667, 5.0]), []
    for suffix, write in ((".csv", table.to_csv), (".parquet", table.astype({"label": "float32"}).to_parquet)):
        (tmp_path / suffix).mkdir()
        found.append(data_fingerprint(read_task(TASKS["stsb"], both_splits(tmp_path / suffix, suffix, write))))
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".tsv", GLUE_TSV + "4\tonly one\tentailment\n", "train.tsv, line 6: 3 fields"),
        (".tsv", GLUE_TSV + "4\ta\tb\tentailment\textra\n", "line 6: 5 fields"),
        (".tsv", GLUE_TSV + "\n4\ta\tb\tmaybe\n", "line 7: unknown label 'maybe'"),
        (".tsv", GLUE_TSV + "4\ta\tb\t-1\n", "line 6: the example is unlabelled"),
        (".tsv", GLUE_TSV.replace("label", "verdict"), "no column is named 'label'.*'verdict'"),
        (".tsv", GLUE_TSV.replace("index", "label"), "two columns"),
        (".csv", 'sentence1,sentence2,label\n"a\nb",c,0\n"open,d,1\n', "line 4: a quote"),
        (".csv", "sentence1,sentence2,label\n", "0 examples"),
        (".csv", "", "is empty"),
        (".csv", "sentence1,sentence2,label\na,,0\nb,,1\n", "no text at all in its sentence2"),
        (".jsonl", json.dumps(dict(zip(HEADER, ["a", None, 0], strict=True))), "line 1: a text is missing"),
        (".jsonl", "\n{broken", "line 2: not JSON Lines"),
        (".parquet", "text", "Cannot read .*train.parquet"),
        (".tsv", lambda path: path.write_text(GLUE_TSV, encoding="utf-32"), "line 1: cannot decode"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(suffix, text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_task(RTE, both_splits(tmp_path, suffix, text))


def test_unclear_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="no folder for rte"):
        task_folder(RTE, tmp_path)
    both_splits(tmp_path, "-00000-of-00002.tsv", GLUE_TSV)
    with pytest.raises(InputError, match="1 of the 2 parts"):
        read_task(RTE, tmp_path)
    both_splits(tmp_path, "-00001-of-00002.tsv", GLUE_TSV)
    assert read_task(RTE, task_folder(RTE, tmp_path))["dev"].labels == LABELS * 2
    both_splits(tmp_path, *FORMS["csv"])
    with pytest.raises(InputError, match="several train files"):
        read_task(RTE, tmp_path)


def test_another_tasks_folder_is_refused(tmp_path):
    (tmp_path / "QNLI").mkdir()
    with pytest.raises(InputError, match="folder of qnli"):
        task_folder(RTE, both_splits(tmp_path / "QNLI", ".tsv", GLUE_TSV))


def test_tokens_are_transformers_and_are_cached(language, tokenizer, tmp_path, monkeypatch):
    long = [("kala mine " * 30, "rosu."), ("tepi " * 25, "sano kuli " * 20), ("lima.", "")]
    expected = tokenizer.stock([a for a, _ in long], [b for _, b in long], truncation="longest_first")
    found = tokenizer.encode_examples(long)
    assert found.ids.tolist() == [item for ids in expected["input_ids"] for item in ids]
    assert found.types.tolist() == [item for types in expected["token_type_ids"] for item in types]
    assert tokenizer.encode_examples([("a [SEP] b [MASK]",)]).ids.tolist().count(tokenizer.token_id("sep")) == 1

    first = TaskLoader(tokenizer, tmp_path).load(RTE, str(language / "glue" / "RTE"))
    monkeypatch.setattr(tokenizer, "encode_examples", None)
    again = TaskLoader(tokenizer, tmp_path).load(RTE, str(language / "glue" / "RTE"))
    assert again.splits["dev"].encoded.inputs.ids.tolist() == first.splits["dev"].encoded.inputs.ids.tolist()
