"""usage: sequential.py make jsonl|parquet DIR, or sequential.py check OUTPUT

Makes a seeded crawl, or compares what examples/dedup made of it with one loop that uses neither Sheaf nor NumPy.
"""

import collections
import hashlib
import json
import random
import re
import struct
import sys
import zlib
from pathlib import Path

import pyarrow
from pyarrow import parquet

FILES = 3


def crawl():
    rng = random.Random(1)

    def fresh(n):
        return [f"wörd{rng.randrange(5000)}" for _ in range(n)]

    texts = ["", "Home | News", "buy now " * 40]
    for _ in range(25):
        words = fresh(60)
        texts += [" ".join(words), ", ".join(words).upper(), " ".join(words)][: rng.randint(1, 3)]
        for _ in range(rng.randrange(6)):  # Each link of a chain is near the one before, and further from the first.
            words = words[4:] + fresh(4)
            texts.append(" ".join(words))
    rng.shuffle(texts)
    return [{"url": f"/{i}", "lang": rng.choice(["en", "de", "fr"]), "text": text} for i, text in enumerate(texts)]


def make(kind, directory):
    directory.mkdir()
    docs = crawl()
    for i in range(FILES):
        some = docs[i * len(docs) // FILES : (i + 1) * len(docs) // FILES]
        if kind == "parquet":
            parquet.write_table(pyarrow.Table.from_pylist(some), directory / f"{i}.parquet", row_group_size=10)
        else:
            (directory / f"{i}.jsonl").write_text("".join(json.dumps(doc) + "\n" for doc in some))


def buckets(words):
    phrases = [zlib.crc32(" ".join(words[i : i + 5]).encode()) for i in range(len(words) - 4)]
    for band in struct.iter_unpack("<16Q", hashlib.shake_128(b"dedup").digest(14 * 16 * 8)):
        yield tuple(min((a * phrase + b) % 2**64 >> 32 for phrase in phrases) for a, b in zip(band[:8], band[8:]))


def verdicts(docs):
    """Yield each document's reason to be dropped, and the number of the one that it copies."""
    first_with_words, first_in_bucket = {}, {}
    for i, doc in enumerate(docs):
        words = tuple(re.findall(r"\w+", doc["text"].casefold()))
        if len(words) < 20 or 4 * len(set(words[:200])) < len(words[:200]):
            yield "not prose", None
        elif first_with_words.setdefault(words, i) != i:
            yield "copy", first_with_words[words]
        else:
            earliest = min(first_in_bucket.setdefault(bucket, i) for bucket in buckets(words))
            yield ("near copy", earliest) if earliest < i else (None, None)


def check(output):
    docs = crawl()
    want = list(verdicts(docs))
    reasons = collections.Counter(reason for reason, _ in want)
    assert len(reasons) == 4 and min(reasons.values()) >= 3, reasons
    assert any(reason == "near copy" and want[other][0] == "near copy" for reason, other in want), "the crawl has no chain"

    rows = [json.loads(line) for part in output.glob("dropped/*.jsonl") for line in part.read_text().splitlines()]
    for part in output.glob("clean/lang=*/*.parquet"):
        rows += [row | {"lang": part.parent.name.removeprefix("lang=")} for row in parquet.ParquetFile(part).read().to_pylist()]
    rows.sort(key=lambda row: row["source"])
    assert [{column: row[column] for column in docs[0]} for row in rows] == docs
    numbers = {row["source"]: i for i, row in enumerate(rows)} | {None: None}
    got = [(row.get("reason"), numbers[row.get("copy_of") or row.get("near")]) for row in rows]
    assert got == want, [(i, *pair) for i, pair in enumerate(zip(got, want)) if pair[0] != pair[1]]


if sys.argv[1] == "make":
    make(sys.argv[2], Path(sys.argv[3]))
else:
    check(Path(sys.argv[2]))
