"""What the cells of a label column mean."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cache

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import Task, plain
from sb.trainers.data.readers.columns import Row

FLAGS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_WHOLE = re.compile(r"([+-]?\d+)(?:\.0+|,00?)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_TOTALS = ("total", "totals", "grandtotal", "sum", "average", "mean")


def number(text: str) -> float:
    """NaN for anything but a finite number. A comma is a decimal comma."""
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def label_text(cell: object) -> str:
    if isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    if isinstance(cell, list | dict):
        raise InputError(f"the label is {cell!r:.40}, and an example takes one class or one number.")
    if cell is None or (isinstance(cell, float) and math.isnan(cell)) or not (text := " ".join(str(cell).split())):
        raise InputError("the label is missing.")
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def class_key(label: str) -> str:
    """The same for `Good`, `good` and `good.`, but not for `A+` and `A-`."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def sorted_classes(counts: Counter[str], keep_case: bool = False) -> tuple[str, ...]:
    """Each in its commonest spelling; numbers by size, then words by alphabet."""
    spelled = {label if keep_case else class_key(label): label for label, _ in reversed(counts.most_common())}
    keys = sorted(spelled, key=lambda key: (math.inf if math.isnan(value := number(key)) else value, key))
    return tuple(spelled[key] for key in keys)


def is_withheld(cell: object, task: Task) -> bool:
    """What a published test set has in place of a label."""
    if isinstance(cell, list):
        return all(is_withheld(item, task) for item in cell)
    text = "" if cell is None else str(cell).strip()
    return text not in task.labels and (text in ("", "?", "-", "[]", "nan", "NaN", "NONE") or number(text) == -1)


def ends_in_total(task: Task, rows: list[Row], class_names: list[str] | None) -> bool:
    """A number beside no text or a word like `Total`. Among classes, it must also be one that no other row has."""
    *texts, label = rows[-1][1]
    text = "".join(map(str, texts)).strip()
    if (text and plain(text) not in _TOTALS) or math.isnan(value := number(str(label))):
        return False
    if not text and not any(rows[0][1][:-1]):  # the column of texts is what is wrong
        return False
    return not task.labels or not (class_names or any(number(str(row[-1])) == value for _, row in rows[:-1]))


def label_reader(task: Task, rows: list[Row], class_names: list[str] | None) -> Callable[[object], float]:
    """From a cell of the rows' last column to a class number, or to a score above the task's offset."""
    if not task.own:
        read = cache(_glue_class(task, class_names)) if task.labels else _glue_score(task)
        return lambda cell: read(str(cell).strip())
    read = own_class(task, class_names) if task.labels else _own_score(task, rows)
    read = cache(read) if task.labels else read
    return lambda cell: read(label_text(cell))


def _glue_class(task: Task, file_names: list[str] | None) -> Callable[[str], float]:
    by_name = {plain(name): float(index) for index, name in enumerate(task.labels)}
    # Numbers follow the names that the file gives them, if those are ours, and otherwise the Hub's order.
    order = file_names if file_names and set(map(plain, file_names)) == by_name.keys() else task.labels
    by_number = {float(index): by_name[plain(name)] for index, name in enumerate(order)}

    def read(text: str) -> float:
        label = by_number.get(number(text), by_name.get(plain(text)))
        if label is None:
            cause = "the example is unlabelled" if text in ("-1", "-", "", "None") else f"unknown label {text[:40]!r}"
            raise InputError(f"{cause}. {task.name} has {', '.join(f'{i} {name}' for i, name in enumerate(order))}.")
        return label

    return read


def _glue_score(task: Task) -> Callable[[str], float]:
    def read(text: str) -> float:
        if not 0 <= (score := number(text)) <= task.top_score:
            raise InputError(f"the label {text[:40]!r} is not a number from 0 to {task.top_score:g}.")
        return round(score, 5)  # the Hub stores 3.8 as the float32 3.799999952

    return read


def own_class(task: Task, file_names: list[str] | None) -> Callable[[str], float]:
    # A stored task may have its classes in the quotes of its file.
    classes = {class_key(name.strip("\"'")): float(index) for index, name in enumerate(task.labels)}
    classes |= {class_key(name): float(index) for index, name in enumerate(task.labels)}
    exact = {name: float(index) for index, name in enumerate(task.labels)}  # a file may name both `us` and `US`
    numbered = {str(index): label_text(name) for index, name in enumerate(file_names or ())}

    def read(text: str) -> float:
        name = numbered.get(text, text)
        if (label := exact.get(name, classes.get(class_key(name)))) is None:
            known = ", ".join(task.labels[:20])
            raise InputError(f"the label {text[:40]!r} is not among the training set's classes: {known}.")
        return label

    return read


def _own_score(task: Task, rows: list[Row]) -> Callable[[str], float]:
    texts = [text for _, cells in rows if math.isfinite(number(text := str(cells[-1]).strip()))]
    only_thousands = all(_THOUSANDS.fullmatch(text) for text in texts if "," in text)
    unsure = only_thousands or any("." in text for text in texts)

    def read(text: str) -> float:
        if math.isnan(score := number(text)):
            raise InputError(f"the label {text[:40]!r} is not a plain number, and {task.name} is a regression.")
        if "," in text and unsure:
            raise InputError(f"{text!r} is ambiguous in this column. Write numbers with a point and no commas.")
        return score - task.offset

    return read
