package peers

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestDuckDBReadsWhatPyarrowWrites(t *testing.T) {
	dir := t.TempDir()
	Python(t, dir, `
import sys, pyarrow, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.table({"n": [1, 2], "s": ["a,b", None]}), sys.argv[1])
`, "t.parquet")
	testkit.Equal(t, DuckDB(t, dir, "FROM 't.parquet';"), "1,\"a,b\"\n2,NULL\n")
}
