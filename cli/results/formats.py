"""The leaderboard as Markdown, LaTeX and CSV."""

import csv
import io
import re
from collections.abc import Callable

from sb.cli.results.sheets import Sheet, name_of, option
from sb.scheduler.results import escaping
from sb.search_spaces.footnotes.protocol import show_all
from sb.store.results.leaderboard import Row
from sb.store.results.tables import tables

_NARROW = 8  # columns
_DETAILS = ("parameters", "pretraining_hours", "tokens_seen", "passes")


def _cells(sheet: Sheet, escape: Callable[[str], str], bold: Callable[[str], str], mark: str) -> list[list[str]]:
    """The lines with their markup. Of a score and its spread, only the score is bold."""
    lines = [[escape(cell) for cell in line] for line in sheet.lines]
    for line, column in sheet.bold:
        score, space, spread = lines[line][column].partition(" ")
        lines[line][column] = bold(score) + space + spread
    for cells, number in zip(lines, sheet.marks, strict=False):
        cells[sheet.marked] += mark % number if number else ""
    return lines


def markdown(sheet: Sheet) -> str:
    headings, lines = (
        map(escaping.markdown, sheet.headings),
        _cells(sheet, escaping.markdown, "**{}**".format, " <sup>%s</sup>"),
    )
    rule = ["---" if index < sheet.left else "---:" for index in range(len(sheet.headings))]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (headings, rule, *lines))
    notes = "\n".join(f"{index}. {escaping.markdown(note)}" for index, note in enumerate(sheet.notes, 1))
    title = f"{escaping.markdown(sheet.caption)}:" if sheet.has_twin or not sheet.marks else ""
    caption = escaping.markdown(f"{sheet.caption}. " * (not title) + sheet.remark) if sheet.remark else ""
    return "\n\n".join(filter(None, (title, table, caption, notes)))


def latex(sheet: Sheet) -> str:
    """Needs only booktabs."""
    headings = [escaping.latex(cell) for cell in sheet.headings]
    lines, is_wide = (
        _cells(sheet, escaping.latex, r"\textbf{{{}}}".format, r"\,\textsuperscript{%s}"),
        len(headings) > _NARROW,
    )
    for line in lines:
        for index, cell in enumerate(line[sheet.left :], sheet.left):
            value, sign, spread = ("--" if cell == "-" else re.sub(r"(?<!\w)[+-](?=\d)", r"$\g<0>$", cell)).partition(
                r" $\pm$ "
            )
            small = rf"{{\scriptsize$\pm${spread}}}"
            # In a wide table a spread goes under its score, or eight of them would not fit a page.
            stack = rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{value}\\[-2pt]{small}\end{{tabular}}"
            line[index] = value if not sign else stack if is_wide else rf"{value}\,{small}"
    notes = [rf"\textsuperscript{{{index}}}{escaping.latex(note)}\par" for index, note in enumerate(sheet.notes, 1)]
    return "\n".join(
        [
            r"\begin{table*}[t]",
            rf"\centering\footnotesize\setlength{{\tabcolsep}}{{{2 if is_wide else 4}pt}}",
            rf"\caption{{{escaping.latex(f'{sheet.caption}. {sheet.remark}'.strip())}}}",
            rf"\begin{{tabular}}{{{'l' * sheet.left}{'r' * (len(headings) - sheet.left)}}}",
            r"\toprule",
            " & ".join(headings) + r" \\",
            r"\midrule",
            *(" & ".join(line) + r" \\" for line in lines),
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
        record: dict[str, object] = dict(
            zip(
                first,
                (row.model if row.is_variant else name_of(row), row.source, row.suite.name, row.stat),
                strict=True,
            )
        )
        record |= {column: row.scores.get(task) for task, column in columns.items()}
        record |= {"avg": row.avg, "departures": "; ".join(row.departures), "table": numbers[id(row)]}
        record |= {f"{task}.metric": metric for task, metric in row.metrics.items() if not row.suite.is_glue}
        record |= {f"{task}.sd": spread["sd"] for task, spread in row.spread.items()}
        record |= {f"{task}.test": score for task, score in row.test_scores.items()}
        record |= {f"{task}.test_sd": spread["sd"] for task, spread in row.test_spread.items()}
        record |= {"avg.test": row.test_avg} if row.test_scores else {}
        record |= {f"option.{key}": value if value is None else option(value) for key, value in row.options.items()}
        for split, found in row.differences.items():
            record |= {f"{split}.{key}": getattr(found, key) for key in ("difference", "low", "high")}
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
