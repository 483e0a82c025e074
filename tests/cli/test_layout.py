"""Tables and sentences in a given width."""

import re

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from sb.cli.layout import Column, table_lines
from sb.cli.output import say, show, show_table


def test_a_wide_table_is_split_into_blocks_that_repeat_its_keys(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "37")
    rows = [(1, "sentence-transformers/all-MiniLM-L12-v2", "57.50", "90.40", "88.22"), (2, "bert", "1.00", None, "-")]
    show_table(("#", "Model", "CoLA", "SST", "MRPC"), rows, right=("CoLA", "SST", "MRPC"), keys=2, names=("Model",))
    assert capsys.readouterr().out.splitlines() == [
        "#  Model                  CoLA    SST",
        "1  senten…MiniLM-L12-v2  57.50  90.40",
        "2  bert                   1.00",
        "",
        "#  Model                         MRPC",
        "1  sentence…/all-MiniLM-L12-v2  88.22",
        "2  bert                             -",
    ]


def test_names_that_differ_only_in_the_middle_stay_apart():
    names = [f"positions/{kind}-with-a-long-common-ending" for kind in ("absolute", "rotary")]
    assert list(table_lines([Column(names, False, True)], 20, " ", 1)) == [
        "posit…absolute-with…",
        "posit…rotary-with-a…",
    ]


@given(
    st.lists(st.tuples(st.text("ab/-語", min_size=1, max_size=90), st.integers(0, 10**9)), min_size=1, max_size=4),
    st.lists(st.text("xyz", min_size=1, max_size=30), max_size=20),
    st.integers(1, 15),
)
def test_any_table_fits_with_every_figure_and_word_whole(rows, words, count):
    figures = [f"{value:,}" for _, value in rows]
    columns = [Column([name for name, _ in rows], False, True), *[Column(figures, True, False)] * count]
    lines = list(table_lines([*columns, Column([" ".join(words)] * len(rows), False, False)], 80, "  ", 1))
    assert max(map(cell_len, lines)) <= 80
    assert sorted(re.findall(r"[\d,]+", "\n".join(lines))) == sorted(figures * count)
    assert re.findall("[xyz]+", "\n".join(lines)) == words * len(rows)


def test_sentences_are_wrapped_for_a_terminal_and_not_for_a_log(capsys, monkeypatch):
    text = f"  Job 3 is blocked, and `sb queue retry 2` frees it. See /{'long/' * 9}path now. " + "More. " * 2 + "End."
    show(text), say(text)
    assert capsys.readouterr() == (f"{text}\n", f"{text}\n")
    monkeypatch.setenv("COLUMNS", "36")
    show(text)
    assert capsys.readouterr().out.splitlines() == [
        "  Job 3 is blocked, and",
        "    `sb queue retry 2` frees it. See",
        f"    /{'long/' * 9}path",
        "    now. More. More. End.",
    ]
