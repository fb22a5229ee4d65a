"""Imports a job's file and calls its function, which gives the graph. The planner and every task start at `load`."""

from __future__ import annotations

import os
from types import ModuleType

from . import _params
from ._checks import kind
from ._dataset import UNFINISHED_GROUPS, Dataset, Output, unfinished_groups
from ._job import INPUT_OPS, Job
from ._local import import_job
from ._mistakes import at, suggest
from ._node import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# The file that `load` is running, if any. sheaf.run refuses to start then, or each job would start another.
loading = ""


class Graph:
    """A job's inputs, and the nodes that lead to its results. Each node comes after those that it reads."""

    def __init__(self, job: Job, inputs: list[Node], outputs: dict[str, Output], path_params: dict[str, str]) -> None:
        self.job = job
        self.name = job.name
        self.path_params = path_params
        index = _number([*inputs, *(output._node for output in outputs.values())])
        self.nodes = list(index)
        for node in self.nodes:
            node.reads = tuple(index[parent] for parent in node.parents)
        self.results = [{"name": name, "node": index[output._node], **output._fields} for name, output in outputs.items()]

    @property
    def digest(self) -> str:
        """A hash of the nodes and results, which is the same wherever the job's file lies."""
        from hashlib import sha256

        return sha256(ascii(([node.describe() for node in self.nodes], self.results)).encode()).hexdigest()

    def describe(self) -> dict[str, object]:
        """Return the PythonJob, as JSON has it."""
        return {
            "name": self.name,
            "nodes": [node.describe() | {"position": node.position, "needs": node.needs} for node in self.nodes],
            "results": self.results,
            "digest": self.digest,
            "path_params": self.path_params,
        }


def _number(roots: list[Node]) -> dict[Node, int]:
    """Number the nodes depth first. It does not recurse, since a loop in a job can make a long chain."""
    index: dict[Node, int] = {}
    stack = [(node, False) for node in reversed(roots)]
    while stack:
        node, parents_done = stack.pop()
        if parents_done:
            index[node] = len(index)
        elif node not in index:
            stack.append((node, True))
            stack += [(parent, False) for parent in reversed(node.parents)]
    return index


def load(path: str, job_name: str, params: Mapping[str, str]) -> Graph:
    """Return the graph of a job in a file, or of its only job if job_name is empty. params has the text of each --param."""
    global loading
    loading = path
    try:
        return build(_find_job(import_job(path), path, job_name), params)
    finally:
        loading = ""


def _find_job(module: ModuleType, path: str, name: str) -> Job:
    file = os.path.basename(path)
    jobs = {job.name: job for job in vars(module).values() if type(job) is Job}
    if name in jobs:
        return jobs[name]
    if not jobs:
        raise LookupError(f"{file} has no job. Put @sheaf.job on a function at its top level")
    if name:
        raise LookupError(f"{file} has no job named {name!r}. It has {', '.join(jobs)}")
    # A job that the file imports, to call it from its own, is not a choice.
    own = [job for job in jobs.values() if job.__module__ == module.__name__] or list(jobs.values())
    if len(own) > 1:
        raise LookupError(f"{file} has several jobs: {', '.join(job.name for job in own)}. Name one, as in {file}:{own[0].name}")
    return own[0]


def build(job: Job, params: Mapping[str, str]) -> Graph:
    """Call a job's function with inputs that have no items, and with its parameters."""
    annotations = job.annotations()
    inputs = {name: Node(INPUT_OPS[cls], name=name, place=job.place) for name, cls in annotations.items() if cls in INPUT_OPS}
    if not inputs:
        raise at(job.place, TypeError(f"{job.name}() has no input. Annotate a parameter as sheaf.Rows, sheaf.Lines or sheaf.Files"))
    values = _convert(job, {name: cls for name, cls in annotations.items() if name not in inputs}, params)
    paths = {name: str(value) for name, value in values.items() if _params.is_a(type(value), "pathlib", "Path")}
    unfinished_groups.clear()
    returned = job.function(**{name: annotations[name](node) for name, node in inputs.items()}, **values)
    if unfinished_groups:
        raise at(unfinished_groups[0].place, TypeError(UNFINISHED_GROUPS))
    return Graph(job, list(inputs.values()), _outputs(job, returned), paths)


def _convert(job: Job, annotations: dict[str, Any], params: Mapping[str, str]) -> dict[str, object]:
    for name in params:
        if name in job.signature.names and name not in annotations:
            raise at(job.place, TypeError(f"{name!r} is an input of {job.name}(), not a --param: give it with -i {name}=PATH"))
        if name not in annotations:
            known = ", ".join(annotations) or "none"
            raise at(job.place, TypeError(f"{job.name}() has no --param {name!r}. It has {known}.{suggest(name, annotations)}"))
    missing = [f"--param {name}=..." for name in annotations if name not in params and name not in job.signature.defaults]
    if missing:
        raise at(job.place, TypeError(f"{job.name}() needs {' '.join(missing)}"))
    values = {}
    for name, annotation in annotations.items():
        value = params.get(name, job.signature.defaults.get(name))
        # `model: Path = "model.bin"` names a file that must be shipped too.
        if name in params or (isinstance(value, str) and _params.is_path(annotation)):
            try:
                value = _params.parse(str(value), annotation)
            except (TypeError, ValueError) as error:
                raise at(job.place, type(error)(f"--param {name}: {error}")) from None
        values[name] = value
    return values


def _outputs(job: Job, returned: object) -> dict[str, Output]:
    if not isinstance(returned, dict):
        return {"": _output(job, returned)}
    if not returned:
        raise at(job.place, ValueError(f"{job.name}() returned an empty dict, so the job has no result"))
    folded: dict[str, str] = {}
    for name in returned:
        if not _is_directory_name(name):
            rule = "use up to 60 letters, digits, '_', '-' and '.', and start with a letter or a digit"
            raise at(job.place, ValueError(f"the result {name!r} cannot be a directory of the output: {rule}"))
        other = folded.setdefault(name.casefold(), name)
        if other != name:
            raise at(job.place, ValueError(f"the results {other!r} and {name!r} are one directory where case is ignored"))
    return {name: _output(job, result) for name, result in returned.items()}


def _is_directory_name(name: object) -> bool:
    """Readers pass over a name that starts with "_" or ".", and take one with "=" for a column."""
    return isinstance(name, str) and name[:1].isalnum() and len(name) <= 60 and all(c.isalnum() or c in "_-." for c in name)


def _output(job: Job, result: object) -> Output:
    if isinstance(result, Output):
        return result
    if isinstance(result, Dataset):
        return Output(result._node)
    advice = "Return a dataset, or a dict of them by name"
    if result is None:
        advice = "Is its return statement missing?"
    raise at(job.place, TypeError(f"{job.name}() returned {kind(result)} as a result. {advice}"))
