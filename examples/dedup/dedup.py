# /// script
# dependencies = ["numpy"]
# ///
"""Cleans a crawl, whose rows have `text` and `lang`: keeps the prose, and only the first of its exact and near copies."""

import hashlib
import zlib

import numpy as np
from quality import is_prose, words  # Sheaf finds this module, and ships it.

import sheaf


def add_digest(doc):
    return doc | {"digest": hashlib.sha256(" ".join(words(doc)).encode()).hexdigest()}


def mark_copies(digest, docs):
    first = next(docs)
    yield first
    for doc in docs:
        yield doc | {"copy_of": first["source"]}


class MinHash:
    """Puts a document in one bucket for each band. The more phrases two documents share, the likelier they meet in one."""

    def __init__(self, bands=14, rows=8):
        seeds = np.frombuffer(hashlib.shake_128(b"dedup").digest(bands * 2 * rows * 8), "<u8")
        self.bands = seeds.reshape(bands, 2, rows, 1)

    def __call__(self, doc):
        text = words(doc)
        phrases = np.array([zlib.crc32(" ".join(text[i : i + 5]).encode()) for i in range(len(text) - 4)], np.uint64)
        for a, b in self.bands:
            least = ((a * phrases + b) >> 32).min(axis=1)  # Each row is one multiply-shift hash function.
            yield {"bucket": least.astype("<u4").tobytes(), "source": doc["source"]}


def match_with_first(bucket, members):
    first = next(members)
    for member in members:
        yield {"source": member["source"], "near": first["source"]}


def add_reason(doc):
    return doc | {"reason": "copy" if "copy_of" in doc else "near copy" if "near" in doc else "not prose"}


@sheaf.job
def dedup(crawl: sheaf.Rows):
    # `source` is a row's file and position, so it both names a document and says which came first.
    prose, junk = crawl.with_source().split(is_prose)

    marked = prose.map(add_digest).group_by("digest", then_by="source").reduce(mark_copies)
    copies, unique = marked.split(lambda doc: "copy_of" in doc)

    # Only names go through the buckets, not texts. A match with a dropped document counts too: see the README on chains.
    # Hashing before any shuffle lets --incremental do it for new files only. An exact copy is never a bucket's first.
    matches = prose.flat_map(MinHash).group_by("bucket", then_by="source").reduce(match_with_first)
    earliest = matches.group_by("source", then_by="near").top(1)
    near_copies = unique.join(earliest, on="source")
    clean = unique.join(earliest, on="source", how="anti")

    return {
        "clean": clean.output(format="parquet", partition_by="lang"),
        "dropped": junk.union(copies, near_copies).map(add_reason).output(format="jsonl"),
    }
