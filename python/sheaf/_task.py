"""python -m sheaf task

The warm process of one slot. Its child, internal/program/python, asks it for one run of a stage after another.
"""

from __future__ import annotations

import gc
import io
import os
import sys

from . import _task_failure
from ._graph import Graph, load
from ._local import Home
from ._task_columns import Columns
from ._task_context import take_counts
from ._task_stage import MistakeError, Stage
from ._task_wire import BEGIN, DONE, END, FAILED, RETURNED, Wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn


def main(_arguments: list[str]) -> NoReturn:
    """Serve until the child has gone."""
    wire = Wire()
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # What was printed before a crash must reach the log, and printing a row must not fail.
            stream.reconfigure(line_buffering=True, errors="backslashreplace")
    server = _Server(wire)
    while True:
        kind, message = wire.receive()
        if kind == BEGIN:  # Anything else is the rest of a run that has failed.
            server.serve(message[0])


class _Server:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._process = os.getpid()
        self._graph: Graph | None = None
        # By node, its function, or the one instance of its class.
        self._functions: dict[int, Any] = {}
        # By the first node of a stage.
        self._columns: dict[int, Columns] = {}

    def serve(self, request: dict[str, Any]) -> None:
        """Answer BEGIN, each frame and END with DONE, or else any one of them with FAILED."""
        try:
            self._run(request)
        except BaseException as error:
            if os.getpid() != self._process:
                raise  # It ends a fork of the user's, as it would in a script.
            directory = Home(request["file"]).root
            if request["debugger"]:
                _task_failure.debug(error, directory, request["debugger"])
            take_counts()
            _flush_prints()
            self._wire.reply(FAILED, **_task_failure.describe(error, directory))

    def _run(self, request: dict[str, Any]) -> None:
        os.environ.pop("SHEAF_OUTPUT_DIR", None)
        graph = self._graph or self._load(request)
        nodes = {index: graph.nodes[index] for index in request["nodes"]}
        for index, node in nodes.items():
            if index not in self._functions:
                function = node.function
                self._functions[index] = function(**node.init) if isinstance(function, type) else function
                self._wire.words[RETURNED] = 1
                gc.freeze()  # Or each full collection would walk through the modules and the model.
        # How often a process is started depends on timing, so what that has counted must not show.
        take_counts()
        os.environ.update(variable.split("=", 1) for variable in request["env"])
        columns = self._columns.get(request["nodes"][0])
        if columns is None or columns.replaced_helper():
            columns = self._columns[request["nodes"][0]] = Columns(nodes, self._functions, request["results"])
        stage = Stage(self._wire, nodes, self._functions, request["results"], columns.passing_on)
        # The debugger should show whole rows.
        names = None if request["debugger"] else columns.names
        self._wire.reply(DONE, batch=max(node.size for node in nodes.values()), columns=names, passes_rows=columns.passes_rows)
        stage.run(self._frames(columns))
        _flush_prints()
        self._wire.reply(DONE, counts=take_counts())

    def _load(self, request: dict[str, Any]) -> Graph:
        graph = load(request["file"], request["job"], dict(param.split("=", 1) for param in request["params"]))
        if graph.digest != request["digest"]:
            raise MistakeError(
                f"{graph.name}() has built another graph here than when the job was planned; "
                "it must depend only on its parameters, and not on the time, the machine or chance"
            )
        self._graph = graph
        return graph

    def _frames(self, columns: Columns) -> Iterator[list[Any]]:
        while True:
            kind, frame = self._wire.receive()
            if kind == END:
                return
            yield frame
            del frame
            replaced = columns.replaced_helper()
            if replaced:
                raise MistakeError(f"{replaced}() is given rows, and was replaced while the job ran; choose it in a class's __init__")
            self._wire.reply(DONE, counts=take_counts())


def _flush_prints() -> None:
    for stream in sys.__stdout__, sys.__stderr__:
        if stream and not stream.closed:
            stream.flush()
