"""The leaderboard in a terminal of 80 columns."""

import textwrap
from functools import cache

from rich.cells import cell_len

from sb.cli.output import number, show, show_table
from sb.cli.results.sheets import appendix, name_of, notes_of
from sb.store.results.leaderboard import Row
from sb.store.results.tables import tables

_WIDTH = 80


def show_leaderboard(rows: list[Row], details: bool = False) -> None:
    for index, table in enumerate(tables(rows)):
        members = table.rows
        if index:
            show()
        if table.title != table.suite.title:
            show_wrapped(f"{table.title}:")
        suite, local = members[0].suite, [row for row in members if row.source == "local"]
        titles = [*suite.titles.values(), "AVG"]
        cells = [
            [*(number(row.scores.get(task)) for task in suite.titles), number(row.avg), row.stat] for row in members
        ]
        room = _WIDTH - sum(1 + max(map(cell_len, column)) for column in zip([*titles, "Stat"], *cells, strict=True))
        names = [_short_name(row, f" [{mark}]", min(max(room, 15), 28)) for mark, row in enumerate(local, 1)]
        lines = []
        for name, row, figures in zip(names, local, cells, strict=False):
            lines.append([name, *figures])
            if row.spread:
                deviations = (row.spread.get(task, {}).get("sd") for task in suite.titles)
                spreads = ["" if sd is None else f"±{sd:.{2 if sd < 9.99 else 1}f}" for sd in deviations]
                lines.append(["", *spreads, "", "sd"])
        if paper := [[row.model, *figures] for row, figures in zip(members, cells, strict=True)][len(local) :]:
            lines += [["From the paper:", *[""] * (len(titles) + 1)], *paper]
        show_table(["Model", *titles, "Stat"], lines, right=titles, gap=" ")
        for mark, row in enumerate(local, 1):
            show(f"\n[{mark}] {row.model}")
            for note in notes_of(row):
                show_wrapped(note, "    - ")
        for sheet in appendix(list(zip(names, local, strict=True))) if details else ():
            show(f"\n{sheet.caption}")
            show_table(sheet.headings, sheet.lines, right=sheet.headings[sheet.left :], gap=" ")


def _short_name(row: Row, mark: str, width: int) -> str:
    name = name_of(row) if row.weights and row.weights.job else row.model.rsplit("/", 1)[-1]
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
