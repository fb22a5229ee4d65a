"""python -m sheaf describe [--job NAME] [--param NAME=VALUE]... [--fd N] FILE

Writes a job's graph as a PythonJob in JSON. The planner names a descriptor other than stdout, so that the job may print.
"""

from __future__ import annotations

import json
import os
import sys

from . import _code
from ._graph import load
from ._mistakes import report


def main(arguments: list[str]) -> int:
    """Return the exit status. A mistake in the job goes to stderr."""
    flags = list(zip(arguments[::2], arguments[1::2], strict=False))
    if len(arguments) % 2 == 0 or any(flag not in ("--job", "--param", "--fd") for flag, _ in flags):
        print(__doc__, file=sys.stderr)
        return 2
    options = dict(flags)
    params = {name: text for name, _, text in (value.partition("=") for flag, value in flags if flag == "--param")}
    descriptor = int(options.get("--fd", 1))
    if descriptor > 2:
        # Or the planner would wait for any process that the job's file starts.
        os.set_inheritable(descriptor, False)
    # The job may change the current directory.
    path = os.path.abspath(arguments[-1])
    try:
        graph = load(path, options.get("--job", ""), params)
        code = _code.describe(path, graph.nodes)
    except (Exception, SystemExit) as error:
        sys.stderr.write(report(error))
        return 1
    with open(descriptor, "w", encoding="utf-8", errors="surrogateescape", closefd=False) as out:
        json.dump(graph.describe() | {"code": code}, out, ensure_ascii=False)
    return 0
