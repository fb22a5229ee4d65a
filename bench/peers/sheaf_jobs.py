"""Sheaf's jobs in the Python benchmarks: sheaf run sheaf_jobs.py:sites|dedup -i IN -o OUT."""

from work import fingerprint, long_enough, site

import sheaf


def sale(event):
    name, cents = site(event)
    return {"site": name, "cents": cents}


@sheaf.job
def sites(events: sheaf.Rows):
    return events.map(sale).group_by("site").aggregate(cents="sum(cents)")


@sheaf.job
def dedup(docs: sheaf.Rows):
    return docs.filter(long_enough).distinct(key=fingerprint)
