"""The leaderboard in a terminal of 80 columns."""

import textwrap
from functools import cache

from rich.cells import cell_len

from sb.cli.output import number, show, show_table
from sb.cli.results import sheets
from sb.store.results.leaderboard import Row
from sb.store.results.tables import tables

_WIDTH = 80


def show_leaderboard(rows: list[Row], details: bool = False) -> None:
    for index, table in enumerate(tables(rows)):
        local = [row for row in table.rows if row.source == "local"]
        if index:
            show()
        if table.title != table.suite.title:
            show_wrapped(f"{table.title}:")
        names = _show_study(local) if table.rows[0].is_variant else _show_scores(table.rows, local)
        notes = [_notes(row) for row in local]
        shared = sheets.shared_notes(notes) if len(local) > 1 else []
        for mark, (row, own) in enumerate(zip(local, notes, strict=True), 1):
            if (own := [note for note in own if note not in shared]) or not row.is_variant:
                _show_notes(sheets.name_of(row) if row.is_variant else f"[{mark}] {row.model}", own)
        if shared:
            _show_notes("All of your rows", shared)
        for sheet in sheets.appendix(list(zip(names, local, strict=True))) if details else ():
            show(f"\n{sheet.caption}")
            show_table(sheet.headings, sheet.lines, right=sheet.headings[sheet.left :], gap=" ")


def _notes(row: Row) -> list[str]:
    counts = ", ".join(f"{task} {n['done']}/{n['started']}" for task, n in row.trials.items())
    runs = [f"{'trials' if row.stat == 'best' else 'seeds'} done/started: {counts}"] * bool(counts)
    return [*runs, *row.departures, *sheets.metric_notes(row)]


def _show_notes(heading: str, notes: list[str]) -> None:
    show(f"\n{heading}")
    for note in notes:
        show_wrapped(note, "    - ")


def _lines(row: Row, split: str) -> list[list[str]]:
    """The scores and their average, and under them any spread."""
    scores, avg, spread = sheets.on_split(row, split)
    deviations = [spread.get(task, {}).get("sd") for task in row.suite.titles]
    spreads = ["" if sd is None else f"±{sd:.{2 if sd < 9.99 else 1}f}" for sd in deviations]
    return [[*(number(scores.get(task)) for task in row.suite.titles), number(avg)], *[[*spreads, ""]] * bool(spread)]


def _show_scores(rows: list[Row], local: list[Row]) -> list[str]:
    titles, cells = [*rows[0].suite.titles.values(), "AVG"], []
    for row in rows:
        dev = zip(_lines(row, "dev"), (row.stat, "sd"), strict=False)
        test = zip(_lines(row, "test"), ("test", "sd"), strict=False) if row.test_scores else ()
        cells.append([[*figures, label] for figures, label in (*dev, *test)])
    columns = zip([*titles, "Stat"], *(line for lines in cells for line in lines), strict=True)
    room = _WIDTH - sum(1 + max(map(cell_len, column)) for column in columns)
    names = [_short_name(row, f" [{mark}]", min(max(room, 15), 28)) for mark, row in enumerate(local, 1)]
    lines = [[name * (not n), *line] for name, own in zip(names, cells, strict=False) for n, line in enumerate(own)]
    if paper := [[row.model, *own[0]] for row, own in zip(rows, cells, strict=True)][len(local) :]:
        lines += [["From the paper:", *[""] * (len(titles) + 1)], *paper]
    show_table(["Model", *titles, "Stat"], lines, right=titles, gap=" ")
    return names


def _show_study(rows: list[Row]) -> list[str]:
    names, keys = list(map(sheets.name_of, rows)), list(rows[0].options)
    for split in sheets.splits_of(rows):
        remark, lines = sheets.difference_remark(rows, split), []
        titles = [*rows[0].suite.titles.values(), "AVG", *sheets.DIFFERENCE_HEADINGS * bool(remark)]
        for name, row in zip(names, rows, strict=True):
            scores, *spread = _lines(row, split)
            options = [sheets.option(row.options[key]) for key in keys]
            lines.append([name, *options, *scores, *sheets.difference_cells(row, split) * bool(remark)])
            lines += [["", *[""] * len(keys), *line, *["", ""] * bool(remark)] for line in spread]
        stat = "best trials" if rows[0].stat == "best" else f"{rows[0].stat} of the seed repeats"
        show(f"{'\n' * (split == 'test')}{split.capitalize()} scores of {rows[0].suite.name}: {stat}")
        show_table(["Variant", *keys, *titles], lines, right=titles)
        if remark:
            show_wrapped(remark)
    return names


def _short_name(row: Row, mark: str, width: int) -> str:
    name = sheets.name_of(row) if row.weights and row.weights.job else row.model.rsplit("/", 1)[-1]
    if cell_len(name + mark) <= width:
        return name + mark
    head, tail = name[:-7], name[-7:]  # the end holds a milestone or a version
    while head and cell_len(f"{head}…{tail}{mark}") > width:
        head = head[:-1]
    return f"{head}…{tail}{mark}"


def show_wrapped(text: str, lead: str = "") -> None:
    show(_wrapped(text, lead))


@cache  # most footnotes recur from row to row
def _wrapped(text: str, lead: str) -> str:
    indent = " " * len(lead)
    wrapper = textwrap.TextWrapper(_WIDTH, lead, indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text)
