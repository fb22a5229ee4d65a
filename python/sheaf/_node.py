"""A node of a job's graph: an input, or one call of a method. proto/sheaf/v1/python.proto says what each field means."""

from __future__ import annotations

import os

from ._mistakes import caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Node:
    """An operation. Its `op` is that of PythonNode in lower case, such as "flat_map"."""

    # The user's function. If it is a class, a process calls one instance of it, made with the arguments in `init`.
    function: Callable[..., Any] | None = None
    function_name = ""
    init: dict[str, Any]
    # The number of items in a batch of map_batches.
    size = 0
    needs = ""
    name = ""
    when_true = False
    columns: tuple[str, ...] = ()
    then_by: tuple[str, ...] = ()
    drops_key = False
    # Of a "key" node: what reads it needs all of a row's own columns, so the key must not replace one.
    keeps_columns = False
    pairs: tuple[tuple[str, str], ...] = ()
    top = 0
    on: tuple[str, ...] = ()
    how = ""
    # The indexes of `parents` in Graph.nodes, once there is a Graph.
    reads: tuple[int, ...] = ()

    def __init__(self, op: str, *parents: Node, **fields: Any) -> None:
        self.op = op
        self.parents = parents
        self.place = caller()
        self.init = {}
        vars(self).update(fields)

    @property
    def position(self) -> str:
        """Where the call is, as in "clean.py:12"."""
        file, line, _ = self.place
        return f"{os.path.basename(file)}:{line}"

    def describe(self) -> dict[str, object]:
        """Return the PythonNode, but for its position and its needs, which change no result."""
        fields = {
            "op": "OP_" + self.op.upper(),
            "reads": self.reads,
            "name": self.name,
            "function": self.function_name,
            "when_true": self.when_true,
            "columns": self.columns,
            "then_by": self.then_by,
            "drops_key": self.drops_key,
            "pairs": [{"name": name, "value": value} for name, value in self.pairs],
            # As JSON has an int64.
            "top": str(self.top or ""),
            "on": self.on,
            "how": self.how,
        }
        return {name: value for name, value in fields.items() if value}
