"""The published forms of each kind give the same examples, and bad ones are refused with their place."""

import json

import datasets
import pytest
from kind_files import ASKED, CHOSEN, FLAT, LABELLED, TAGGED, columns, examples, write

from own_kinds import write_task
from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import find_task
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.describing import describe_task
from sb.trainers.kinds.examples.portions import sample
from sb.trainers.kinds.examples.splits import read_with_test


def on_the_hub(records, **features):
    data = datasets.Dataset.from_list(records)
    return data.cast(datasets.Features(data.features | features))


NUMBERED_TAGS = [{"tokens": words, "ner_tags": [0, 0, 1, 2, 0]} for words, _ in TAGGED]
TAG_FORMS = {
    "a.conll": columns(lambda _, word, tag: f"{word}\t{tag}\n", gap="\t\n"),
    "eng.train": "-DOCSTART- -X- -X- O\n\n" + columns(lambda _, word, tag: f"{word} NN I-NP {tag}\r\n"),
    "b.tsv": "Word\tTag\n" + columns(lambda _, word, tag: f"{word}\t{tag}\n", gap="\n\n"),
    "c.iob2": columns(lambda n, word, tag: f"{n}\t{word}\t{tag}\t-\tme\n", "# text = a b c\n"),
    "d.conllu": columns(
        lambda n, word, tag: f"{n}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n", "# id = 1\n1-2" + "\t_" * 9 + "\n"
    ),
    "e.jsonl": [{"Tokens": words, "Tags": tags} for words, tags in TAGGED],
    "f.csv": [{"words": words, "labels": tags} for words, tags in TAGGED],
    "g.parquet": on_the_hub(NUMBERED_TAGS, ner_tags=datasets.List(datasets.ClassLabel(names=["O", "B-loc", "I-loc"]))),
}


@pytest.mark.parametrize("name", TAG_FORMS)
def test_tags(name, tmp_path):
    assert examples(write(tmp_path, name, TAG_FORMS[name])) == ("tokens", TAGGED)


def numbers(labels):
    return ["abc".index(label) for label in labels]


LABEL_FORMS = {
    "a.jsonl": [{"text": text} | ({"labels": labels} if labels else {}) for text, labels in LABELLED],
    "b.csv": [{"text": text, "label": " | ".join(labels)} for text, labels in LABELLED],
    "c.csv": [{"text": text, "label": labels} for text, labels in LABELLED],
    "d.csv": [{"id": n, "text": t} | {k: int(k in labels) for k in "abc"} for n, (t, labels) in enumerate(LABELLED)],
    "named.csv": [{"text": text, "label": ",".join(map(str, numbers(labels)))} for text, labels in LABELLED],
    "named.jsonl": [{"text": text, "labels": [int(k in labels) for k in "abc"]} for text, labels in LABELLED],
    "e.parquet": on_the_hub(
        [{"text": text, "labels": numbers(labels)} for text, labels in LABELLED],
        labels=datasets.List(datasets.ClassLabel(names=list("abc"))),
    ),
}


@pytest.mark.parametrize("name", LABEL_FORMS)
def test_several_labels(name, tmp_path):
    if name.startswith("named"):
        (tmp_path / "labels.txt").write_text("a\nb\nc")
    found = examples(write(tmp_path, name, LABEL_FORMS[name]))
    assert found == ("multilabel", [([text], labels) for text, labels in LABELLED])


def listed(answers):
    return [{"text": text, "answer_start": start} for text, start in answers]


ARTICLES = [{"paragraphs": [{"context": c, "qas": [{"question": q, "answers": listed(a)}]}]} for q, c, a in ASKED]
QUESTION_FORMS = {
    "a.json": json.dumps({"version": "v2.0", "data": ARTICLES}),
    "b.json": json.dumps({"data": ARTICLES}, indent=2),
    "c.jsonl": FLAT,
    "d.csv": FLAT,
    "e.parquet": datasets.Dataset.from_list(FLAT),
}


@pytest.mark.parametrize("name", QUESTION_FORMS)
def test_questions(name, tmp_path):
    task, path = describe_task(OwnTask.of("mine"), write(tmp_path, name, QUESTION_FORMS[name]))
    split = kind_of(task).read([path])
    assert split.texts == [(question, passage.strip()) for question, passage, _ in ASKED]
    assert split.labels == [(("Rome", passage.strip().rindex("Rome")),) * len(a) for _, passage, a in ASKED]


CHOICE_FORMS = {
    "a.jsonl": [{"question": q, "options": o, "label": n} for q, o, n in CHOSEN],
    "b.csv": [{"question": q, **dict(zip("ABC", o, strict=True)), "answer": "ABC"[n]} for q, o, n in CHOSEN],
    "c.csv": [{"startphrase": q, **{f"ending{k}": o[k] for k in range(3)}, "label": n} for q, o, n in CHOSEN],
    "d.jsonl": [
        {"question": q, "choices": {"text": o, "label": list("123")}, "answerKey": str(n + 1)} for q, o, n in CHOSEN
    ],
    "e.jsonl": [
        {
            "question": {"stem": q, "choices": [{"text": t, "label": k} for t, k in zip(o, "ABC", strict=True)]},
            "answerKey": "ABC"[n],
        }
        for q, o, n in CHOSEN
    ],
    "f.jsonl": [{"context": q, "options": o, "answer": o[n]} for q, o, n in CHOSEN],
    "g.jsonl": [
        {"sentence": q, **{f"option{k + 1}": o[k] for k in range(3)}, "answer": str(n + 1)} for q, o, n in CHOSEN
    ],
}


@pytest.mark.parametrize("name", CHOICE_FORMS)
def test_choices(name, tmp_path):
    first = name in ("d.jsonl", "g.jsonl")  # these count from 1, and so do their predictions
    found = examples(write(tmp_path, name, CHOICE_FORMS[name]))
    assert found == ("choice", [([question, *options], label + first) for question, options, label in CHOSEN])


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.tsv", "text\tlabel\nann\tf\nbob\tm\n\ncy\tm\ndi\tf\n", {}),
        ("a.tsv", "ann\tf\nbob\tm\n\ncy\tm\ndi\tf\n", {"columns": ("text", "label")}),
        ("a.csv", "a,b,label\nx y,y z,0\nz,x,1\n", {"texts": ("a", "b")}),
        (
            "a.csv",
            "question,passage,answer\nis it,no way,no\nso,yes,yes\n",
            {"texts": ("question", "passage"), "label": "answer"},
        ),
        ("a.csv", "text,label,spam,seen\nx,a,0,1\ny,b,1,1\n", {}),
    ],
)
def test_tables_that_only_look_like_another_kind_stay_classes(name, content, options, tmp_path):
    assert examples(write(tmp_path, name, content), **options)[0] == "classes"


def test_kind_settles_a_doubt(tmp_path):
    path = write(tmp_path, "a.csv", [{"text": f"t {n}", "label": ["1,5", "2", "1", "2,5"][n % 4]} for n in range(12)])
    with pytest.raises(InputError, match=r"--kind multilabel.*--kind scores"):
        examples(path)
    assert [examples(path, kind=kind)[1][0][1] for kind in ("multilabel", "scores")] == [["1", "5"], 1.5]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.jsonl",
            [*TAG_FORMS["e.jsonl"], {"tokens": ["a"], "tags": ["O", "O"]}],
            r"a\.jsonl, line 13: 1 words, but 2",
        ),
        ("a.conll", "a\tO\nb\tB-x\n\nc\nd\tO\ne\tO\n", r"a\.conll, line 4: 1 columns, where 2"),
        ("a.jsonl", [*FLAT, FLAT[1] | {"context": "Paris"}], r"line 13: the answer 'Rome' is not in its passage"),
        (
            "a.jsonl",
            [*CHOICE_FORMS["a.jsonl"], {"question": "q", "options": ["a", "b"], "label": 2}],
            "line 13: the label '2' is none",
        ),
        (
            "a.csv",
            [*LABEL_FORMS["d.csv"], {"id": 0, "text": "t", "a": 2, "b": 0, "c": 0}],
            "line 26: a is '2', where 0 or 1",
        ),
    ],
)
def test_bad_examples_are_refused_with_their_line(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        examples(write(tmp_path, name, content), **{"label": "a,b,c"} if name == "a.csv" else {})


def test_a_class_that_only_the_test_set_has_is_refused_with_its_line(tmp_path):
    folder = write_task("tokens", tmp_path / "task")
    (folder / "test.conll").write_text("a\tO\nb\tB-person\n\nc\tO\nd\tB-animal\n")
    with pytest.raises(InputError, match=r"test\.conll, line 5: the tag 'B-animal' is not among the training set's"):
        read_with_test(*describe_task(OwnTask.of("mine"), folder))


@pytest.mark.parametrize("label", [{}, {"label": -1}, {"label": None}, {"label": "a"}])
def test_a_test_set_whose_labels_are_withheld_is_not_scored(label, tmp_path):
    write(tmp_path, "train.jsonl", [{"text": f"t {n}", "label": "ab"[n % 2]} for n in range(40)])
    write(tmp_path, "test.jsonl", [{"text": f"t {n}"} | label for n in range(30, 50)])
    task, splits = read_with_test(*describe_task(OwnTask.of("mine"), tmp_path))
    assert (task.has_test, list(splits)) == (False, ["train", "dev"])
    assert not {(f"t {n}",) for n in range(30, 50)} & set(splits["train"].texts)


def test_one_file_of_questions_is_split_by_article(tmp_path):
    _, splits = read_with_test(*describe_task(OwnTask.of("mine"), write_task("qa", tmp_path / "task", {"dev": 160})))
    assert [len(set(split.sources)) for split in splits.values()] == [36, 4]
    assert not set(splits["train"].sources) & set(splits["dev"].sources)


def test_wic_marks_its_word_and_copa_asks_its_question():
    pair = {"sentence1": "Go run now", "sentence2": "A run", "start1": 3, "end1": 6, "start2": 2, "end2": 5}
    assert kind_of(find_task("WiC")).texts_of(pair) == ("Go * run * now", "A * run *")
    event = {"premise": "It fell.", "question": "cause", "choice1": "a", "choice2": "b"}
    assert kind_of(find_task("COPA")).texts_of(event) == ("It fell. What was the cause of this?", "a", "b")


def test_a_lopsided_task_is_not_judged_by_accuracy_and_its_samples_keep_every_class(tmp_path):
    labels = ["a"] * 160 + ["b"] * 36 + ["c"] * 4
    path = write(tmp_path, "a.csv", [{"text": f"t {n}", "label": label} for n, label in enumerate(labels)])
    task, _ = describe_task(OwnTask.of("mine"), path)
    assert task.metrics[0] == "macro_f1"
    whole = kind_of(task).read([path])
    small, large, other = (sample(kind_of(task), whole, *how) for how in ((10, 0), (50, 0), (50, 1)))
    assert [[part.labels.count(n) for n in range(3)] for part in (small, large)] == [[7, 2, 1], [40, 9, 1]]
    assert set(small.texts) < set(large.texts) != set(other.texts)
