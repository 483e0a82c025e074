"""The leaderboard as Markdown, LaTeX and CSV."""

import csv
import io
import re

from sb.cli.results.sheets import Sheet, name_of
from sb.scheduler.results import escaping
from sb.search_spaces.footnotes.protocol import show_all
from sb.search_spaces.tasks import GLUE
from sb.store.results.leaderboard import Row
from sb.store.results.tables import tables

_DETAILS = ("parameters", "pretraining_hours", "tokens_seen", "passes")


def _marked(sheet: Sheet, lines: list[list[str]], form: str) -> list[list[str]]:
    for line, mark in zip(lines, sheet.marks, strict=False):
        line[sheet.left - 1] += form % mark
    return lines


def markdown(sheet: Sheet) -> str:
    headings, *lines = ([escaping.markdown(cell) for cell in line] for line in (sheet.headings, *sheet.lines))
    rule = ["---" if index < sheet.left else "---:" for index in range(len(headings))]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (headings, rule, *_marked(sheet, lines, " <sup>%s</sup>")))
    notes = "\n".join(f"{index}. {escaping.markdown(note)}" for index, note in enumerate(sheet.notes, 1))
    caption = f"{escaping.markdown(sheet.caption)}:\n\n" if sheet.has_twin else ""
    return f"{caption}{table}\n\n{notes}".rstrip()


def latex(sheet: Sheet) -> str:
    """Needs only booktabs."""
    headings, *lines = ([escaping.latex(cell) for cell in line] for line in (sheet.headings, *sheet.lines))
    for line in lines:  # a spread goes under its median, or eight of them would not fit a page
        for index, cell in enumerate(line[sheet.left :], sheet.left):
            value, sign, spread = cell.partition(r" $\pm$ ")
            value = "--" if value == "-" else re.sub("^-", "$-$", value)
            stack = rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\[-2pt]{{\scriptsize$\pm${spread}}}\end{{tabular}}"
            line[index] = stack if sign else value
    notes = [rf"\textsuperscript{{{index}}}{escaping.latex(note)}\par" for index, note in enumerate(sheet.notes, 1)]
    return "\n".join(
        [
            r"\begin{table*}[t]",
            r"\centering\footnotesize\setlength{\tabcolsep}{2pt}",
            rf"\caption{{{escaping.latex(sheet.caption)}.}}",
            rf"\begin{{tabular}}{{{'l' * sheet.left}{'r' * (len(headings) - sheet.left)}}}",
            r"\toprule",
            " & ".join(headings) + r" \\",
            r"\midrule",
            *(" & ".join(line) + r" \\" for line in _marked(sheet, lines, r"\,\textsuperscript{%s}")),
            r"\bottomrule",
            r"\end{tabular}",
            *([r"\par\smallskip\scriptsize\raggedright", *notes] if notes else []),
            r"\end{table*}",
        ]
    )


def spreadsheet(rows: list[Row], details: bool) -> str:
    """One line a row, with every digit. A task's own columns have a dot in their name."""
    tasks = dict.fromkeys(task for row in rows for task in row.suite.titles)
    first = ["model", "source", "suite", "stat"]
    # A user's task may be called `model`.
    columns = {
        task: f"{task}.score" if task in (*first, "avg", "departures", "table", *_DETAILS) else task for task in tasks
    }
    records = []
    numbers = {id(row): number for number, table in enumerate(tables(rows), 1) for row in table.rows}
    for row in rows:
        record: dict[str, object] = dict(zip(first, (name_of(row), row.source, row.suite.name, row.stat), strict=True))
        record |= {column: row.scores.get(task) for task, column in columns.items()}
        record |= {"avg": row.avg, "departures": "; ".join(row.departures), "table": numbers[id(row)]}
        record |= {f"{task}.metric": metric for task, metric in row.metrics.items() if row.suite != GLUE}
        record |= {f"{task}.sd": spread["sd"] for task, spread in row.spread.items()}
        if details:
            record |= {key: getattr(row, key) for key in _DETAILS}
            for task, settings in row.hyperparameters.items():
                record[f"{task}.trials"] = row.trials[task]["started"]
                record |= {f"{task}.hours": row.finetuning_hours[task], f"{task}.settings": show_all(settings)}
        records.append(record)
    keys, text = list(dict.fromkeys(key for record in records for key in record)), io.StringIO()
    lines: list[list[object]] = [[*keys], *([record.get(key) for key in keys] for record in records)]
    for line in lines:
        cells = [escaping.spreadsheet(cell) if isinstance(cell, str) else cell for cell in line]
        csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue().rstrip("\n")
