"""Reports a mistake in a job as Python would, with the user's own file and line."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import TypeVar

    E = TypeVar("E", bound=BaseException)

# A file, a line, and the name of the function there.
Place = tuple[str, int, str]

_PACKAGE = os.path.dirname(__file__) + os.sep


def is_users(file: str) -> bool:
    """Tell whether a frame of this file is worth showing: it is neither this package's nor part of Python's imports."""
    return not file.startswith((_PACKAGE, "<frozen importlib", "<frozen runpy"))


def caller() -> Place:
    """Return the place in the user's code that has called into this package."""
    frame = sys._getframe(1)
    while frame.f_back and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name


def at(place: Place, error: E) -> E:
    """Blame an error on a place that is no longer on the stack, such as the definition of a function that has returned."""
    vars(error)["_sheaf_place"] = place
    return error


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that names what the user may have meant, if anything is close.

    >>> suggest("flatmap", ["map", "flat_map"])
    " Did you mean 'flat_map'?"
    """
    import difflib

    close = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def report(error: BaseException) -> str:
    """Format an exception and its causes, without Sheaf's own frames."""
    import traceback

    whole = traceback.TracebackException.from_exception(error)
    parts = [whole]
    for part in parts:
        part.stack[:] = [frame for frame in part.stack if is_users(frame.filename)]
        parts += [cause for cause in (part.__cause__, part.__context__) if cause]
        parts += getattr(part, "exceptions", None) or []
    place = getattr(error, "_sheaf_place", None)
    if place:
        whole.stack.append(traceback.FrameSummary(*place))
    return "".join(whole.format())
