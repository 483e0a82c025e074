"""A study's table: a row for each variant, with the settings that differ and its difference from the first."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any

from sb.search_spaces.errors import InputError
from sb.search_spaces.specs import FinetuneSpec
from sb.search_spaces.tasks import Suite
from sb.store.database import Store
from sb.store.results.leaderboard import Row, Stat, local_rows, spread_of, with_averages
from sb.store.results.selection import BY_TASK, chosen_tasks, narrowed
from sb.store.studies import Variant, variants

FINETUNE = "finetune."  # before the keys of a variant's options that are not its pretraining's


def study_rows(store: Store, study: str, stat: Stat = "best", tasks: Sequence[str] = ()) -> list[Row]:
    """Of `tasks`, or all of the study's. A variant with several pretraining seeds has their mean."""
    with store.transaction(write=False):
        members = variants(store, study)
        specs = [job.spec for item in members for job in item.jobs if isinstance(job.spec, FinetuneSpec)]
        titles = {spec.task.name: spec.suite.titles[spec.task.name] for spec in specs}
        suite, columns = Suite(study, titles), _columns(members)
        rows = [_row(store, suite, stat, item, options) for item, options in zip(members, columns, strict=True)]
        for task in titles:
            if (
                len({(row.data[task], row.metrics[task], row.test_data.get(task)) for row in rows if task in row.data})
                > 1
            ):
                for row in rows:
                    row.departures.append(
                        f"{task}: the variants were not all scored on the same data by the same metric"
                    )
        kept = chosen_tasks(rows, tasks)
        return [_tidied(narrowed(row, kept) if tasks else row) for row in rows]


def with_differences(store: Store, rows: list[Row]) -> list[Row]:
    """From the first row, on average over the tasks, for each split on which both have every score."""
    from sb.store.results.comparison import compare_rows  # SciPy is slow to import

    first, found = rows[0], rows[:1]
    for row in rows[1:]:
        differences = {}
        for split, averages in (("dev", (first.avg, row.avg)), ("test", (first.test_avg, row.test_avg))):
            if None not in averages:
                with suppress(InputError):  # they were scored on other data
                    compared = compare_rows(store, row.members, first.members, split, row.stat != "best")
                    if compared.tasks.keys() == row.scores.keys():
                        differences[split] = compared.avg
        found.append(replace(row, differences=differences))
    return found


def _row(store: Store, suite: Suite, stat: Stat, variant: Variant, options: dict[str, Any]) -> Row:
    by_weights = defaultdict(list)
    for row in local_rows(store, stat, only=[job for job in variant.jobs if job.task]):
        by_weights[row.model].append(row)
    name = f"{suite.name}/{variant.name}"
    members = [replace(_joined(rows), suite=suite) for rows in by_weights.values()]
    if not members:
        return Row(name, "local", stat, suite, {}, None, departures=["no score yet"], is_variant=True, options=options)
    row = replace(_joined(members), model=name, is_variant=True, options=options, members=members)
    planned = len({job.model for job in variant.jobs if job.task})
    if planned > 1:
        scores, tests = (_by_task([getattr(item, key) for item in members]) for key in ("scores", "test_scores"))
        hours = {task: fmean(item.finetuning_hours[task] for item in members if task in item.jobs) for task in row.jobs}
        row.departures.append(f"the mean of {len(members)} pretraining seeds")
        row.departures.extend([f"{planned - len(members)} more have no score yet"] * (planned > len(members)))
        row = replace(row, scores=_means(scores), spread=_spreads(scores), finetuning_hours=hours)
        row = replace(row, test_scores=_means(tests), test_spread=_spreads(tests))
        row = replace(row, pretraining_hours=fmean(item.pretraining_hours or 0 for item in members))
    return with_averages(row)


def _joined(rows: list[Row]) -> Row:
    """With the cells of all, and the first one's where they have the same."""
    cells = {key: {task: cell for row in rows[::-1] for task, cell in getattr(row, key).items()} for key in BY_TASK}
    notes = dict.fromkeys(note for row in rows for note in row.departures)
    return replace(rows[0], departures=list(notes), **cells)  # type: ignore[arg-type]


def _by_task(scores: list[dict[str, float]]) -> dict[str, list[float]]:
    return {task: [item[task] for item in scores] for task in scores[0] if all(task in item for item in scores)}


def _means(scores: dict[str, list[float]]) -> dict[str, float]:
    return {task: fmean(values) for task, values in scores.items()}


def _spreads(scores: dict[str, list[float]]) -> dict[str, dict[str, float]]:
    return {task: spread_of(values) for task, values in scores.items() if len(values) > 1}


def _columns(members: list[Variant]) -> list[dict[str, Any]]:
    """For each variant, the options in which any two differ."""
    keys = dict.fromkeys(key for item in members for key in item.options)
    values = {key: [item.options.get(key, _usual(item, key)) for item in members] for key in keys}
    differing = [key for key, found in values.items() if any(value != found[0] for value in found)]
    return [{key: values[key][index] for key in differing} for index in range(len(members))]


def _usual(variant: Variant, key: str) -> Any:
    """Of a setting that the variant leaves as it is. None if that is searched, or is not the same for all its jobs."""
    name, specs = key.removeprefix(FINETUNE), [job.spec for job in variant.jobs if bool(job.task) == (FINETUNE in key)]
    found = {None if name in spec.space or name == "steps" else spec.settings.get(name) for spec in specs}
    found = {getattr(spec, name, None) for spec in specs} if name == "recipe" else found
    return found.pop() if len(found) == 1 else None


def _tidied(row: Row) -> Row:
    """Its notes need not repeat the settings that stand in the columns, nor those say their stage if it is plain."""
    notes = []
    for note in row.departures:
        head, colon, listed = note.rpartition(": ")
        stage = "" if head == "pretraining settings" else FINETUNE
        kept = [
            item for item in listed.split(", ") if "=" not in item or stage + item.partition("=")[0] not in row.options
        ]
        notes += [f"{head}{colon}{', '.join(kept)}"] * bool(kept)
    short = {key: key.removeprefix(FINETUNE) for key in row.options if key.removeprefix(FINETUNE) not in row.options}
    options = {short.get(key, key): value for key, value in row.options.items()}
    return replace(row, departures=list(dict.fromkeys(notes)), options=options)
