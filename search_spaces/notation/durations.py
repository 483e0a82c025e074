"""Lengths of time as users type them."""

import re

from sb.search_spaces.errors import InputError

_UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_SPAN = r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


def read_duration(option: str, text: str) -> float:
    """The seconds in `6h`, `90m` or `1d12h`."""
    spans = text.strip().lower()
    if re.fullmatch(f"(?:{_SPAN})+", spans):
        seconds = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_SPAN, spans))
        if 1 <= seconds <= 365 * _UNITS["d"]:
            return seconds
    raise InputError(f"{option} takes a time from 1s to 365d, such as 6h, 90m or 1d12h, not {text!r}.")
