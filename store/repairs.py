"""Reads the numbers that an earlier schema let in with the wrong type."""

import math
import struct
import sys

_LARGEST = 10**9  # no priority or count of trials was accepted above it


def whole_number(value: object) -> int:
    """From a float, or from the bytes that sqlite3 stores for a NumPy scalar. A fraction is rounded away from zero."""
    if isinstance(value, bytes):
        number = int.from_bytes(value, sys.byteorder, signed=True)
        # Four bytes are a float32 if they would be too large an integer to have been meant. 1.0 would be 1,065,353,216.
        value = struct.unpack("f", value)[0] if len(value) == 4 and abs(number) > _LARGEST else number
    if not isinstance(value, int | float) or not abs(value) <= _LARGEST:
        return 0
    return math.ceil(value) if value > 0 else math.floor(value)
