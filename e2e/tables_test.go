package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

// makeTables has DuckDB write the input. The two files of sales differ in the order of their columns.
const makeTables = `
CREATE TABLE sales AS SELECT
	['north', 'south, far', 'e"ast', E'we\nst'][i % 4 + 1] AS region, 'p' || (hash(i) % 7) AS product, hash(i, 1) % 60 AS customer,
	(i * 7919 % 100003 * 0.01 - 50)::DECIMAL(12,2) AS amount
	FROM range(4000) t(i);
COPY (FROM sales WHERE customer % 2 = 0) TO 'sales/a.csv';
COPY (SELECT amount, customer, region, product FROM sales WHERE customer % 2 = 1) TO 'sales/b.csv.gz';
COPY (SELECT i AS customer, 's' || (i % 5) AS segment FROM range(50) t(i)) TO 'customers.csv';
COPY (SELECT 'u' || (hash(i) % 300) AS url, i AS n, [i, NULL] AS links FROM range(2000) t(i)) TO 'crawl/pages.jsonl';
COPY (SELECT {id: i % 40, name: 'x'} AS user, i * 7919 % 50021 AS time, '/' || i AS url FROM range(2000) t(i))
	TO 'events/all.parquet' (ROW_GROUP_SIZE 500);
`

// sessionsAwk writes each user's sessions: the user, the start and the number of clicks.
const sessionsAwk = `BEGIN { FS = OFS = "\t" }
function finish() { if (clicks) print user, start, clicks }
!clicks || $1 != user || $2 - last > 1800 { finish(); user = $1; start = $2; clicks = 0 }
{ last = $2; clicks++ }
END { finish() }
`

// tableJobs are run as NAME, which is also their output. got reads that, and want gives the same rows from the input.
var tableJobs = []struct {
	name      string
	args      []string
	got, want string
}{
	{
		"report", []string{"-i", "sales/", "--key", "region,product", "--aggregate", "count,revenue=sum(amount),mean(amount)"},
		`SELECT region, product, count, revenue, round(mean_amount::DOUBLE, 7) FROM read_csv('report/*.csv', all_varchar = true)`,
		`SELECT region, product, count(*), sum(amount), round(avg(amount), 7) FROM sales GROUP BY ALL`,
	},
	{
		"segments", []string{"-i", "sales/", "--join", "customers.csv", "--on", "customer", "--key", "segment", "--aggregate", "sum(amount)"},
		`SELECT segment, sum_amount FROM read_csv('segments/*.csv', all_varchar = true)`,
		`SELECT segment, sum(amount) FROM sales JOIN 'customers.csv' USING (customer) GROUP BY ALL`,
	},
	{
		"best", []string{"-i", "sales/", "--key", "region", "--then-by", "amount:nr", "--top", "10"},
		`SELECT region, product, customer, amount FROM read_csv('best/*.csv', all_varchar = true)`,
		`FROM sales QUALIFY row_number() OVER (PARTITION BY region ORDER BY amount DESC) <= 10`,
	},
	{
		"unique", []string{"-i", "crawl/", "--key", "url", "--aggregate", "first", "--format", "parquet"},
		`FROM 'unique/*.parquet'`,
		`FROM 'crawl/pages.jsonl' QUALIFY row_number() OVER (PARTITION BY url ORDER BY n) = 1`,
	},
	{
		"sessions", []string{"-i", "events/", "--columns", "user.id,time,url", "--then-by", "2n", "--reducer", "awk -f sessions.awk"},
		`FROM read_csv('sessions/part-*', delim = '\t', header = false)`,
		`SELECT id, min(time), count(*) FROM (
			SELECT *, count_if(gap > 1800) OVER (PARTITION BY id ORDER BY time) AS session FROM (
				SELECT e.user.id AS id, time, coalesce(time - lag(time) OVER (PARTITION BY e.user.id ORDER BY time), 0) AS gap
				FROM 'events/all.parquet' e))
		GROUP BY id, session`,
	},
}

func TestTableJobsAgreeWithDuckDB(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *harness.Sandbox{
		"here": func(t *testing.T) *harness.Sandbox { return harness.New(t) },
		"on a cluster": func(t *testing.T) *harness.Sandbox {
			c := harness.New(t).StartCluster(1)
			c.JoinWorkers(2)
			return c.Client
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			peers.DuckDBPath(t)
			s := start(t)
			s.Bash("mkdir sales crawl events")
			s.Write("sessions.awk", sessionsAwk)
			const open = ".open tables.db\n"
			peers.DuckDB(t, s.Dir, open+makeTables)
			for _, job := range tableJobs {
				s.Sheaf(append([]string{"run", "-o", job.name, "--split-size", "16KiB", "--reducers", "3"}, job.args...)...)
				got, want := peers.DuckDB(t, s.Dir, job.got+";"), peers.DuckDB(t, s.Dir, open+job.want+";")
				if strings.Count(want, "\n") < 5 {
					t.Fatalf("%s has too few rows to prove much: %q", job.name, want)
				}
				sameText(t, job.name, sortedLines(got), sortedLines(want))
			}
		})
	}
}

func TestEachFormatGoesToS3AndBack(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	table := "id,\"two\nlines\"\n"
	for i := range 600 {
		table += fmt.Sprintf("%d,\"a,\t\"\"%[1]d\"\"\nb\"\n", i)
	}
	bucket.Write("in.csv", table)
	for _, step := range []struct{ format, compress, suffix string }{
		{"tsv", "gzip", ".tsv.gz"}, {"jsonl", "zstd", ".jsonl.zst"}, {"parquet", "zstd", ".parquet"}, {"csv", "gzip", ".csv.gz"},
	} {
		output := bucket.URL(step.format)
		s.Sheaf("run", "-i", bucket.URL("in.csv"), "-o", output, "--format", step.format, "--compress", step.compress, "--split-size", "8KiB")
		if _, exists := bucket.Read(step.format + "/part-00001" + step.suffix); !exists {
			t.Errorf("want several parts that end in %s, got %q", step.suffix, bucket.List(step.format+"/"))
		}
		sameText(t, "the table in "+step.format, s.Sheaf("cat", output, "--format", "csv").Stdout, table)
		sameText(t, "a job on "+step.format, s.Sheaf("run", "-i", output, "--format", "csv").Stdout, table)
	}
	s.Sheaf("run", "-i", bucket.URL("jsonl"), "--format", "csv", "-o", bucket.URL("parquet"), "--overwrite", "--aggregate", "sum(id)")
	sameText(t, "what replaced the Parquet", strings.Join(bucket.Parts("parquet"), "--"), "sum_id\n179700\n")
}

func TestParquetOnS3FetchesOnlyTheColumnsInUse(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	peers.DuckDB(t, s.Dir, `COPY (SELECT i % 3 AS k, sha256(i::TEXT) || sha256((-i)::TEXT) AS wide, i AS n FROM range(60000) t(i))
		TO 'in.parquet' (COMPRESSION uncompressed, ROW_GROUP_SIZE 20000);`)
	file := s.Read("in.parquet")
	bucket.Write("in.parquet", file)
	var sent atomic.Int64
	bucket.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		reply := httptest.NewRecorder()
		storage.ServeHTTP(reply, r)
		sent.Add(int64(reply.Body.Len()))
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}, func(r *http.Request) bool { return r.Method == http.MethodGet })

	got := s.Sheaf("run", "-i", bucket.URL("in.parquet"), "--key", "k", "--aggregate", "max(n)").Stdout
	sameText(t, "the result", got, "k,max_n\n0,59997\n1,59998\n2,59999\n")
	if sent.Load() == 0 || sent.Load() > int64(len(file)/4) {
		t.Errorf("fetched %d of %d bytes, though the columns in use have under a tenth", sent.Load(), len(file))
	}
}
