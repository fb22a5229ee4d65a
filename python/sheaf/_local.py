"""Imports a job's file, and tells the job's local modules, which are shipped with it, from installed ones."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType, FrameType

# In a task, the directory of the shipped files. It is taken out of the environment, since a task may plan a job of its own.
_SHIPPED = os.environ.pop("SHEAF_SHIPPED", "")
_STDLIB = os.path.dirname(os.__file__)
_SHEAF = os.path.dirname(__file__)


class Home:
    """Where a job's file lies: its module's name, and the directory from which that name is counted.

    >>> Home("/no/such/clean.py").module
    'clean'
    """

    def __init__(self, path: str) -> None:
        self.file = os.path.abspath(path)
        if os.path.islink(self.file):
            # As for a script, the modules are beside what the link leads to.
            self.file = os.path.realpath(self.file)
        self.root, name = os.path.split(self.file)
        names = [os.path.splitext(name)[0]]
        # The outermost package that holds the file, or else the file.
        self._own = self.file
        while self.root != _SHIPPED and _is_package(self.root):
            self._own = self.root
            self.root, name = os.path.split(self.root)
            names.insert(0, name)
        self.package = ".".join(names[:-1])
        self.module = self.package if names[-1] == "__init__" and self.package else ".".join(names)
        self._has_distributions: dict[str, bool] = {}

    def is_local(self, path: str) -> bool:
        """Tell whether a module's file is the user's own: not Python's, and not a copy that an installer has made."""
        path = os.path.abspath(path)
        if _is_in(path, _SHIPPED or self._own):
            return True
        if _is_in(path, _STDLIB) or _is_in(path, _SHEAF) or not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep)):
            return False
        if not os.path.isfile(path):
            return False
        # What `pip install --target` has put beside the job is shipped, unless the tasks will find it on PYTHONPATH too.
        entries = os.environ.get("PYTHONPATH", "").split(os.pathsep) if _is_in(path, self.root) else sys.path
        return not any(entry != self.root and _is_in(path, entry) and self._is_install_target(entry) for entry in entries if entry)

    def _is_install_target(self, directory: str) -> bool:
        if directory not in self._has_distributions:
            self._has_distributions[directory] = any(name.endswith(".dist-info") for name in os.listdir(directory))
        return self._has_distributions[directory]


def _is_package(directory: str) -> bool:
    return os.path.basename(directory).isidentifier() and os.path.isfile(os.path.join(directory, "__init__.py"))


def _is_in(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip(os.sep) + os.sep)


class _SourceLoader(SourceFileLoader):
    """Neither writes bytecode nor reads it. Python trusts bytecode by size and time, which a quick edit leaves as they were."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Finder:
    """Loads local modules from source. In a task it takes the shipped copy, whatever the job has done to sys.path."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = _find_shipped(name, path) or find_spec(name, path)
        if spec is None or not spec.origin or not spec.has_location or not self._home.is_local(spec.origin):
            return spec
        # A library may write modules and import them. Only what the job's own code asks for must be in its fingerprint.
        if _SHIPPED and not _is_in(os.path.abspath(spec.origin), _SHIPPED) and _is_in(_importer(), _SHIPPED):
            raise ImportError(
                f"{spec.origin} is neither installed nor shipped, so a change to it would go unnoticed. "
                f"Import {name} at the top of the job's file, or ship it with --file"
            )
        if type(spec.loader) is SourceFileLoader:
            spec.loader = _SourceLoader(name, spec.origin)
        return spec


def find_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """Find a module as Python's own finders do, and those of editable installs, without running it."""
    finders = (finder for finder in sys.meta_path if not isinstance(finder, _Finder) and hasattr(finder, "find_spec"))
    return next(filter(None, (finder.find_spec(name, path) for finder in finders)), None)


def _find_shipped(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    if not _SHIPPED or name in sys.builtin_module_names:
        return None
    spec = PathFinder.find_spec(name, [_SHIPPED] if path is None else [entry for entry in path if _is_in(entry, _SHIPPED)])
    # A namespace package has no file, and may have other portions.
    return spec if spec and spec.origin else None


def _importer() -> str:
    """Return the file whose code has asked for the import that is under way."""
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).startswith((__name__, "importlib", "_frozen_importlib")):
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""


def importing(error: BaseException) -> list[str]:
    """Return the top-level modules whose import an exception has ended. On a cluster, the machine may be to blame."""
    names = [error.name or ""] if isinstance(error, ModuleNotFoundError) else []
    entry = error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_name == "<module>":
            names.append(str(entry.tb_frame.f_globals.get("__name__")).partition(".")[0])
        entry = entry.tb_next
    return names


def import_job(path: str) -> ModuleType:
    """Run a file as Python runs a script, but as a module of its own name, so that its `if __name__ == "__main__"` is false."""
    home = Home(path)
    top = home.module.partition(".")[0]
    if top in ("sheaf", "__main__") or top in sys.stdlib_module_names:
        suffix = "" if home.package else ".py"
        raise ImportError(f"{top}{suffix} would hide the module {top!r}. Rename it, for example to {top.strip('_')}_job{suffix}")
    sys.meta_path[:] = [_Finder(home), *(finder for finder in sys.meta_path if not isinstance(finder, _Finder))]
    sys.path.insert(0, home.root)
    sys.argv = [home.file]
    if home.package:
        # A script imports its neighbours by their bare names. They come last, since a package may well have a types.py.
        sys.path.append(os.path.dirname(home.file))
        __import__(home.module)
        return sys.modules[home.module]
    module = ModuleType(home.module)
    module.__file__ = home.file
    sys.modules[home.module] = module
    exec(_SourceLoader(home.module, home.file).get_code(home.module), vars(module))
    return module
