"""python -m sheaf fit PACKAGES

Checks that this machine's Python has what a job was planned with. PACKAGES is JSON: PythonPackages by module.
"""

from __future__ import annotations

import json
import sys
from importlib import import_module

from ._installed import providers


def main(arguments: list[str]) -> int:
    """Return the exit status. The last line on stderr says what does not fit."""
    for module, package in sorted(json.loads(arguments[0]).items()):
        misfit = _misfit(module, package.get("versions", {}), package.get("needed_to_load", False))
        if misfit:
            print("\n" + " ".join(misfit.split()), file=sys.stderr)
            return 1
    return 0


def _misfit(module: str, versions: dict[str, str], needed_to_load: bool) -> str:
    if needed_to_load:
        try:
            import_module(module)
        except Exception as error:
            return f"it cannot import {module} ({type(error).__name__}: {error})"
    for distribution in providers(module):
        planned = versions.get(distribution.name, distribution.version)
        if distribution.version != planned:
            return f"it has {distribution.name} {distribution.version}, and the job was planned with {planned}"
    return ""
