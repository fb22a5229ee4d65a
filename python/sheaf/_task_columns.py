"""Finds the columns that a stage can look at, so that the child need not make Python values of the others.

Making and freeing values is most of the cost of a row. A function's bytecode shows that it looks only at some columns if
all it does with its argument is `row["name"]`, `row.get("name")` and `helper(row)`, where the same holds of the helper.
Any other use, and any bytecode that is not known here, means all columns.

Such a function cannot change the row, unless what it looks up is a list or a dict. So a row that a stage only filters or
gives a key need not be sent back either (internal/program/python/kept.go).
"""

from __future__ import annotations

import dis
from types import FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ._node import Node

# With these a function can reach its argument without naming it, or swap a helper.
_REFLECTION = frozenset(("locals", "vars", "eval", "exec", "globals", "_getframe", "currentframe", "breakpoint", "set_trace", "query"))
_LOADS = ("LOAD_FAST", "LOAD_FAST_BORROW", "LOAD_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW", "STORE_FAST_LOAD_FAST")
_CALLS = ("CALL", "CALL_FUNCTION", "CALL_METHOD")
_NO_EFFECT = ("PRECALL", "PUSH_NULL")


class Columns:
    """What a stage looks at of its input. `names` is None for all columns."""

    def __init__(self, nodes: dict[int, Node], functions: dict[int, Any], results: list[int]) -> None:
        self._found: set[str] = set()
        # The helpers that were followed, each with the globals that have it and its name there.
        self._helpers: list[tuple[dict[str, Any], str, FunctionType]] = []
        # The nodes whose items are the stage's own rows.
        self.passing_on: set[int] = set()
        self.names = sorted(self._found) if self._follow_stage(nodes, functions) else None
        self.passes_rows = not self.passing_on.isdisjoint(results)

    def replaced_helper(self) -> str:
        """Return the name of a helper that the job has replaced since, so that `names` may lack some, or else ""."""
        return next((name for scope, name, helper in self._helpers if self.names is not None and scope.get(name) is not helper), "")

    def _follow_stage(self, nodes: dict[int, Node], functions: dict[int, Any]) -> bool:
        for position, (index, node) in enumerate(nodes.items()):
            if position > 0 and self.passing_on.isdisjoint(node.reads):
                continue
            if node.op in ("map_batches", "reduce") or any(nodes[read].op == "key" for read in node.reads if read in nodes):
                return False
            if node.op == "key" and node.keeps_columns:
                self._found.add(node.name)
            function = functions[index]
            if type(function) is FunctionType:
                known = self._follow(function, 0)
            else:
                known = function is None or self._follow(vars(type(function)).get("__call__"), 1)
            if not known:
                return False
            if node.op not in ("map", "flat_map"):
                self.passing_on.add(index)
        return True

    def _follow(self, function: object, parameter: int) -> bool:
        """Note the columns that a function looks at in one of its arguments. Return False if it may look at any."""
        if type(function) is not FunctionType or parameter >= function.__code__.co_argcount:
            return False
        code = function.__code__
        row = code.co_varnames[parameter]
        if row in code.co_cellvars or not _REFLECTION.isdisjoint(code.co_names):
            return False
        steps = [step for step in dis.get_instructions(code) if step.opname not in _NO_EFFECT or step.is_jump_target]
        for i, step in enumerate(steps):
            if step.opname == "STORE_GLOBAL" and type(function.__globals__.get(step.argval)) is FunctionType:
                return False
            names = step.argval if type(step.argval) is tuple else (step.argval,)
            if step.opcode not in dis.haslocal or row not in names:
                continue
            if step.opname not in _LOADS or row in names[:-1]:
                return False
            if not self._note_lookup(steps[i + 1 : i + 5]) and not (len(names) == 1 and self._follow_call(function, steps[i - 1 : i + 2])):
                return False
        return True

    def _note_lookup(self, after: list[dis.Instruction]) -> bool:
        """Take the steps after the row is loaded."""
        shape = ""
        for step in after:
            if step.is_jump_target:
                break
            shape += _letter(step)
        if not shape.startswith(("s[", "gs1", "gss2", "gsc2")):
            return False
        self._found.add(after[shape.index("s")].argval)
        return True

    def _follow_call(self, function: FunctionType, steps: list[dis.Instruction]) -> bool:
        """Take the step that loads the row, and its neighbours."""
        if (
            len(steps) < 3
            or steps[0].opname != "LOAD_GLOBAL"
            or _letter(steps[2]) != "1"
            or steps[1].is_jump_target
            or steps[2].is_jump_target
        ):
            return False
        name = steps[0].argval
        helper = function.__globals__.get(name)
        if type(helper) is not FunctionType:
            return False
        followed = any(helper is earlier for _, _, earlier in self._helpers)
        self._helpers.append((function.__globals__, name, helper))
        return followed or self._follow(helper, 0)


def _letter(step: dis.Instruction) -> str:
    """Name a step: "s" loads a str and "c" another constant, "[" subscripts, "g" finds .get, and a digit calls with so many."""
    if step.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
        return "s" if type(step.argval) is str and step.argval.isprintable() else "c"
    if step.opname == "BINARY_SUBSCR" or (step.opname == "BINARY_OP" and step.argrepr == "[]"):
        return "["
    if step.opname in ("LOAD_METHOD", "LOAD_ATTR") and step.argval == "get":
        return "g"
    return str(step.arg) if step.opname in _CALLS and step.arg in (1, 2) else "?"
