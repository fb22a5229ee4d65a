"""The jobs of test_run.py. They lie apart, since each task would otherwise import pytest."""

import enum
from datetime import date
from decimal import Decimal
from pathlib import Path

import sheaf


class Mode(enum.Enum):
    FAST = 1
    EXACT = 2


@sheaf.job
def unchanged(rows: sheaf.Rows, text: sheaf.Lines):
    return {"rows": rows, "seen": rows.map(lambda row: {"repr": ascii(row)}), "text": text.filter(lambda line: True)}


@sheaf.job
def settings(text: sheaf.Lines, table: Path, day: date, price: Decimal, mode: Mode, langs: list[str], limit: int | None = 3):
    return text.map(lambda _: repr((table.read_text(), day, price, mode.name, langs, limit)))


def invert(row):
    return {"inverse": 1 / row["n"]}


@sheaf.job
def inverses(rows: sheaf.Rows, label: str | None = "x"):
    return rows.map(invert)


class Score:
    def __init__(self, weight):
        self.weight = weight

    def __call__(self, batch):
        sheaf.count("scored", len(batch))
        return [doc | {"score": self.weight * len(doc["text"])} for doc in batch]


@sheaf.job
def clean(docs: sheaf.Rows, min_words: int = 50):
    good, short = docs.split(lambda doc: len(doc["text"].split()) >= min_words)
    scored = good.distinct("url").map_batches(Score, size=2, init={"weight": 10})
    return {"clean": scored.output(format="parquet", partition_by="lang"), "short": short.output(compress="gzip")}


def sizes_of(key, words):
    yield {"key": key, "words": list(words)}


@sheaf.job
def strings(text: sheaf.Lines):
    return {
        "distinct": text.distinct(),
        "folded": text.distinct(key=str.lower),
        "sorted": text.sort(),
        "by_length": text.group_by(key=len).reduce(sizes_of),
        "count": text.map(str).group_by().aggregate(n="count"),
    }


@sheaf.job
def tables(sales: sheaf.Rows, customers: sheaf.Rows):
    sales = sales.cast(amount="decimal(12,2)")
    return {
        "left": sales.select("customer").join(customers, on="customer=id", how="left").sort("customer"),
        "anti": sales.join(customers, on=["customer=id"], how="anti").select("amount"),
        "totals": sales.group_by("region").aggregate(total="sum(amount)", mean="mean(amount)").sort("total:r"),
        "best": sales.group_by("region", then_by="amount:r").top(1).select("amount"),
        "pairs": sales.group_by("region", "customer").reduce(lambda key, rows: [repr(key)]),
        "changed": sales.map(lambda sale: sale.update(amount=None) or sale).union(sales).group_by().aggregate(n="count(amount)"),
    }


@sheaf.job
def sizes(files: sheaf.Files):
    return files.map(lambda file: {"name": Path(file.source).name, "size": Path(file).stat().st_size})
