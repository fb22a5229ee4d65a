"""The commands with which the sheaf binary starts Python: `describe` to plan a job, `fit` to check a worker, and `task` to run it."""

import sys
from importlib import import_module

_COMMANDS = ("describe", "fit", "task")

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in _COMMANDS:
        sys.exit("python -m sheaf is for Sheaf's own use. Run a job with: sheaf run job.py")
    sys.exit(import_module(f"sheaf._{sys.argv[1]}").main(sys.argv[2:]))
