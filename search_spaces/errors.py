"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Something the user can put right. Its message is shown whole, with no traceback."""


class Outage(InputError):
    """A service that a job needs is down for now. The job has done nothing wrong, and can be tried again later."""


def suggestion(given: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest valid choice, or all of them when none is near."""
    options = list(choices)
    near = get_close_matches(given.lower(), options, n=1)
    return f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(options)}."


def unknown(what: str, given: str, choices: Iterable[str]) -> InputError:
    return InputError(f"Unknown {what} {given!r}. {suggestion(given, choices)}")
