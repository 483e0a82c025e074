"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sb.store.database import Store
from sb.store.workspace import Workspace


class Format(StrEnum):
    table = "table"
    json = "json"


Home = Annotated[
    Path | None, Option("--home", metavar="DIR", help="The workspace. Default: $SB_HOME, or your user data folder.")
]
FormatOption = Annotated[Format, Option("--format", case_sensitive=False, help="How to print the result.")]
Model = Annotated[str, Argument(help="A model, as --model names it.")]
Study = Annotated[str | None, Option(metavar="NAME", help="Only this study.")]
WhichJob = Annotated[int | None, Option(help="Which job's winner, if the task is in several leaderboard rows.")]
TextColumns = Annotated[
    list[str] | None, Option(metavar="C", help="The text column, twice for a pair. Default: the task's.")
]
AllColumns = Annotated[str | None, Option(metavar="A,B", help="Names all columns of a file with no header.")]


def column_names(columns: str | None) -> list[str]:
    return [name.strip() for name in columns.split(",")] if columns else []


def open_store(home: Path | None) -> Store:
    return Store(Workspace.at(home))
