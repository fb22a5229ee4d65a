"""Finds the data files of a job's local packages: those that a string in the code could mean, and no others that lie there."""

from __future__ import annotations

import os
import re
from fnmatch import translate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MAX_BYTES = 64 << 20
_MAX_FILES = 5000
_CODE = (".py", ".pyc", ".pyi")
# A directory with one of these is an environment, a checkout or a job's output.
_NOT_DATA = {"pyvenv.cfg", "conda-meta", ".git", "_SUCCESS", "_sheaf"}
_SECRET = r"(?i)(^|[/_.-])(secrets?|credentials?|passwords?|service.account|api.keys?|id_(rsa|dsa|ecdsa|ed25519))([/_.-]|$)|(^|[/_.-])token\.|\.(pem|key|p12|pfx|env)$"


def find(packages: dict[str, str], strings: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the paths of the data by shipped name, and by path why some is withheld.

    A string means a file if it is its name, with or without its suffix; a directory above it; or a pattern, such as
    f"{lang}.txt", "*.txt" or ".txt".
    """
    data: dict[str, str] = {}
    withheld: dict[str, str] = {}
    names = {name for text in strings if "\n" not in text for name in text.rstrip("/*").split("/")[-1:] if name}
    patterns = [re.sub(r"\{\w*\}|%s", "*", name) for name in names if re.fullmatch(r"[\w*?{}%.-]*\.\w+", name)]
    pattern = "|".join(translate("*" + text if text[0] == "." else text) for text in patterns) or "(?!)"
    for package, directory in sorted(packages.items()):
        meant = {}
        for name in _walk(directory, set(packages.values())):
            *above, last = name.split(os.sep)
            if not names.isdisjoint([*above, last, last.partition(".")[0]]) or re.match(pattern, last):
                meant[name] = os.path.join(directory, name)
        for name, path in list(meant.items()):
            if re.search(_SECRET, name) or not os.stat(path).st_mode & 0o044 and os.stat(directory).st_mode & 0o044:
                withheld[meant.pop(name)] = "looks like a secret"
        if len(meant) > _MAX_FILES or sum(map(os.path.getsize, meant.values())) > _MAX_BYTES:
            withheld[directory] = f"has over {_MAX_BYTES >> 20} MiB or {_MAX_FILES} files of data"
        else:
            data |= {os.path.join(package, name): path for name, path in meant.items()}
    return data, withheld


def _walk(package: str, others: set[str]) -> Iterator[str]:
    """Yield the relative paths of the files that may be data. Links to directories are not followed."""
    for directory, subdirectories, files in os.walk(package):
        if directory != package and (directory in others or not _NOT_DATA.isdisjoint(subdirectories + files)):
            subdirectories.clear()
            continue
        subdirectories[:] = [name for name in subdirectories if not name.startswith((".", "__pycache__"))]
        for name in files:
            path = os.path.join(directory, name)
            if not name.startswith(".") and not name.endswith(_CODE) and os.path.isfile(path):
                yield os.path.relpath(path, package)
