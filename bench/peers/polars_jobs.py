"""Runs a case of the rows group with Polars: polars_jobs.py csv|jsonl|parquet|join INPUT OUTPUT_FILE."""

import sys

import polars as pl

job, source, result = sys.argv[1:]
files = f"{source}/part-*"
if job == "jsonl":
    query = pl.scan_ndjson(files).group_by(pl.col("user").struct.field("id")).agg(pl.len(), pl.sum("cents"))
elif job == "join":
    customers = pl.scan_csv(f"{source}/../customers/part-*")
    query = pl.scan_csv(files).join(customers, on="customer").group_by("segment").agg(pl.sum("amount"))
else:
    scan = {"csv": pl.scan_csv, "parquet": pl.scan_parquet}[job]
    query = scan(files).group_by("region", "product").agg(pl.len(), pl.sum("amount"))
query.sink_csv(result, float_precision=2)
