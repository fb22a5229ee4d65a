"""An item of sheaf.Files. It has a module of its own, since pathlib is slow to import."""

from __future__ import annotations

from pathlib import PosixPath


class File(PosixPath):
    """The local path of an input file, which lasts for the call. `source` is its original path or URL."""

    source: str


def local(path: str, source: str) -> File:
    """Make the item for a file. The child's pickles call this."""
    file = File(path)
    file.source = source
    return file
