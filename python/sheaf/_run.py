"""Runs a job from Python, by way of the sheaf command."""

from __future__ import annotations

import os
import sys

from . import _graph, _params
from ._checks import kind
from ._job import INPUT_OPS, Job
from ._mistakes import suggest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class JobError(Exception):
    """A job was refused or has failed. The message is the command's, with the traceback of the job's code.

    `status` is what --json prints, or None if the job did not start.
    """

    __module__ = "sheaf"

    def __init__(self, message: str, status: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status


def run(job: Job, /, *, output: str | os.PathLike[str], **arguments: object) -> dict[str, Any]:
    """Do as `sheaf run` does, with this Python. Return the job's status as --json prints it, or raise `JobError`.

    A keyword is one of the job's inputs, with a path or a list of paths, or one of its parameters. Any other is a flag
    of the command, as in name="nightly", overwrite=True or max_bad_records=10. In the job's own file, call it under
    `if __name__ == "__main__":`, since Sheaf imports that file.

    >>> import sheaf
    >>> from words import words
    >>> sheaf.run(words, text="books/", output="counts", quiet=True)["state"]
    'succeeded'
    """
    __tracebackhide__ = True
    file_of(job)
    return execute(job, [*arguments_of(job, arguments), f"--output={os.fspath(output)}"], dict(os.environ))


def arguments_of(job: Job, arguments: dict[str, object]) -> list[str]:
    """Return the arguments of `sheaf run` for these keywords."""
    words = []
    annotations = job.annotations()
    for name, annotation in annotations.items():
        if annotation in INPUT_OPS and name not in arguments:
            raise TypeError(f"{job.name}() needs its input: add {name}=...")
    for name, value in arguments.items():
        if name not in annotations:
            words += _flag("--" + name.replace("_", "-"), value)
        elif annotations[name] in INPUT_OPS:
            words += [f"--input={name}={path}" for path in _paths(name, value)]
        elif not (value is None and job.signature.defaults.get(name, ...) is None):
            words.append(f"--param={name}={_param(name, value, annotations[name])}")
    return words


def file_of(job: Job) -> str:
    """Return the file in which another process finds a job, or say why there is none."""
    if _graph.loading:
        name = os.path.basename(_graph.loading)
        raise RuntimeError(f'{name} starts a job each time that Sheaf imports it. Put this call under `if __name__ == "__main__":`')
    if not isinstance(job, Job):
        raise TypeError(f"a job is a function with @sheaf.job on it, not {kind(job)}")
    file: str = job.definition.__globals__.get("__file__", "")
    # A notebook that has used %run has a __file__, though its cells are not in it.
    if not os.path.isfile(file) or os.path.basename(file) != os.path.basename(job.place[0]):
        raise TypeError(
            f"{job.name} is defined in a notebook, at a prompt or with python -c, and Sheaf's workers import a job from its file. "
            f"Put it and its functions in one (in a notebook, start their cell with %%writefile {job.name}_job.py), "
            f"and then: from {job.name}_job import {job.name}"
        )
    if job.definition.__qualname__ != job.name:
        raise TypeError(
            f"{job.name} is defined inside a function or a class, where Sheaf's workers cannot find it. Move it to the top level"
        )
    return os.path.abspath(file)


def _flag(flag: str, value: object) -> list[str]:
    if value is None:
        return []
    if isinstance(value, dict):
        return [f"{flag}={name}={item}" for name, item in value.items()]
    return [f"{flag}={_params.spell(item)}" for item in (value if isinstance(value, (list, tuple)) else [value])]


def _paths(name: str, value: object) -> list[str]:
    paths: Any = value if isinstance(value, (list, tuple)) else [value]
    if not paths:
        raise ValueError(f"the input {name} has no paths")
    for path in paths:
        if not isinstance(path, (str, os.PathLike)):
            raise TypeError(f"the input {name} takes a path or a list of paths, not {kind(path)}. Only sheaf.test takes rows and lines")
    return [os.fspath(path) for path in paths]


def _param(name: str, value: object, annotation: object) -> str:
    """Return the text of a --param. A value that the job would get as another one is refused."""
    text = _params.spell(value)
    try:
        parsed = _params.parse(text, annotation)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
    expected = list(value) if isinstance(value, tuple) else value
    if not isinstance(value, (str, int, float, os.PathLike)) and parsed != expected:
        raise TypeError(f"{name}: a parameter travels as text, and {value!r} would reach the job as {parsed!r}")
    return text


def execute(job: Job, words: list[str], env: dict[str, str], edit: Callable[[str], str] | None = None) -> dict[str, Any]:
    """Run the command, and return the job's status. Its stderr is shown as it comes, or else at the end as `edit` returns it."""
    import json

    from . import _binary

    __tracebackhide__ = True
    words = ["run", f"{file_of(job)}:{job.name}", "--json", f"--python={sys.executable}", *words]
    done = _binary.call(words, env | {"PYTHONPATH": _python_path()}, echo=not edit)
    if edit:
        done.stderr = edit(done.stderr)
    status: dict[str, Any] = json.loads(done.stdout or "{}")
    if done.returncode == 0:
        if edit:
            sys.stderr.write(done.stderr)
        return status
    if done.stderr.startswith("sheaf: unknown flag: --"):
        name = done.stderr.split()[3].removeprefix("--").replace("-", "_")
        raise TypeError(f"{name!r} is neither a parameter of {job.name}() nor a flag of sheaf run.{suggest(name, job.signature.names)}")
    # Lines of progress come before the error.
    _, found, message = ("\n" + done.stderr).partition("\nsheaf: ")
    raise JobError(message.rstrip() if found else f"sheaf ended with status {done.returncode}\n{done.stderr}", status or None)


def _python_path() -> str:
    """Return the directories that a script or pytest has added to sys.path, so that the job imports what its caller can."""
    import site

    own = (sys.prefix, sys.base_prefix, site.getuserbase())
    directories = [os.path.abspath(entry) for entry in sys.path]
    return os.pathsep.join(entry for entry in directories if not entry.startswith(tuple(os.path.join(root, "lib") for root in own)))
