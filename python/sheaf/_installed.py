"""The versions of installed modules. It reads the installers' files itself, since importlib.metadata takes longer than a small job."""

from __future__ import annotations

import os
import re
import sys
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class Distribution:
    """A directory such as numpy-2.1.0.dist-info."""

    def __init__(self, path: str) -> None:
        self.path = path
        name, _, rest = os.path.splitext(os.path.basename(path))[0].partition("-")
        self.name = _normalized(name)
        self.version = rest.partition("-")[0]
        self.metadata = os.path.join(path, "METADATA" if path.endswith(".dist-info") else "PKG-INFO")

    def provides(self, module: str) -> bool:
        listed = _read(os.path.join(self.path, "top_level.txt")).split()
        if listed:
            return module in listed
        record = "\n" + _read(os.path.join(self.path, "RECORD"))
        return f"\n{module}/" in record or f"\n{module}." in record

    def requires(self) -> list[str]:
        headers = _read(self.metadata).partition("\n\n")[0]
        return [_normalized(name) for name in re.findall(r"(?m)^Requires-Dist: *([\w.-]+)(?!.*\bextra *==)", headers)]


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


@cache
def _distributions() -> dict[str, Distribution]:
    found: dict[str, Distribution] = {}
    for directory in sys.path:
        if os.path.isdir(directory) and os.access(directory, os.R_OK):
            for name in sorted(os.listdir(directory)):
                # One with no version in its name is that of a checkout.
                if name.endswith((".dist-info", ".egg-info")) and "-" in os.path.splitext(name)[0]:
                    distribution = Distribution(os.path.join(directory, name))
                    found.setdefault(distribution.name, distribution)
    return found


def providers(module: str) -> list[Distribution]:
    """Return the distributions that hold a top-level module.

    >>> providers("json")
    []
    """
    if module in sys.stdlib_module_names:
        return []
    named = _distributions().get(_normalized(module))
    return [named] if named else [distribution for distribution in _distributions().values() if distribution.provides(module)]


def describe(module: str, spec: ModuleSpec) -> dict[str, object]:
    """Return a PythonPackage, as JSON has it."""
    direct = providers(module)
    found: dict[str, Distribution] = {}
    stack = list(direct)
    while stack:
        distribution = stack.pop()
        if distribution.name not in found:
            found[distribution.name] = distribution
            stack += filter(None, map(_distributions().get, distribution.requires()))
    metadata = sorted(distribution.metadata for distribution in found.values())
    if not direct and module not in sys.stdlib_module_names:
        # It has no version, so its own file must do, or the archive that holds that.
        metadata = [getattr(spec.loader, "archive", spec.origin or "")]
    return {
        "versions": {distribution.name: distribution.version for distribution in direct},
        "requires": {name: distribution.version for name, distribution in found.items() if distribution not in direct},
        "metadata": metadata,
    }
