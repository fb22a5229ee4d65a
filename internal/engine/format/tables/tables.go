// Package tables lists the formats of files that hold rows. A program that imports it can read and write them all.
package tables

import (
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/format/csv"
	"github.com/sheaf-mr/sheaf/internal/engine/format/jsonl"
	"github.com/sheaf-mr/sheaf/internal/engine/format/parquet"
)

func init() {
	format.Tables = []format.Table{csv.CSV, csv.TSV, jsonl.JSONL, parquet.Parquet}
}
