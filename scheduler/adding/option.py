"""How an option of a request is declared, and the readers that check what is given for one."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, MISSING, dataclass
from numbers import Integral
from typing import Any

from sb.search_spaces.errors import InputError
from sb.search_spaces.settings import Training, Value

# From the option's flag and whatever was given for it, on a command line, in Python or in a file, to its value.
type Reader[T] = Callable[[str, Any], T]


@dataclass
class Option[Given, Checked]:
    """A field of a request. Editors see that it takes a `Given` and holds a `Checked`."""

    read: Reader[Checked]
    metavar: str | None  # None for a switch, which takes no value
    help: str
    _: KW_ONLY
    default: Any = None  # MISSING if it is required
    flag: str = ""  # by default, the field's name with hyphens
    repeats: bool = False

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.flag = name, self.flag or f"--{name.replace('_', '-')}"

    def __get__(self, request: object, owner: type | None = None) -> Checked:
        # `dataclass` asks the class for the field's default.
        value: Checked = self.default if request is None else vars(request)[self.name]
        return value

    def __set__(self, request: object, given: Given) -> None:
        value = self.default if given is None else given
        if value is MISSING:
            raise InputError(f"{self.flag} is required.")
        vars(request)[self.name] = None if value is None else self.read(self.flag, value)


def text(flag: str, given: object) -> str:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{flag} takes text, not {given!r}.")
    if not (value := str(os.fspath(given))).strip():
        raise InputError(f"{flag} is empty. Give it a value, or leave it out.")
    return value


def word(flag: str, given: object) -> str:
    """Text that may be a number, as a class or a milestone may."""
    return str(given) if isinstance(given, Integral) else text(flag, given)


def switch(flag: str, given: object) -> bool:
    if str(given) not in ("True", "False", "1", "0"):  # NumPy's too
        raise InputError(f"{flag} is true or false, not {given!r}.")
    return str(given) in ("True", "1")


def whole(low: int, high: int, *also: int) -> Reader[int]:
    def read(flag: str, given: object) -> int:
        try:
            number = int(str(given))
        except ValueError:
            raise InputError(f"{flag} takes a whole number, not {given!r}.") from None
        if not low <= number <= high and number not in also:
            raise InputError(f"{flag} must be from {low:,} to {high:,}, not {number}.")
        return number

    return read


def several(read: Reader[str]) -> Reader[tuple[str, ...]]:
    """One value, or a list of them."""

    def read_all(flag: str, given: object) -> tuple[str, ...]:
        items = given if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else [given]
        return tuple(read(flag, item) for item in items)

    return read_all


def with_commas(flag: str, given: object) -> tuple[str, ...]:
    """One name or a list, each of which may be several with commas between them."""
    return tuple(part.strip() for item in several(word)(flag, given) for part in item.strip(", ").split(","))


def settings_of(stage: type[Training]) -> Reader[dict[str, Value]]:
    """A mapping, or a command line's KEY=VALUE texts."""

    def read(flag: str, given: object) -> dict[str, Value]:
        return stage.read(given.items()) if isinstance(given, Mapping) else stage.parse(several(text)(flag, given))

    return read
