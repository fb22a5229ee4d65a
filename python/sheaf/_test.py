"""Runs a job on lists, for a unit test. Rows travel in the format of the Go package internal/program/python/values."""

from __future__ import annotations

import os

from . import _run
from ._checks import kind
from ._dataset import Lines, Rows
from ._job import Job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

_FORMAT = "sheaftest"


def test(job: Job, /, **arguments: object) -> Any:
    """Run a job on the real engine, with this Python. Return its result as a list, or its results as a dict of lists.

    It takes what `sheaf.run` does, but for `output`. An input may also be a list of dicts for `Rows`, or of strings for
    `Lines`. Values go in and come out with their types, whatever format the job would write. A failure raises `JobError`.
    The job runs whatever it needs, unless ignore_needs=False.

    >>> import sheaf
    >>> from words import words
    >>> sheaf.test(words, text=["to be", "To"])
    [{'key': 'be', 'n': 1}, {'key': 'to', 'n': 2}]
    """
    import tempfile
    from pathlib import Path

    __tracebackhide__ = True
    _run.file_of(job)
    with tempfile.TemporaryDirectory(prefix="sheaf-test-") as temporary:
        directory = Path(temporary)
        for name, annotation in job.annotations().items():
            if name in arguments:
                arguments[name] = _save(directory, name, annotation, arguments[name])
        # A mistake in a test fails every attempt, so one is enough, unless the caller's own flags, which come later, ask for more.
        defaults = ["--max-attempts=1", "--quiet", "--ignore-needs"]
        words = [*defaults, *_run.arguments_of(job, arguments), f"--format={_FORMAT}", f"--output={directory / 'out'}"]
        env = {name: value for name, value in os.environ.items() if name != "SHEAF_CLUSTER"}
        env["XDG_STATE_HOME"] = str(directory / "state")
        status = _run.execute(job, words, env, lambda stderr: _without(directory, stderr))
        names = sorted(result["name"] for result in status.get("results", ()))
        return {name: _read(directory / "out" / name) for name in names} if names else _read(directory / "out")


# Or pytest would take it for a test, in a file that imports it by name.
vars(test)["__test__"] = False


def _without(directory: Path, stderr: str) -> str:
    """Take the test's directory out of the command's messages, with the advice to look there, since it is about to go."""
    for advice in ("See it again with", "See more with"):
        stderr = stderr.partition(f"{advice} `sheaf ")[0]
    return stderr.replace(f"{directory / 'in'}{os.sep}", "")


def _save(directory: Path, name: str, annotation: object, value: Any) -> object:
    """Write an input's items to a file, and return its path. Any other argument stays as it is."""
    if annotation not in (Rows, Lines) or isinstance(value, (str, os.PathLike)):
        return value
    item_type = dict if annotation is Rows else str
    if isinstance(value, (dict, bytes)) or not hasattr(value, "__iter__"):
        raise TypeError(f"the input {name} takes a path, or a list of {item_type.__name__}, not {kind(value)}")
    items = list(value)
    if items and all(isinstance(item, (str, os.PathLike)) and not isinstance(item, item_type) for item in items):
        return items
    for index, item in enumerate(items):
        if not isinstance(item, item_type):
            raise TypeError(f"{name}[{index}] must be a {item_type.__name__}, not {kind(item)}")
        if isinstance(item, str) and "\n" in item:
            raise ValueError(f"{name}[{index}] is one line, so it cannot have a newline")
    path = directory / "in" / f"{name}.{_FORMAT if annotation is Rows else 'txt'}"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(_pickle(items) if annotation is Rows else "".join(line + "\n" for line in items).encode(errors="surrogateescape"))
    return path


def _pickle(rows: list[object]) -> bytes:
    from io import BytesIO

    from ._task_values import ItemPickler

    data = BytesIO()
    for row in rows:
        ItemPickler(data).dump(row)
    return data.getvalue()


def _read(result: Path) -> list[object]:
    import pickle

    items: list[object] = []
    for part in sorted(result.glob("part-*")):
        with part.open("rb") as file:
            if part.suffix == "." + _FORMAT:
                while file.peek(1):
                    items += pickle.load(file)
            else:
                items += [line.removesuffix(b"\n").decode(errors="surrogateescape") for line in file]
    return items
