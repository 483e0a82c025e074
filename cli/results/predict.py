"""`sb predict`."""

import csv
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TextIO

from typer import Option

from sb.cli.options import AllColumns, Home, Model, TextColumns, WhichJob, column_names, open_store
from sb.cli.output import printable, say, show
from sb.scheduler.naming import locations
from sb.scheduler.results import lookup
from sb.scheduler.results.escaping import spreadsheet
from sb.search_spaces.errors import InputError
from sb.search_spaces.notation.paths import user_path
from sb.trainers.files import atomic

_SUFFIXES = (".csv", ".tsv", ".jsonl")


def predict(
    model: Model,
    task: Annotated[str | None, Option(help="The task whose winner labels the file.")] = None,
    input: Annotated[str | None, Option(metavar="FILE", help="A table of texts, in any form that tasks take.")] = None,
    text_column: TextColumns = None,
    keep_column: Annotated[list[str] | None, Option(metavar="C", help="Copy this column too. Repeatable.")] = None,
    columns: AllColumns = None,
    glue: Annotated[bool, Option("--glue", help="Write GLUE's submission files from its test sets.")] = False,
    data: Annotated[
        str | None, Option(metavar="DIR", help="The test sets for --glue. Default: each search's own data.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="PATH", help="A new .csv, .tsv or .jsonl file; for --glue, a folder.")
    ] = None,
    job: WhichJob = None,
    home: Home = None,
) -> None:
    """Label a file with a search's winner, or write a submission to GLUE."""
    from sb.scheduler.results.glue_submission import write_submission
    from sb.scheduler.results.predict import Predictor, label_file

    store = open_store(home)
    if glue:
        if out is None or task or input or text_column or keep_column or columns:
            raise InputError("--glue takes --out DIR, and perhaps --data and --job. It labels every task's test set.")
        written, lacking = write_submission(store, model, data, out, job)
        show(f"Wrote {', '.join(written)} and submission.zip to {out}.")
        say("WNLI.tsv gives every row the majority class, as is the custom: no model was trained on WNLI.")
        if lacking:
            say("GLUE's site wants all eleven files. Still lacking:\n  " + "\n  ".join(lacking))
        return
    if task is None or input is None or data:
        raise InputError("Give --task and --input FILE to label a file, or --glue and --out DIR for a submission.")
    path = out and user_path(out).resolve()
    if path and (path.exists() or path.suffix.lower() not in _SUFFIXES):
        raise InputError(f"--out must be a new file that ends in {', '.join(_SUFFIXES)}, unlike {out}.")
    search, _ = lookup.winning_search(store, lookup.rows_of(store, model), model, task, job)
    source = locations.existing_path("--input", input)
    records = label_file(Predictor(store, search), source, text_column or (), keep_column or (), column_names(columns))
    if path is None:
        _write(records, sys.stdout, ".csv")
        return
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        _write(records, file, path.suffix.lower())
    show(f"Wrote the predictions of job {search.id} ({search.title}) to {out}.")


def _write(records: Iterable[dict[str, Any]], file: TextIO, suffix: str) -> None:
    writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n")
    as_text = (lambda text: printable(spreadsheet(text))) if file.isatty() else spreadsheet
    for index, record in enumerate(records):
        if suffix == ".jsonl":
            print(json.dumps(record, ensure_ascii=False, default=str), file=file)
            continue
        for line in [[*record.values()]] if index else [[*record], [*record.values()]]:
            cells = (json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell for cell in line)
            writer.writerow([as_text(cell) if isinstance(cell, str) else cell for cell in cells])
