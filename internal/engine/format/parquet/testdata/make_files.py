"""Writes one table in many ways into the current directory, and prints its rows as Sheaf should show them in JSON."""

import datetime
import decimal
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq

rng = random.Random(1)
LONG = decimal.Context(prec=80)


def sometimes_null(value):
    return None if rng.random() < 0.2 else value


def several(make):
    return [make() for _ in range(rng.randrange(4))]


def word():
    return "prefix"[: rng.randrange(7)] + "é" * rng.randrange(3) + str(rng.randrange(50))


def make_row(number):
    def item():
        tags = several(lambda: sometimes_null(several(lambda: sometimes_null(word()))))
        return sometimes_null({"n": sometimes_null(rng.randrange(9)), "tags": sometimes_null(tags)})

    return {
        "id": number,
        "flag": sometimes_null(rng.random() < 0.5),
        "i32": sometimes_null(rng.randrange(-(2**31), 2**31)),
        "u64": sometimes_null(rng.randrange(2**64)),
        "f64": None if number % 700 == 699 else rng.randrange(1000) / 4,
        "text": sometimes_null(word()),
        "money": sometimes_null(LONG.scaleb(rng.randrange(-(10**30), 10**30), -2)),
        "day": sometimes_null(datetime.date.fromordinal(rng.randrange(700_000, 750_000))),
        "user": sometimes_null({"id": sometimes_null(number), "items": sometimes_null(several(item))}),
        "attrs": sometimes_null({key: item() for key in several(word)}),
    }


def show(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{show(k)}:{show(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(show, value)) + "]"
    if isinstance(value, decimal.Decimal):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


ITEM = pa.struct({"n": pa.int8(), "tags": pa.list_(pa.list_(pa.string()))})
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("flag", pa.bool_()),
        ("i32", pa.int32()),
        ("u64", pa.uint64()),
        ("f64", pa.float64()),
        ("text", pa.string()),
        ("money", pa.decimal128(38, 2)),
        ("day", pa.date32()),
        ("user", pa.struct({"id": pa.int64(), "items": pa.list_(ITEM)})),
        ("attrs", pa.map_(pa.string(), ITEM)),
    ]
)
DELTA = dict.fromkeys(["id", "i32", "u64", "day"], "DELTA_BINARY_PACKED")
SPLIT = dict.fromkeys(["id", "i32", "f64", "money"], "BYTE_STREAM_SPLIT")
WAYS = {codec: {"compression": codec} for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]} | {
    "plain": {"use_dictionary": False, "compression": "none"},
    "fallback": {"dictionary_pagesize_limit": 200, "write_page_checksum": True},
    "groups": {"row_group_size": 70, "use_compliant_nested_type": False},
    "delta": {
        "use_dictionary": False,
        "compression": "none",
        "column_encoding": DELTA | {"text": "DELTA_BYTE_ARRAY", "money": "DELTA_BYTE_ARRAY"},
    },
    "split": {
        "use_dictionary": False,
        "compression": "none",
        "column_encoding": SPLIT | {"text": "DELTA_LENGTH_BYTE_ARRAY", "flag": "RLE"},
    },
}

rows = [make_row(number) for number in range(1500)]
table = pa.Table.from_pylist(rows, SCHEMA)
for version in ["1.0", "2.0"]:
    for name, options in WAYS.items():
        options = {"data_page_version": version, "data_page_size": 2000, "write_batch_size": 100} | options
        pq.write_table(table, f"rows-{name}-{version}.parquet", **options)
        pq.write_table(table.slice(0, 12), f"few-{name}-{version}.parquet", store_schema=False, **options)
pq.write_table(pa.table({"n": pa.repeat(7, 200_000)}), "same.parquet", compression="zstd", use_dictionary=False)

scalars = {
    "half": pa.array([-1.5, 2**-24], pa.float32()).cast(pa.float16()),
    "nothing": pa.nulls(2),
    "fixed": pa.array([b"a\0", None], pa.binary(2)),
    "clock": pa.array([1, 86_399_999], pa.time32("ms")),
    "fine": pa.array([1, None], pa.time64("ns")),
    "instant": pa.array([-1, 1], pa.timestamp("ns", "UTC")),
}
pq.write_table(pa.table(scalars), "scalars.parquet")
pq.write_table(pa.table({"t": scalars["instant"]}), "int96.parquet", use_deprecated_int96_timestamps=True)

for row in rows:
    print(show(row))
