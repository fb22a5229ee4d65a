"""What the user's code can ask of the task that runs it."""

from __future__ import annotations

import os
from _thread import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

_lock = allocate_lock()
_counts: dict[str, int] = {}


def count(name: str, n: int = 1) -> None:
    """Add to a counter, which the job's status sums over the attempts that won. Any thread may call it.

    >>> import sheaf
    >>> sheaf.count("empty documents")
    """
    if not isinstance(name, str) or not hasattr(n, "__index__"):
        raise TypeError(f"count() takes a str and an int, not {type(name).__name__} and {type(n).__name__}")
    with _lock:
        total = _counts.get(name, 0) + n.__index__()
        if total.bit_length() > 63:
            raise OverflowError(f"the counter {name!r} does not fit in 64 bits")
        _counts[name] = total


def take_counts() -> dict[str, int]:
    """Return what has been counted since the last call."""
    with _lock:
        counts = _counts.copy()
        _counts.clear()
    return counts


def output_dir() -> Path:
    """Return the directory whose files are published in the job's output, if this attempt wins.

    Each task has another, so call this where a file is written. os.environ["SHEAF_RUN"] is a word for its name that no
    other task has.
    """
    from pathlib import Path

    directory = os.environ.get("SHEAF_OUTPUT_DIR")
    if not directory:
        raise RuntimeError("only a function that is given a job's items has an output_dir(); an import or an __init__ has none")
    return Path(directory)
