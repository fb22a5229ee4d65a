//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"

	"github.com/cespare/xxhash/v2"
)

var (
	sheafByRegion = sheaf("--partition-by", "region", "--format", "parquet")
	// duckDBByRegion syncs its files and their directories, as Sheaf does.
	duckDBByRegion = peer{name: "duckdb", argv: func(p places) []string {
		statement := fmt.Sprintf("COPY (FROM %s) TO %s (FORMAT parquet, PARTITION_BY region)", sqlString(p.in+"/part-*.csv"), sqlString(p.out))
		return slices.Concat([]string{"sh", "-c", `"$@" && find "$0" -exec sync {} +`, p.out}, p.duckDB(statement))
	}}
)

// digestOfRegions has DuckDB read the sales back. It casts what one program has stored as text and the other has not.
func digestOfRegions(ctx context.Context, at places) (digest, error) {
	argv := at.duckDB(fmt.Sprintf(`COPY (
		SELECT region, count(*), sum(hash(id::BIGINT, time::TIMESTAMP, customer, product, note, quantity::BIGINT, amount::DOUBLE))
		FROM %s GROUP BY ALL) TO '/dev/stdout' (FORMAT csv, HEADER false)`, sqlString(at.out+"/*/*.parquet")))
	d := &digester{line: xxhash.New()}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout = d
	if err := cmd.Run(); err != nil {
		return digest{}, fmt.Errorf("DuckDB cannot read the output back: %w", err)
	}
	return d.digest, nil
}
