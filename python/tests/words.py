"""The job that the examples of sheaf.run and sheaf.test import."""

import sheaf


@sheaf.job
def words(text: sheaf.Lines):
    return text.flat_map(str.split).group_by(key=str.lower).aggregate(n="count")
