"""Finds the sheaf command, and runs it for `sheaf.run` and `sheaf.test`."""

from __future__ import annotations

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def find() -> str:
    """Return the binary that was installed with this package, or else $SHEAF_BINARY, or else the one on the PATH."""
    site = Path(__file__).parent.parent
    # An installer chooses where a wheel's commands go, and lists that in RECORD.
    for record in site.glob("sheaf-*.dist-info/RECORD"):
        for file, *_ in csv.reader(record.read_text(encoding="utf-8").splitlines()):
            if os.path.basename(file) == "sheaf" and (site / file).is_file():
                return str((site / file).resolve())
    named = os.environ.get("SHEAF_BINARY")
    found = shutil.which(named or "sheaf")
    if found:
        return found
    if named:
        raise FileNotFoundError(f"$SHEAF_BINARY is {named!r}, which is not a program")
    raise FileNotFoundError("there is no sheaf command: install Sheaf's wheel, put the binary on the PATH, or set $SHEAF_BINARY")


def call(arguments: list[str], env: dict[str, str], *, echo: bool) -> subprocess.CompletedProcess[str]:
    """Run the binary to its end. With echo, what it writes to stderr also goes to sys.stderr as it comes."""
    lines = []
    command = [find(), *arguments]
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stdout,
        subprocess.Popen(command, env=env, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as process,
    ):
        try:
            for line in process.stderr or ():
                lines.append(line)
                if echo:
                    sys.stderr.write(line)
        except BaseException:
            # A notebook's interrupt and a scheduler's timeout reach only this process.
            process.terminate()
            process.communicate()
            raise
        status = process.wait()
        stdout.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), "".join(lines))
