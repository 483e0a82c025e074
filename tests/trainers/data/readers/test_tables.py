"""Each form of table gives its rows, or names the line at fault."""

import csv
import gzip
import io
import json
import random

import pytest
from own_tables import write_xlsx

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers import json_records, quoting
from sb.trainers.data.readers.columns import Wanted
from sb.trainers.data.readers.tables import open_table

ROWS = [["it's good", "up"], ['a 12" nail, bent', "down"], ["so; so", "up"], ["bad", "down"]]
NAMES = ("label", "text")


def rows(path, content=None, names=()):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with open_table(path, Wanted([["text"], ["label"]], names)) as table:
        return [[cell.strip() for cell in cells] for _, cells in table.rows]


def written(table, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(table)
    return text.getvalue()


def lines(form):
    return "".join(form.format(*row) + "\n" for row in ROWS)


BARE = [row[::-1] for row in ROWS]


@pytest.mark.parametrize(
    ("name", "content", "names"),
    [
        ("a.txt", lines("__label__{1} {0}"), ()),
        ("a.txt", lines("{0}\t__label__{1}"), ()),
        ("a.txt", lines("__label__{1}\t{0}"), NAMES[::-1]),
        ("a.txt", lines("{1} {0}"), ()),
        ("a.txt", lines("{1} {0}"), NAMES),
        ("a", lines("{1}\t{0}"), NAMES),
        ("a.csv", written(BARE), NAMES),
        ("a.csv", written([NAMES, *BARE]), NAMES),
        ("a.csv", written(BARE, quotechar="'"), NAMES),
        ("a.csv", written(BARE, quotechar="'", quoting=csv.QUOTE_ALL, delimiter=";"), NAMES),
        ("a.csv", written(BARE, quotechar="'", quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"), NAMES),
        ("a.csv", written([NAMES, *BARE], quotechar="'", quoting=csv.QUOTE_ALL), ()),
        ("a.tsv", "label\ttext\n" + written(BARE, delimiter="\t", quoting=csv.QUOTE_ALL), ()),
        ("a.csv", written([[*row, "", ""] for row in (NAMES, *BARE)]), ()),
        ("a.json", json.dumps([dict(zip(NAMES, row, strict=True)) for row in BARE]), ()),
    ],
)
def test_every_form_gives_the_rows(name, content, names, tmp_path):
    assert rows(tmp_path / name, content, names) == ROWS


def test_cells_in_quotes_that_they_do_not_need_lose_them(tmp_path):
    assert rows(tmp_path / "a.tsv", 'text\tlabel\n"a b"\t"up"\n"c"\t"down"\n') == [["a b", "up"], ["c", "down"]]


@pytest.mark.parametrize("separator", "\t,;")
def test_what_a_writer_quotes_is_read_back_wherever_the_first_quote_is(separator, tmp_path, monkeypatch):
    monkeypatch.setattr(quoting, "_SAMPLE", 300)
    rng = random.Random(0)
    for _ in range(60):
        texts = ["plain"] * rng.randrange(99) + ['say "a"']
        texts += ["a" + "".join(rng.choices("ab \"',;\t\n", k=6)) + "b" for _ in range(30)]
        table = [[text, rng.choice(["up", "down"])] for text in texts]
        assert rows(tmp_path / "a.txt", written([NAMES[::-1], *table], delimiter=separator)) == table


def test_a_cell_may_be_long(tmp_path):
    assert rows(tmp_path / "a.csv", written([NAMES, ["up", "a, " * 99_999 + "b"]])) == [["a, " * 99_999 + "b", "up"]]


PLAIN = "".join(f"text {n},{n % 2}\n" for n in range(9))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", f'text,label\n{PLAIN}"open,1\n{PLAIN}a 12",0\n', "line 11: a quote is not closed.* up to line 21"),
        ("a.csv", f'text,label\n{PLAIN}"open,1\nshut",0\n', "line 11: a quote is not closed"),
        ("a.csv", f'text,label\n"open,1\n{PLAIN}', "line 2: a quote is out of place"),
        ("a.csv", PLAIN, "name its columns with --columns"),
        ("a.csv", "text,label,,\na,0,,\nb,1,c,\n", "line 3: 'c' is in a column with no name: the header has 4 fields"),
        ("a.json", '[\n{"text": "a", "label": "b"},\n{"text" 1}]', "line 3: not JSON"),
        ("a.json", '[{"text": "a", "label": "b"}', "not JSON"),
        ("a.json", '[{"text": "a", "label": "b"}, {"text": "c"}]', "record 2: no column is named 'label'"),
        ("a.csv.gz", gzip.compress(f"text,label\n{PLAIN}".encode(), mtime=0)[:-9], "Cannot read"),
        ("a.xlsx", b"PK\x03\x04", "Cannot read"),
    ],
    ids=range(10),
)
def test_a_fault_is_named_with_its_place(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        rows(tmp_path / name, content)


def test_a_text_of_several_lines_with_commas_is_one_text(tmp_path):
    assert rows(tmp_path / "a.csv", f'text,label\n{PLAIN}"Hi, all\nwell,\nbye",1\n')[-1] == ["Hi, all\nwell,\nbye", "1"]


@pytest.mark.parametrize("form", ['{"text": "%s"}', '[{"text": "%s"}]'])
def test_a_json_record_past_the_limit_is_refused(form, tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_LINE", 100_000)
    with pytest.raises(InputError, match="line 2: a record is longer than the limit"):
        rows(tmp_path / "a.json", "\n" + form % ("a" * 300_000))


def test_a_workbook_gives_numbers_as_they_were_typed(tmp_path):
    write_xlsx(tmp_path / "a.xlsx", [[2, 42], [0.5, "007"]])
    assert rows(tmp_path / "a.xlsx", names=NAMES) == [["42", "2"], ["007", "0.5"]]


def test_a_workbook_that_is_ambiguous_or_too_large_is_refused(tmp_path):
    write_xlsx(tmp_path / "a.xlsx", [NAMES, *BARE], [NAMES, *BARE])
    with pytest.raises(InputError, match=r"several sheets .*: S1, S2"):
        rows(tmp_path / "a.xlsx")
    write_xlsx(tmp_path / "a.xlsx", [NAMES, *BARE], dimension="A1:XFD99999")
    with pytest.raises(InputError, match="past the limit for a workbook"):
        rows(tmp_path / "a.xlsx")


def test_a_stray_tab_is_named_and_cuts_no_label_in_two(tmp_path):
    with pytest.raises(InputError, match="line 3: 3 fields"):
        rows(tmp_path / "a.txt", "not spam\tsee you\nspam\twin now\nspam\twin\tmore\nspam\tgo\n", NAMES)
