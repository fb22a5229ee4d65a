//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// The peers of the cases on tables. All read with their default settings, write CSV with a header, and sync it.

const (
	// DuckDB and Polars take the amounts in CSV for floats, so their sums are rounded to be compared with Sheaf's exact ones.
	salesQuery  = "SELECT region, product, count(*), sum(amount)::DECIMAL(18, 2) FROM '$IN/part-*.%s' GROUP BY ALL"
	eventsQuery = "SELECT \"user\".id, count(*), sum(cents) FROM '$IN/part-*.jsonl' GROUP BY ALL"
	joinQuery   = `SELECT segment, sum(amount)::DECIMAL(18, 2)
		FROM '$IN/part-*.csv' JOIN '$IN/../customers/part-*.csv' USING (customer) GROUP BY ALL`
)

var (
	sheafSales  = sheaf("--key", "region,product", "--aggregate", "count,sum(amount)", "--format", "csv")
	sheafEvents = sheaf("--key", "user.id", "--aggregate", "count,sum(cents)", "--format", "csv")
	sheafJoin   = peer{name: "sheaf", argv: func(p places) []string {
		return sheaf("--join", p.table("customers"), "--on", "customer", "--key", "segment", "--aggregate", "sum(amount)").argv(p)
	}}
	// eightFiles is Sheaf on the same rows as those of one-csv.
	eightFiles = peer{name: "eight-files", argv: func(p places) []string {
		p.in = p.table("csv")
		return sheafSales.argv(p)
	}}
)

// table returns the directory of one of a case's tables.
func (p places) table(name string) string { return filepath.Join(filepath.Dir(p.in), name) }

func duckDBSales(suffix string) peer { return duckDBRows(fmt.Sprintf(salesQuery, suffix)) }

// duckDBRows runs a query, in which $IN is the input's directory.
func duckDBRows(query string) peer {
	return synced("duckdb", func(p places, result string) []string {
		query := strings.ReplaceAll(query, "$IN", strings.ReplaceAll(p.in, "'", "''"))
		return p.duckDB(fmt.Sprintf("COPY (%s) TO %s", query, sqlString(result)))
	})
}

func polars(job string) peer {
	return synced("polars", func(p places, result string) []string {
		return []string{"env", fmt.Sprint("POLARS_MAX_THREADS=", runtime.GOMAXPROCS(0)), p.home + "/polars/bin/python", "polars_jobs.py", job, p.in, result}
	})
}

// synced runs a program that writes one file, and then syncs that and its directory, as Sheaf does.
func synced(name string, argv func(p places, result string) []string) peer {
	return peer{name: name, argv: func(p places) []string {
		result := filepath.Join(p.out, "part-00000.csv")
		return slices.Concat([]string{"sh", "-c", `"$@" && sync "$0" "${0%/*}"`, result}, argv(p, result))
	}}
}
