"""Only scores that were measured alike are ranked together."""

import csv

import pytest

from sb.cli.results.formats import markdown, spreadsheet
from sb.cli.results.sheets import ranked, sheets
from sb.cli.results.terminal import show_leaderboard
from sb.search_spaces.tasks import GLUE, Suite
from sb.store.results.leaderboard import Row, paper_rows

MINE = Suite("t", {"t": "t"})


def row(model, score, metric="accuracy", data="aaaaaaaa", suite=MINE, **more):
    scores, metrics, sets = (dict.fromkeys(suite.titles, value) for value in (score, metric, data))
    return Row(model, "local", "best", suite, scores, score, metrics=metrics, data=sets, **more)


def test_another_metric_or_other_data_opens_another_table(capsys):
    rows = [row("a", 70), row("b", 90, metric="f1"), row("c", 95, data="bbbbbbbb"), row("d", 80)]
    assert {sheet.caption: [line[:2] for line in sheet.lines] for sheet in sheets(rows, False)} == {
        "Dev scores on t (t by accuracy; t on data aaaaaa)": [["1", "d"], ["2", "a"]],
        "Dev scores on t (t by f1; t on data aaaaaa)": [["1", "b"]],
        "Dev scores on t (t by accuracy; t on data bbbbbb)": [["1", "c"]],
    }
    assert "by f1" in markdown(sheets(rows, False)[1])
    lines = list(csv.DictReader(spreadsheet(rows, False).splitlines()))
    assert [line["table"] + line["t.metric"][0] for line in lines] == ["1a", "2f", "3a", "1a"]
    show_leaderboard(rows)
    assert capsys.readouterr().out.count("AVG") == 3


@pytest.mark.parametrize(("has_other_data", "sizes"), [(False, [7]), (True, [1, 6])])
def test_only_official_data_are_ranked_with_the_papers_rows(has_other_data, sizes):
    rows = [row("mine", 99, suite=GLUE, has_other_data=has_other_data), *paper_rows()]
    assert [len(sheet.lines) for sheet in sheets(rows, False)] == sizes
    assert sheets(rows, False)[-1].lines[-1][:2] == ["-", "BERT-Base"]  # it has an average, but no scores


def test_rows_that_print_the_same_average_share_a_rank():
    rows = [row("none", None), row("low", 60), row("a", 70.001), row("b", 70.004)]
    assert [(rank, found.model) for rank, found in ranked(rows)] == [(1, "a"), (1, "b"), (3, "low"), (None, "none")]
