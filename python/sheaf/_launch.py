"""Where the binary enters its own copy of this package."""

import runpy


def main() -> None:
    """Do as `python -m sheaf` does."""
    runpy.run_module("sheaf", run_name="__main__")
