package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// awkwardValues each name one partition.
var awkwardValues = []any{
	"a/b", "..", ".", "x=y", "50%", "%41", "one\ntwo", "", nil, "NULL", "null", "Zürich", "日本", "a b", " a ", "a+b", `a\b`, `"q"`, "_x", "*", "a\x01",
	strings.Repeat("é", 125),
}

const readWithPyarrow = `
import json, pyarrow.dataset as ds, pyarrow.csv as csv
tsv = ds.CsvFileFormat(parse_options=csv.ParseOptions(delimiter="\t"))
for name, format in ("parquet", "parquet"), ("csv", "csv"), ("tsv", tsv), ("jsonl", "json"):
    table = ds.dataset(name, format=format, partitioning="hive").to_table().sort_by("n")
    print(json.dumps(table["k"].to_pylist()))
`

func TestPeersAndSheafReadPartitionsBack(t *testing.T) {
	t.Parallel()
	peers.DuckDBPath(t)
	s := harness.New(t)
	var rows strings.Builder
	for n, value := range awkwardValues {
		fmt.Fprintf(&rows, "{\"n\":%d,\"k\":%s}\n", n, testkit.Must(json.Marshal(value)))
	}
	s.Write("in.jsonl", rows.String())
	var lists, queries string
	for _, format := range []string{"parquet", "csv", "tsv", "jsonl"} {
		s.Sheaf("run", "-i", "in.jsonl", "--partition-by", "k", "--format", format, "-o", format)
		queries += fmt.Sprintf("SELECT to_json(list(k ORDER BY n)) FROM '%[1]s/*/*.%[1]s';\n", format)
		byN := `sheaf run --input-format jsonl -i - --types n=int --then-by n`
		testkit.Equal(t, s.Bash("sheaf cat "+format+" --format jsonl | "+byN).Stdout, rows.String())
	}
	testkit.Equal(t, s.Sheaf("run", "-i", "parquet", "--then-by", "n", "--format", "jsonl").Stdout, rows.String())
	lists = peers.DuckDB(t, s.Dir, ".mode list\n"+queries) + peers.Python(t, s.Dir, readWithPyarrow)
	testkit.Equal(t, strings.Count(lists, "\n"), 8)
	for list := range strings.Lines(lists) {
		var got []any
		testkit.Check(t, json.Unmarshal([]byte(list), &got))
		testkit.Equal(t, got, awkwardValues)
	}
}

// Half of the rows are in one partition, and the others in very many.
func TestHugePartitionsAreSharedAndSmallOnesAreNot(t *testing.T) {
	t.Parallel()
	const small, rows = 1000, 40_000
	s := harness.New(t)
	var in strings.Builder
	in.WriteString("n,text,k\n")
	for n := range rows {
		k := "huge"
		if n%2 == 1 {
			k = fmt.Sprint("k", n/2%small)
		}
		fmt.Fprintf(&in, "%d,%040d,%s\n", n, n, k)
	}
	s.Write("in.csv", in.String())
	const run = "ulimit -n 256; sheaf run -i in.csv --partition-by k --split-size 600KiB"
	s.Bash(run + " -o out")
	testkit.Equal(t, len(testkit.Must(filepath.Glob(s.Path("out/k=huge/*")))), 4)
	testkit.Equal(t, len(testkit.Must(filepath.Glob(s.Path("out/k=k*/*")))), small)
	s.Bash(`sheaf run -i out --then-by n:n | cmp - in.csv`)
	s.Bash(`sheaf cat out/k=huge | tail -n +2 | sort -cn && sheaf cat out/k=k7 | tail -n +2 | sort -cn`)

	// Spills leave no trace in the files, and neither does writing a partition's rows as they come.
	s.Bash(run + " -o spilled --memory 256KiB && cmp out/_manifest.json spilled/_manifest.json")
	s.Bash(run + " -o streamed --split-size 1GiB && cmp <(sheaf cat out/k=huge) streamed/k=huge/part-00001.csv")
}

func TestResultsAreTheSameAfterFaults(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	c.JoinWorkers(2)
	s := c.Client
	s.Write("job.yaml", `
split-size: 200KiB
format: parquet
partition-by: k
steps:
  - publish: lines
    reducers: 2
    mapper: |
      awk '{ print ($1 % 2 ? "odd" : $1 % 50) "\t" $1 }'
      if mkdir "$FAULTS/$SHEAF_RUN" 2>/dev/null; then kill -9 $PPID; fi
  - {mapper: cat, output-columns: [k, n], reducers: 0}
`)
	s.Bash(`seq 100000 >in; mkdir faults
		sheaf run -f job.yaml -i in -o calm --env FAULTS=/nowhere
		sheaf run -f job.yaml -i in -o struck --env FAULTS="$PWD/faults"
		cmp calm/_manifest.json struck/_manifest.json`)
	if maps := s.Status("status", "struck").Stage("map"); maps.Attempts <= maps.Tasks {
		t.Error("no attempt was struck")
	}
	testkit.Equal(t, s.Sheaf("run", "-i", "struck", "--aggregate", "count,sum(n)", "--format", "csv", "-o", "sum").Stdout, "")
	testkit.Equal(t, s.Sheaf("cat", "sum").Stdout, "count,sum_n\n100000,5000050000\n")
	testkit.Equal(t, strings.Count(s.Sheaf("cat", "struck/lines").Stdout, "\n"), 100_000)
}

func TestResultsAndPartitionsOnS3(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	const table = "n,k\n1,a/b\n2,50% é+\n"
	s.Write("in.csv", table)
	s.Write("job.yaml", "steps:\n  - {publish: all, partition-by: k}\n  - {aggregate: sum(n)}\n")
	out := bucket.URL("out")
	s.Sheaf("run", "-f", "job.yaml", "-i", "in.csv", "-o", out)
	testkit.Equal(t, s.Sheaf("cat", out).Stdout, "sum_n\n3\n")
	testkit.Equal(t, s.Sheaf("run", "-i", out, "--format", "csv").Stdout, "sum_n\n3\n")
	testkit.Equal(t, s.Sheaf("run", "-i", out+"/all", "--then-by", "n").Stdout, table)
	testkit.Equal(t, s.Sheaf("cat", out+"/all/k=a%2Fb").Stdout, "n\n1\n")

	bucket.Remove("out/all/k=a%2Fb/part-00000.csv")
	for _, args := range [][]string{{"cat", out + "/all"}, {"run", "--format", "csv", "-i", out + "/all"}} {
		refusal := s.Start(args...)
		if refusal.ExitStatus() == 0 || !strings.Contains(refusal.Stderr(), "all/k=a%2Fb/part-00000.csv is missing") {
			t.Errorf("%q does not notice the loss: %s", args, refusal.Stderr())
		}
	}
	testkit.Equal(t, s.Sheaf("run", "-i", out, "--format", "csv").Stdout, "sum_n\n3\n")
}
