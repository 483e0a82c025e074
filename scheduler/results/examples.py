"""The texts of examples as Python programs hold them."""

from collections.abc import Mapping
from typing import Any

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.lists import is_several
from sb.trainers.data.tasks.split import Texts
from sb.trainers.kinds.kind import Kind


def example_texts(kind: Kind, examples: Any) -> list[Texts]:
    """Of texts, sequences or dicts; or of a table, as a data frame or a dict of columns."""
    if hasattr(examples, "columns") and hasattr(examples, "items"):
        examples = dict(examples.items())
    if isinstance(examples, Mapping):
        columns = list(examples.values())
        if not all(map(is_several, columns)) or len(set(map(len, columns))) > 1:
            raise InputError("Give a list of examples, or a dict of columns of one length, not one example.")
        examples = [dict(zip(examples, row, strict=True)) for row in zip(*columns, strict=True)]
    if not is_several(examples):
        raise InputError("Give a list of examples, not one text.")
    found = []
    for index, item in enumerate(examples):
        try:
            found.append(kind.texts_of(item))
        except InputError as error:
            raise InputError(f"Example {index}: {error}") from None
    return found
