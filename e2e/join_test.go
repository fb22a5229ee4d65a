package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

// writeJoinTables writes a left side that is just large enough for a hash join. Some keys are blank, some match nothing,
// and some match several rows. One of those has a weight that is no number.
func writeJoinTables(s *harness.Sandbox) {
	var csv, jsonl, right, rightJSONL strings.Builder
	csv.WriteString("id,customer,amount,note\n")
	for i := range 3000 {
		customer, note := fmt.Sprint(i*7%500), strings.Repeat("n", 400)
		fmt.Fprintf(&jsonl, `{"id":%d,"customer":%s,"amount":%d.5,"note":%q}`+"\n", i, customer, i, note)
		if i%50 == 0 {
			customer = ""
		}
		fmt.Fprintf(&csv, "%d,%s,%d.5,%s\n", i, customer, i, note)
	}
	right.WriteString("customer,segment,weight\n,blank,1\n7,twice,heavy\n")
	for i := range 450 {
		fmt.Fprintf(&right, "%d,s%d,%d\n", i%400, i%7, i)
		fmt.Fprintf(&rightJSONL, `{"customer":%d,"segment":"s%d"%s}`+"\n", i%400, i%7, []string{"", `,"vip":true`}[i%2])
	}
	s.Write("sales.csv", csv.String())
	s.Write("sales.jsonl", jsonl.String())
	s.Write("customers.csv", right.String())
	s.Write("customers.jsonl", rightJSONL.String())
}

// joinBothWays runs a job with a hash join, and compares its rows with those of an incremental job, which shuffles.
func joinBothWays(t *testing.T, s *harness.Sandbox, name, flags string) {
	t.Helper()
	var rows [2]string
	for i, kind := range []string{"--fresh", "--incremental"} {
		out := fmt.Sprint(name, i)
		args := slices.Concat([]string{"run", "-o", out, "--format", "jsonl", "--split-size", "300KiB", kind}, strings.Fields(flags))
		if plan := s.Sheaf(append(args, "--dry-run")...).Stdout; strings.Contains(plan, "join keys") != (i == 0) {
			t.Fatalf("%s %s has the wrong kind of join:\n%s", name, kind, plan)
		}
		s.Sheaf(args...)
		rows[i] = sortedLines(s.Sheaf("cat", out).Stdout)
	}
	if rows[0] == "" {
		t.Fatalf("%s has no rows", name)
	}
	sameText(t, name, rows[0], rows[1])
}

func TestAHashJoinHasTheRowsOfAShuffleJoin(t *testing.T) {
	t.Parallel()
	const csv, jsonl = "-i sales.csv --join customers.csv --on customer ", "-i sales.jsonl --join customers.jsonl --on customer "
	for name, flags := range map[string]string{
		"inner":  csv,
		"anti":   csv + "--how anti --columns id",
		"totals": csv + "--how left --key segment --aggregate count,sum(amount),max(customer)",
		"learnt": "-i sales.csv --join customers.jsonl --on customer --how left",
		"either": jsonl + "--key segment --aggregate sum(amount),count(vip)",
		"top":    jsonl + "--key segment --then-by id:nr --top 2",
		"bad":    csv + "--key segment --aggregate sum(weight) --max-bad-records 6",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			writeJoinTables(s)
			joinBothWays(t, s, name, flags)
		})
	}
}

func TestAHashJoinListsOnlyTheBadMatchOfARow(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	writeJoinTables(s)
	s.Sheaf(strings.Fields("run -i sales.csv --join customers.csv --on customer --key segment --aggregate sum(weight) --max-bad-records 6 -o out")...)
	listed := s.Read("out/_rejected/map2-00000.jsonl")
	if n := strings.Count(listed, `\"weight\":\"heavy\"`); n != 6 || !strings.Contains(listed, `sales.csv","line":3,`) {
		t.Errorf("want the six joined rows whose weight is no number, from line 3 on, and got:\n%s", listed)
	}
}

func TestAHashJoinOnACluster(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	c.JoinWorkers(2)
	writeJoinTables(c.Client)
	c.Client.Bash("mkdir customers; for i in 1 2 3 4; do cp customers.csv customers/$i.csv; done")
	joinBothWays(t, c.Client, "out", "-i sales.csv --join customers --on customer --key segment --aggregate sum(amount) --split-size 16KiB")
}

func TestAHashJoinsTableMayOutgrowItsMemory(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	writeJoinTables(s)
	s.Bash(`awk 'BEGIN { print "customer,text"; for (i = 0; i < 9000; i++) printf "%d,%02000d\n", i, i }' | gzip >large.csv.gz`)
	args := strings.Fields("run -i sales.csv --join large.csv.gz --on customer --columns id,text")
	rows := s.Sheaf(append(args, "--memory", "16MiB")...).Stdout
	sameText(t, "the rows", rows, s.Sheaf(args...).Stdout)
	if want := fmt.Sprintf("id,text\n1,%02000d\n2,%02000d\n", 7, 14); !strings.HasPrefix(rows, want) {
		t.Errorf("the rows are not in the input's order: %.50q", rows)
	}
}

func TestAHashJoinsErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	writeJoinTables(s)
	s.Write("clash.jsonl", `{"customer":-1}`+"\n"+`{"customer":21,"amount":1}`+"\n")
	for flags, want := range map[string]string{
		"--join customers.csv --key segment --aggregate sum(weight)":   `"heavy" is not a number, at sales.jsonl:2`,
		"--join customers.jsonl --key segmnet --aggregate sum(amount)": `no row has the column "segmnet"`,
		"--join clash.jsonl --max-bad-records 100":                     `both tables of the join have the column "amount"`,
	} {
		if got := s.Start(strings.Fields("run -i sales.jsonl --on customer " + flags)...).Wait(1).Stderr; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

func TestAHashJoinInPythonKeepsTheInputsOrder(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	s := harness.New(t)
	writeJoinTables(s)
	s.Write("job.py", `import sheaf

@sheaf.job
def firsts(sales: sheaf.Rows, customers: sheaf.Rows):
    return sales.join(customers, on="customer").distinct("segment").select("id", "segment")
`)
	joinBothWays(t, s, "out", "job.py -i sales=sales.jsonl -i customers=customers.csv")
}

func TestAHashJoinsRightSideIsMadeAgainIfItIsDamaged(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"deleted":     `rm "$keys"`,
		"overwritten": `printf damage | dd of="$keys" bs=1 seek=100 conv=notrunc`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			writeJoinTables(s)
			// The right side is too large for the worker to have cached.
			s.Bash(`awk 'BEGIN { print "customer,text"; for (i = 0; i < 500; i++) printf "%d,%01000d\n", i, i }' >large.csv`)
			args := strings.Fields("run -i sales.csv --join large.csv --on customer --split-size 600KiB --no-backups --slots 1 --max-attempts 1")
			s.Sheaf(append(args, "-o", "want", "--mapper", "cat")...)

			// The first mapper deletes the joined rows too, so that the join needs its right side again.
			mapper := `cat; if mkdir "$BOX/once" 2>&-; then cd "$BOX"/out/_sheaf/*/shuffle; keys=$(echo 0.0.*); rm 1.*; ` + damage + `; fi`
			status := s.Status(append(args, "-o", "out", "--env", "BOX="+s.Dir, "--mapper", mapper)...)
			sameText(t, "the rows", s.Sheaf("cat", "out").Stdout, s.Sheaf("cat", "want").Stdout)
			if attempts := status.Stage("map").Attempts; attempts != 2 {
				t.Errorf("the right side was keyed %d times, want 2", attempts)
			}
		})
	}
}

func TestAFailedHashJoinIsReplayedAndThenMended(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	c.JoinWorkers(2)
	s := c.Client
	writeJoinTables(s)
	// Only the last of the maps meets customer 9999, so the others finish with the old weights.
	s.Write("sales.csv", s.Read("sales.csv")+"3000,9999,1,\n")
	s.Write("weights.csv", "customer,segment,weight\n7,a,1\n9999,a,heavy\n")
	args := strings.Fields("run -i sales.csv --join weights.csv --on customer --key segment --aggregate sum(weight) -o out --split-size 200KiB")
	s.Start(args...).Wait(1)
	sameText(t, "the replay", s.Sheaf("replay", "out", "map/0").Stdout, "7\ta\t1\n9999\ta\theavy\n")

	s.Write("weights.csv", "customer,segment,weight\n7,a,2\n9999,a,10000\n")
	s.Sheaf(args...)
	sameText(t, "the totals", s.Sheaf("cat", "out").Stdout, "segment,sum_weight\na,10012\n")
}

func TestAHashJoinOnS3(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	writeJoinTables(s)
	for _, file := range []string{"sales.csv", "customers.csv"} {
		bucket.Write(file, s.Read(file))
	}
	args := strings.Fields("run --on customer --how left --columns id,segment --split-size 300KiB")
	s.Sheaf(append(args, "-i", "sales.csv", "--join", "customers.csv", "-o", "out")...)
	s.Sheaf(append(args, "-i", bucket.URL("sales.csv"), "--join", bucket.URL("customers.csv"), "-o", bucket.URL("out"))...)
	sameText(t, "the rows", s.Sheaf("cat", bucket.URL("out")).Stdout, s.Sheaf("cat", "out").Stdout)
}
