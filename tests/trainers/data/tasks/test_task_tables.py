"""Texts with no labels, or with labels in a file of their own."""

from dataclasses import replace

import pytest
from own_tables import FRAME, TEXTS, examples, read, table

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import TASKS
from sb.trainers.data.tasks.task_tables import unlabelled_rows


def test_another_table_of_four_columns_does_not_pass_for_cola(tmp_path):
    cola, path = TASKS["cola"], tmp_path / "new.tsv"
    path.write_text("gj04\t1\t\tA sentence.\n")
    assert list(unlabelled_rows(cola, [path])) == [(("A sentence.",), [])]
    path.write_text("id\tstars\treview\tauthor\n7\t1\tA sentence.\tsomeone\n")
    with pytest.raises(InputError, match="no column is named 'sentence'"):
        list(unlabelled_rows(cola, [path]))


@pytest.mark.parametrize("columns", [["Review Text"], ["Review Text", "id"]])
def test_unlabelled_texts_survive_a_spreadsheet(columns, tmp_path):
    FRAME[columns].to_csv(tmp_path / "new.csv", index=False)
    assert list(unlabelled_rows(replace(TASKS["sst2"], texts=[["review text"]]), [tmp_path / "new.csv"])) == [
        ((text,), []) for text in TEXTS
    ]


ONE = replace(TASKS["sst2"], texts=(("text",),))


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", 'text\nup\n""\n\ndown\n\n\n', ["up", "", "", "down"]),
        ("a.csv", "id,text\n1,up\n2,\n,\n\n4,down\n", ["up", "", "", "down"]),
        ("a.tsv", 'text\n"up\nand\n\nup"\ndown\n', ["up\nand\n\nup", "down"]),
        ("a.tsv", 'text\n"up" it went\n"down\na 12" nail\n', ['"up" it went', '"down', 'a 12" nail']),
        ("a.txt", "text\nup, up\ntext\n", ["up, up", "text"]),
        ("a.jsonl", '{"text": null}\n{"text": "up"}', ["", "up"]),
    ],
)
def test_every_row_of_unlabelled_texts_is_kept(name, content, texts, tmp_path):
    (tmp_path / name).write_text(content)
    assert [text for (text,), _ in unlabelled_rows(ONE, [tmp_path / name])] == texts


def test_named_columns_make_the_first_line_a_text(tmp_path):
    (tmp_path / "a.txt").write_text("up, up\ntext\ndown\n")
    assert [text for (text,), _ in unlabelled_rows(ONE, [tmp_path / "a.txt"], names=["text"])] == [
        "up, up",
        "text",
        "down",
    ]


@pytest.mark.parametrize(
    "names", ["{}_text.txt {}_labels.txt", "{}.txt {}.labels", "X_{}.txt y_{}.txt", "my.{}.text my.{}.label"]
)
def test_texts_and_labels_in_separate_files(names, tmp_path):
    rows = {"train": [('"a\tb', "up"), ("c, d", "down"), ("e", "up")], "val": [("f", "down"), ("g", "up")]}
    for split, pairs in rows.items():
        texts, labels = (tmp_path / name.format(split) for name in names.split())
        texts.write_text("".join(f"{text} \n" for text, _ in pairs) + "\n")
        labels.write_text("\n".join(str(int(label == "down")) for _, label in pairs))
    (tmp_path / "mapping.txt").write_text("1\tdown\n0\tup")
    assert examples(tmp_path) == {"train": rows["train"], "dev": rows["val"]}
    assert not read(tmp_path)[1]["train"].remarks
    labels.write_text("0\n1\n0\n")
    with pytest.raises(InputError, match=f"{labels.name}, line 3: {texts.name} has ended"):
        read(tmp_path)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sb.trainers.data.tasks.task_tables.MAX_ROWS", 40)
    read(table(tmp_path, "ab" * 20))
    with pytest.raises(InputError, match="limit for a split: 40 rows"):
        read(table(tmp_path, "ab" * 20 + "a"))


def test_texts_and_labels_in_another_order_are_refused(tmp_path):
    FRAME[["id", "Review Text"]].to_csv(tmp_path / "train_texts.csv", index=False)
    FRAME[["id", "Mood"]].to_csv(tmp_path / "train_labels.csv", index=False)
    assert sum(map(len, examples(tmp_path).values())) == len(FRAME)
    FRAME[["id", "Mood"]][::-1].to_csv(tmp_path / "train_labels.csv", index=False)
    with pytest.raises(InputError, match=r"line 2: the id is '0', and in train_labels\.csv '39'"):
        read(tmp_path)


def test_a_first_word_that_could_be_a_label_stays_in_its_text(tmp_path):
    task = replace(ONE, own=True, bare_columns=("label", "text"))
    (tmp_path / "a.txt").write_text("positive up we go\nnegative down\n")
    assert [text for (text,), _ in unlabelled_rows(task, [tmp_path / "a.txt"])] == ["up we go", "down"]
    for content in ("Positive vibes only\n10 minutes in I left\nso so\n", "mood,review\npositive,up\nnegative,down\n"):
        (tmp_path / "a.txt").write_text(content)
        with pytest.raises(InputError, match="no column is named 'text'"):
            list(unlabelled_rows(task, [tmp_path / "a.txt"]))


@pytest.mark.parametrize(
    ("names", "content", "count"), [("id,text", "1,up\n2,Text\n3,down\n", 3), ("text", "up\nCall, text, write\n", 2)]
)
def test_a_row_that_holds_a_columns_name_is_no_header(names, content, count, tmp_path):
    (tmp_path / "a.txt").write_text(content)
    assert len(list(unlabelled_rows(ONE, [tmp_path / "a.txt"], names=names.split(",")))) == count


def test_a_title_with_no_body_is_an_example(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,mood\n" + "".join(f"x{n},y,up\nz{n},,down\n" for n in range(10)))
    assert sum(len(split.labels) for split in read(tmp_path / "a.csv", texts=("a", "b"))[1].values()) == 20
