"""Leaderboard rows with only some of their tasks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sb.search_spaces.errors import unknown
from sb.search_spaces.tasks import KNOWN_TASKS, Suite, plain, spellings
from sb.store.results.leaderboard import Row, with_averages

BY_TASK = (
    *("scores", "spread", "data", "test_scores", "test_spread", "test_data"),
    *("trials", "metrics", "hyperparameters", "finetuning_hours", "jobs", "repeats"),
)


def chosen_tasks(rows: Sequence[Row], wanted: Sequence[str]) -> list[str]:
    """The names of the tasks that a user has spelled, by name or by heading."""
    known = {plain(text): name for row in rows for name, title in row.suite.titles.items() for text in (title, name)}
    known |= {text: name for name in set(known.values()) & KNOWN_TASKS.keys() for text in spellings(KNOWN_TASKS[name])}
    for text in wanted:
        if plain(text) not in known:
            raise unknown("task", text, dict.fromkeys(known.values()))
    return list(dict.fromkeys(known[plain(text)] for text in wanted))


def narrowed(row: Row, tasks: Sequence[str]) -> Row:
    """In that order, and with their average."""
    suite = Suite(row.suite.name, {task: row.suite.titles[task] for task in tasks if task in row.suite.titles})
    cells = {
        key: {task: getattr(row, key)[task] for task in suite.titles if task in getattr(row, key)} for key in BY_TASK
    }
    notes = [kept for note in row.departures if (kept := _about(note, row.suite.titles, tasks))]
    members = [narrowed(member, tasks) for member in row.members]
    row = replace(row, suite=suite, departures=notes, members=members, **cells)  # type: ignore[arg-type]
    return with_averages(row) if suite.titles else row


def _about(note: str, every: Collection[str], kept: Collection[str]) -> str:
    """A note may begin with the tasks that it is about. It is dropped with the last of them."""
    head, _, text = note.partition(": ")
    if not text or not all(task in every for task in head.split(", ")):
        return note
    tasks = [task for task in head.split(", ") if task in kept]
    return f"{', '.join(tasks)}: {text}" if tasks else ""
