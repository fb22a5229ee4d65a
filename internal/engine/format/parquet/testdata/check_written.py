"""Checks that pyarrow and DuckDB find in each NAME.parquet of this directory the types and rows in NAME.json.

DuckDB copies each file, and pyarrow reads the copy, so that both are compared bit for bit in the same way.
"""

import decimal
import json
import math
import pathlib
import subprocess
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

# The kinds of model.Type.
NULL, BOOL, INT, DECIMAL, FLOAT, TEXT, BYTES, DATE, TIME, TIMESTAMP, LIST, MAP, STRUCT = range(13)
UNITS = {3: "ms", 6: "us", 9: "ns"}
NANOSECONDS = {"ms": 10**6, "us": 10**3, "ns": 1}
DUCKDB_DIGITS = 38


def parts(t):
    return [field["type"] for field in t.get("fields", [])]


def arrow_type(t):
    kind, scale = t.get("kind", NULL), t.get("scale", 0)
    if kind == INT:
        return pa.type_for_alias(f"{'u' if t.get('unsigned') else ''}int{t['bits']}")
    if kind == DECIMAL:
        return (pa.decimal256 if t["precision"] > 38 else pa.decimal128)(t["precision"], scale)
    if kind == FLOAT:
        return pa.type_for_alias(f"float{t['bits']}")
    if kind == TIME:
        return (pa.time32 if scale == 3 else pa.time64)(UNITS[scale])
    if kind == TIMESTAMP:
        return pa.timestamp(UNITS[scale], "UTC" if t.get("utc") else None)
    if kind == LIST:
        return pa.list_(*map(arrow_type, parts(t)))
    if kind == MAP:
        return pa.map_(*map(arrow_type, parts(t)))
    if kind == STRUCT:
        fields = [(field["name"], arrow_type(field["type"])) for field in t.get("fields", [])]
        return pa.struct(fields) if fields else pa.map_(pa.string(), pa.null())
    return {NULL: pa.null(), BOOL: pa.bool_(), TEXT: pa.string(), BYTES: pa.binary(), DATE: pa.date32()}[kind]


def duckdb_type(t):
    """Returns the type of DuckDB's copy. It has fewer units of time, no type for null, and floats for long decimals."""
    kind = t.get("kind", NULL)
    if kind == NULL:
        return {"kind": INT, "bits": 32}
    if kind == DECIMAL and t["precision"] > DUCKDB_DIGITS:
        return {"kind": FLOAT, "bits": 64, "rounded": True}
    if kind == TIME or kind == TIMESTAMP and (t["scale"] == 3 or t.get("utc")):
        return t | {"scale": 6}
    if kind == STRUCT and not parts(t):
        return duckdb_type({"kind": MAP, "fields": [{"type": {"kind": TEXT}}, {"type": {}}]})
    return t | {"fields": [field | {"type": duckdb_type(field["type"])} for field in t.get("fields", [])]}


def same(scalar, wanted, t):
    kind = t.get("kind", NULL)
    if wanted is None or not scalar.is_valid:
        return wanted is None and not scalar.is_valid
    if kind == LIST:
        return len(scalar) == len(wanted) and all(same(s, w, *parts(t)) for s, w in zip(scalar, wanted))
    if kind == MAP:
        return len(scalar) == len(wanted) and all(same(s, w, t | {"kind": STRUCT}) for s, w in zip(scalar.values, wanted))
    if kind == STRUCT:
        return len(scalar) == len(wanted) and all(same(scalar[i], wanted[i], part) for i, part in enumerate(parts(t)))
    if kind in (TIME, TIMESTAMP):
        return abs(scalar.value * NANOSECONDS[scalar.type.unit] - wanted) < NANOSECONDS[scalar.type.unit]
    if kind == DATE:
        return scalar.value == wanted
    if t.get("rounded"):
        return math.isclose(scalar.as_py(), float(wanted), rel_tol=1e-12)
    if kind == FLOAT:
        return repr(scalar.as_py()) == repr(float(wanted))
    convert = {BOOL: bool, INT: int, DECIMAL: decimal.Decimal, TEXT: str, BYTES: bytes.fromhex}[kind]
    return scalar.as_py() == convert(wanted)


def check_rows(path, wanted, seen_as):
    table = pq.read_table(path, page_checksum_verification=True)
    table.validate(full=True)
    assert table.column_names == [column["name"] for column in wanted["columns"]], (path, table.column_names)
    for i, column in enumerate(wanted["columns"]):
        t = seen_as(column["type"])
        assert table[i].type == arrow_type(t), (path, table[i].type, arrow_type(t))
        for scalar, row in zip(table[i], wanted["rows"], strict=True):
            assert same(scalar, row[i], t), (path, column, scalar, row[i])
    return table


def check_statistics(path, table):
    group = pq.read_metadata(path).row_group(0)
    for chunk in map(group.column, range(group.num_columns)):
        if chunk.path_in_schema not in table.column_names or pa.types.is_null(table[chunk.path_in_schema].type):
            continue
        column, stated = table[chunk.path_in_schema], chunk.statistics
        assert stated.null_count == column.null_count, (path, chunk)
        if not stated.has_min_max:
            assert column.null_count == len(column) or column.type in ("string", "binary", "float", "double"), (path, chunk)
            continue
        least, greatest = pc.min_max(column).values()
        if pa.types.is_temporal(column.type):
            assert (stated.min_raw, stated.max_raw) == (least.value, greatest.value), (path, chunk.path_in_schema)
        else:
            assert (stated.min, stated.max) == (least.as_py(), greatest.as_py()), (path, chunk)


paths = sorted(pathlib.Path().glob("*.parquet"))
copies = "".join(f"COPY (FROM '{path}') TO '{path}.copy' (FORMAT parquet, DICTIONARY_SIZE_LIMIT 0);" for path in paths)
subprocess.run([sys.argv[1], "-init", "/dev/null", "-bail", "-c", "SET autoinstall_known_extensions = false;" + copies], check=True)
for path in paths:
    wanted = json.loads(path.with_suffix(".json").read_text())
    table = check_rows(path, wanted, lambda t: t)
    if table.num_rows > 0:
        check_statistics(path, table)
    check_rows(f"{path}.copy", wanted, duckdb_type)
print(len(paths), "files")
