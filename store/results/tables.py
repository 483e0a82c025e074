"""Which leaderboard rows may stand in one table, where each column ranks scores that were measured alike."""

from dataclasses import dataclass, field

from sb.search_spaces.tasks import Suite
from sb.store.results.leaderboard import Row


@dataclass
class Table:
    suite: Suite
    title: str
    has_other_data: bool
    rows: list[Row] = field(default_factory=list)
    measures: dict[str, tuple[str, str]] = field(default_factory=dict)  # by task, its metric and its data

    def takes(self, row: Row, measures: dict[str, tuple[str, str]]) -> bool:
        """The paper's rows have no fingerprints, and stand with any data of the official size."""
        is_alike = all(self.measures.get(task, measure) == measure for task, measure in measures.items())
        return (is_alike or row.is_variant) and (not self.suite.is_glue or row.has_other_data == self.has_other_data)


def tables(rows: list[Row]) -> list[Table]:
    """Each row joins the first table of its suite that can take it."""
    suites: dict[object, list[Table]] = {}
    for row in rows:
        found = suites.setdefault(row.suite.key, [])
        measures = {task: (row.metrics[task], data) for task, data in row.data.items()}
        measures |= {f"{task}'s test": (row.metrics[task], data) for task, data in row.test_data.items()}
        if (table := next((table for table in found if table.takes(row, measures)), None)) is None:
            found.append(table := Table(row.suite, row.suite.title, row.has_other_data))
        table.rows.append(row)
        table.measures |= measures
    for found in suites.values():
        for table in found if len(found) > 1 else ():
            table.title += _difference(table, found)
    return [table for found in suites.values() for table in found]


def _difference(table: Table, siblings: list[Table]) -> str:
    """What sets a table apart from the others of its suite."""
    words = ["other data than the paper's"] if table.suite.is_glue and table.has_other_data else []
    for task, (metric, data) in table.measures.items():
        metrics, sets = zip(*(other.measures[task] for other in siblings if task in other.measures), strict=True)
        if len(set(metrics)) > 1:
            words.append(f"{task} by {metric}")
        if len(set(sets)) > 1:
            words.append(f"{task} on data {data[:6]}")
    return f" ({'; '.join(words)})" if words else ""
