"""Tests that run jobs need the binary. `go test ./e2e -run TestPytest` builds it; with pytest alone, set $SHEAF_BINARY."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import sheaf


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("SHEAF_CLUSTER", raising=False)


@pytest.fixture
def python():
    """Write files, and run a Python that has the package."""

    def run(*arguments, **files):
        for name, text in files.items():
            Path(name + ".py").write_text(textwrap.dedent(text).lstrip())
        env = os.environ | {"PYTHONPATH": str(Path(sheaf.__file__).parent.parent)}
        return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True, timeout=60, check=False)

    return run
