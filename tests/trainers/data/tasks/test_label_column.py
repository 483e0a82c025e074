"""Labels that are missing, or several to a row, are never a class or a number."""

import re

import pytest
from own_tables import FRAME, read, table

from sb.search_spaces.errors import InputError


@pytest.mark.parametrize(
    ("others", "gap"),
    [
        *(("01", gap) for gap in ("NaN", "None", "n/a", "?", "", "-100")),
        *(("ab", gap) for gap in ("nan", "NA", "#N/A", "NULL", "[]", "-", "?")),
        (("0.0", "1.0"), "-100.0"),
        (("3", "14"), "-100"),
        (("1.5", "4.5"), "-999"),
    ],
)
def test_the_rows_with_no_label_are_named(others, gap, tmp_path):
    with pytest.raises(InputError, match=r"line 4: the label is missing.* 3 rows have none: lines 4, 7, 10\."):
        read(table(tmp_path, [*others, gap] * 3))


@pytest.mark.parametrize(
    ("labels", "count"),
    [
        (["0", "1", "0,2", "3"], 4),
        (["0", "1", "2,0"], 3),
        (["0,2", "1,3", "0,3"], 4),
        (["0,1,2", "1", "2"], 3),
        (["01", "02", "03", "01,02"], 3),
        (["0", "1", "0,2", "1,2", "1,1"], 3),
        (["cost", "size", "cost, size"], 2),
        (["a|b", "a|c", "b|c", "a|b|c"], 3),
        (["a b", "a", "b"], 2),
        (["[0, 1, 0]", "[1, 1, 0]"], 3),
        (["[0 1 0 0]", "[1 1 0 0]", ""], 4),
        (["['a', 'b']", "['c']", "[]"], 3),
    ],
)
def test_several_labels_in_a_cell_are_never_one_class_or_a_number(labels, count, tmp_path):
    path, may_be_scores = table(tmp_path, labels * 9), all(re.fullmatch(r"\d(,\d)?", label) for label in labels)
    assert len(read(path, kind="multilabel" if may_be_scores else None)[0].labels) == count
    with pytest.raises(InputError, match=f"looks like several labels. The column has {count} labels"):
        read(path, kind=None if may_be_scores else "classes")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"text": "x", "label": ["a"]}\n{"text": "y", "label": ["b", "c"]}\n'),
        ("a.txt", "__label__a x\n__label__b __label__c y\n"),
    ],
)
def test_nor_is_a_list_of_labels(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=r"line 2: .* has 3 labels"):
        read(tmp_path / name, texts=(), label=None, kind="classes")


@pytest.mark.parametrize(
    "labels",
    [
        ["Arts, Crafts", "Sci/Tech", "none"],
        ["good", "very good", "bad", "very bad", "fair"],
        ["C", "C++"],
        ["+", "-", "neutral"],
        ["[a]", "[b]"],
        ["[0,5)", "[5,9)"],
    ],
)
def test_a_class_may_have_a_separator_in_its_name(labels, tmp_path):
    assert set(read(table(tmp_path, labels * 9))[0].labels) == set(labels)


@pytest.mark.parametrize(
    ("labels", "metric", "top"),
    [
        (["1,5", "3,05"], None, 3.05),
        (["1,25", "4,75"], None, 4.75),
        (["1", "2,2"], None, 2.2),
        (["4", "4,5", "5,5"], None, 5.5),
        (["-1", "0,2"], None, 0.2),
        (["0", "0,2"], "spearman", 0.2),
    ],
)
def test_a_comma_is_a_decimal_comma_where_that_cannot_be_doubted(labels, metric, top, tmp_path):
    task, _ = read(table(tmp_path, labels * 10), metric)
    assert task.offset + task.top_score == pytest.approx(top)


def test_a_header_is_no_example_when_the_columns_are_named(tmp_path):
    with pytest.raises(InputError, match="line 1: this looks like a header"):
        read(table(tmp_path, "ab" * 9), texts=(), label=None, columns=("text", "label"))


@pytest.mark.parametrize("metric", ["f1", "matthews", "macro_f1"])
def test_a_dev_set_with_one_label_is_refused_unless_the_score_is_accuracy(metric, tmp_path):
    path = table(tmp_path, ["ok"] * 50 + ["fraud"])
    with pytest.raises(InputError, match=f"Every dev row .* has the label 'ok', so {metric} cannot"):
        read(path, metric)
    assert len(read(path, "accuracy")[1]["dev"].labels) == 5


def test_a_frame_saved_by_columns_is_not_taken_for_several_labels(tmp_path):
    FRAME.to_json(tmp_path / "a.json")
    with pytest.raises(InputError, match=r"line 1: this holds whole columns.*orient='records'"):
        read(tmp_path / "a.json")
