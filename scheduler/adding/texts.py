"""How a job's texts suit its tokenizer: how long they are, and how much of them it does not know."""

import random
from collections.abc import Sequence

from sb.search_spaces.settings import MAX_POSITIONS
from sb.search_spaces.tasks import Task

Texts = Sequence[tuple[str, ...]]

# A sample has as many rows as fit in so many characters, which take about a second to tokenize, but no fewer rows.
_SAMPLE_CHARACTERS, _FEWEST_ROWS = 2_000_000, 1_000
_LONGEST_TEXT = 16 * MAX_POSITIONS  # in characters: what is longer is cut by every model


def sample_rows(task: Task, rows: Texts) -> Texts:
    """GLUE's length is fixed, so the fewest rows will do."""
    characters = sum(len(text) for row in rows for text in row) if task.own else 0
    count = max(_FEWEST_ROWS, _SAMPLE_CHARACTERS * len(rows) // characters if characters else 0)
    chosen = rows if count >= len(rows) else random.Random(0).sample(rows, count)
    return [tuple(text[:_LONGEST_TEXT] for text in row) for row in chosen]
