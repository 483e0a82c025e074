"""Examples as Python programs hold them."""

import numpy as np
import pandas
import pytest

from sb.scheduler.results.examples import example_texts
from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import TASKS
from sb.trainers.kinds import kind_of


@pytest.mark.parametrize(
    "examples",
    [
        ["a", "b"],
        np.array(["a", "b"]),
        pandas.Series(["a", "b"]),
        [{"text": "a"}, {"id": 7, "Sentence": "b", "label": "x"}],
        [{"review": "a"}, {"review": "b"}],
        {"text": ["a", "b"], "label": [0, 1]},
        pandas.DataFrame({"id": [1, 2], "sentence": ["a", "b"]}),
    ],
)
def test_the_values_are_the_texts(examples):
    assert example_texts(kind_of(TASKS["sst2"]), examples) == [("a",), ("b",)]


@pytest.mark.parametrize("pair", [("a", "b"), {"text": "a", "text_pair": "b"}, {"hypothesis": "b", "premise": "a"}])
def test_a_pair_keeps_its_order(pair):
    assert example_texts(kind_of(TASKS["rte"]), [pair]) == [("a", "b")]


@pytest.mark.parametrize(
    ("task", "examples", "message"),
    [
        ("sst2", "a", "not one text"),
        ("sst2", {"text": "a"}, "not one example"),
        ("sst2", ["a", float("nan")], "Example 1: a text is nan"),
        ("sst2", [{"title": "a", "body": "b"}], "no column is named 'sentence'"),
        ("rte", [{"text": "a", "label": "b"}], "no column is named 'sentence1'"),
    ],
)
def test_what_is_no_text_is_refused(task, examples, message):
    with pytest.raises(InputError, match=message):
        example_texts(kind_of(TASKS[task]), examples)
