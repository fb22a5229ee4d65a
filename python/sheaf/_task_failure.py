"""Describes the exception that has ended a run, and opens the debugger at it."""

from __future__ import annotations

import errno
import os
import sys
from types import TracebackType

from ._local import importing
from ._mistakes import is_users, report
from ._task_stage import MistakeError

_LONGEST_CAUSE = 600


def describe(error: BaseException, directory: str) -> dict[str, object]:
    """Return the fields of a FAILED message. The files in the job's directory get the names that the user knows."""
    if isinstance(error, MistakeError):
        return {"cause": str(error), "permanent": True}
    import traceback

    # A line of its own is a note, or the source of a SyntaxError.
    lines = traceback.format_exception_only(error)
    cause = next((line for line in lines if not line.startswith(" ")), lines[0]).strip()
    if len(cause) > _LONGEST_CAUSE:
        cause = cause[:_LONGEST_CAUSE] + "..."
    prefix = directory + os.sep
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(prefix)]
    if own:
        cause += f" ({own[-1].filename}:{own[-1].lineno}, in {own[-1].name})"
    return {
        "cause": cause.replace(prefix, ""),
        "traceback": report(error).replace(prefix, ""),
        "importing": importing(error),
        "disk_full": _comes_of_full_disk(error),
    }


def _comes_of_full_disk(error: BaseException | None) -> bool:
    """Follow the causes too, since a library may wrap the OSError in an exception of its own."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def debug(error: BaseException, directory: str, pipes: str) -> None:
    """Run pdb on the user's frames. `sheaf replay --pdb` joins the two named pipes in a directory to its terminal."""
    import pdb  # noqa: T100

    entries = []
    entry = error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    users = None
    for entry in reversed(entries):
        if is_users(entry.tb_frame.f_code.co_filename):
            users = TracebackType(users, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    if users is None:
        return
    with open(os.path.join(pipes, "out"), "w", buffering=1, errors="backslashreplace") as out, open(os.path.join(pipes, "in")) as commands:
        out.write(report(error).replace(directory + os.sep, ""))
        sys.last_value = error
        debugger = pdb.Pdb(stdin=commands, stdout=out, nosigint=True)
        debugger.reset()
        debugger.interaction(None, users)
