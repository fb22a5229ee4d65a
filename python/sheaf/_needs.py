"""Takes needs= out of a job's code, so that stating or raising a need changes no fingerprint."""

from __future__ import annotations

import ast
import itertools
import re

from ._parts import TAKE_A_FUNCTION, lines_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._node import Node


def hide_in_tree(tree: ast.Module, file: str | None, nodes: list[Node]) -> None:
    """Remove each needs=, and each constant of the module that serves only for that."""
    keywords = _keywords(tree, file, nodes)
    if not keywords:
        return
    for keyword, call in keywords.items():
        call.keywords.remove(keyword)
    still_read = {name.id for name in ast.walk(tree) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)}
    only_needs = {keyword.value.id for keyword in keywords if isinstance(keyword.value, ast.Name)} - still_read
    for statement in tree.body[:]:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant()) if name in only_needs:
                tree.body.remove(statement)


def hide_in_text(text: bytes, tree: ast.Module, file: str | None, nodes: list[Node]) -> bytes:
    """Do the same for code that can look things up. A constant then stays, since any of it may read that."""
    line_starts = [0, *itertools.accumulate(map(len, text.splitlines(keepends=True)))]
    starts = [line_starts[keyword.lineno - 1] + keyword.col_offset for keyword in _keywords(tree, file, nodes)]
    for start in sorted(starts, reverse=True):
        # The offsets count in UTF-8, and the file may have another encoding.
        if written := re.match(rb"""needs\s*=\s*("[^"]+"|'[^']+'|\w+)(?=\s*[,)#])""", text[start:]):
            text = text[:start].rstrip().removesuffix(b",") + text[start + written.end() :]
    return text


def _keywords(tree: ast.Module, file: str | None, nodes: list[Node]) -> dict[ast.keyword, ast.Call]:
    """Return each needs= of the calls that made nodes, with its call. Any but a string or a name may have an effect, and stays."""
    lines = {node.place[1] for node in nodes if node.needs and node.place[0] == file}
    if not lines:
        return {}
    return {
        keyword: call
        for call in ast.walk(tree)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr in TAKE_A_FUNCTION
        if lines & lines_of(call)
        for keyword in call.keywords
        if keyword.arg == "needs" and isinstance(keyword.value, ast.Constant | ast.Name)
    }
