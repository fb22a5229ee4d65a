"""Write a Sheaf job in Python.

A job is a function that says how its results follow from its inputs. Save this as words.py, and run it with
`sheaf run words.py -i books/ -o counts`:

>>> import sheaf
>>> @sheaf.job
... def words(text: sheaf.Lines):
...     return text.flat_map(str.split).group_by(key=str.lower).aggregate(n="count")

The methods of `Dataset` only build a graph. Sheaf's workers import the file again, build the same graph, and call its
functions on the data.
"""

# Each job starts Python several times, so these modules import what is slow (typing, re, json, subprocess) only where they use it.
from ._dataset import Dataset, Files, Groups, Lines, Output, Rows
from ._job import Job, job
from ._run import JobError, run
from ._task_context import count, output_dir
from ._test import test

__all__ = ["Dataset", "Files", "Groups", "Job", "JobError", "Lines", "Output", "Rows", "count", "job", "output_dir", "run", "test"]
