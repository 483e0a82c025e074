"""`sb report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sb.cli.options import Home, Study, open_store
from sb.cli.output import show
from sb.search_spaces.errors import InputError
from sb.search_spaces.notation.paths import user_path
from sb.trainers.files import atomic

_TITLE = b"<title>Small-Bench NLP report</title>"


def report(
    out: Annotated[Path, Option(metavar="FILE", help="A new file, or an earlier report.")] = Path("sb-report.html"),
    model: Annotated[str | None, Option(help="Only this model's results.")] = None,
    study: Study = None,
    home: Home = None,
) -> None:
    """Write one offline HTML page: which model is best, what it cost, where it fails, and how each search went."""
    if model and study:
        raise InputError("Give --model or --study, not both.")
    path = user_path(out).resolve()
    if path.exists() and not _is_report(path):
        raise InputError(f"{path} exists and is not a report of sb's. Choose another --out.")
    from sb.cli.results.report.page import render

    page = render(open_store(home), model, study)
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    show(f"Wrote {out}.")


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1000)
    return not start or _TITLE in start
