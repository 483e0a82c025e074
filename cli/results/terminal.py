"""The leaderboard in a terminal of 80 columns."""

import sys
from functools import cache

from sb.cli.layout import wrap
from sb.cli.output import WIDTH, number, printable, show, show_table, width_of
from sb.cli.results import sheets
from sb.store.results.leaderboard import Row
from sb.store.results.tables import tables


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
            show_table(
                sheet.headings, sheet.lines, sheet.headings[sheet.left :], " ", keys=sheet.left, names=("Model",)
            )


def _notes(row: Row) -> list[str]:
    counts = ", ".join(f"{task} {n['done']}/{n['started']}" for task, n in row.trials.items())
    runs = [f"{'trials' if row.stat == 'best' else 'seeds'} done/started: {counts}"] * bool(counts)
    return [*runs, *sheets.departures_of(row), *sheets.metric_notes(row)]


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
    names = [f"{_short_name(row)} [{mark}]" for mark, row in enumerate(local, 1)]
    lines = [
        [f"  {line[-1]}" if n else name, *line[:-1], line[-1] * (not n)]
        for name, own in zip(names, cells, strict=False)
        for n, line in enumerate(own)
    ]
    if paper := [[row.model, *own[0]] for row, own in zip(rows, cells, strict=True)][len(local) :]:
        lines += [["From the paper:", *[""] * (len(titles) + 1)], *paper]
    show_table(["Model", *titles, "Stat"], lines, right=titles, gap=" ", names=("Model",))
    return names


def _show_study(rows: list[Row]) -> list[str]:
    names, keys = list(map(sheets.name_of, rows)), list(rows[0].options)
    for split in sheets.splits_of(rows):
        remark, lines = sheets.difference_remark(rows, split), []
        titles = [*rows[0].suite.titles.values(), *["AVG"] * (len(rows[0].suite.titles) > 1)]
        for row in rows:
            scores, *spread = (line[: len(titles)] for line in _lines(row, split))
            options = [sheets.option(row.options[key]) for key in keys]
            lines.append([sheets.stem_of(row), *options, *scores, *sheets.difference_cells(row, split) * bool(remark)])
            lines += [["", *[""] * len(keys), *line, *["", ""] * bool(remark)] for line in spread]
        titles += sheets.DIFFERENCE_HEADINGS * bool(remark)
        stat = "best trials" if rows[0].stat == "best" else f"{rows[0].stat} of the seed repeats"
        show(f"{'\n' * (split == 'test')}{split.capitalize()} scores of {rows[0].suite.name}: {stat}")
        show_table(["Variant", *keys, *titles], lines, right=titles, keys=1 + len(keys), names=("Variant", *keys))
        if remark:
            show_wrapped(remark)
    return names


def _short_name(row: Row) -> str:
    """The notes under the table have it whole."""
    return sheets.name_of(row) if row.weights and row.weights.job else row.model.rsplit("/", 1)[-1]


def show_wrapped(text: str, lead: str = "") -> None:
    """In a pipe too, since it stands under a table."""
    print(_wrapped(printable(text), lead, width_of(sys.stdout) or WIDTH))


@cache  # most footnotes recur from row to row
def _wrapped(text: str, lead: str, width: int) -> str:
    return "\n".join(wrap(lead + text, width, " " * len(lead)))
