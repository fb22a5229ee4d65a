package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// badRecordJobs each add up the numbers of their good records, or copy those. A bad record that is partly kept shows in that.
var badRecordJobs = []struct {
	name, file, header string
	good               string
	bad                []string
	args               []string
	// want is the result, given the count and the sum of the good records.
	want func(count, sum int) string
}{
	{
		name: "command", file: "in.txt", header: "skip\nme\n", good: "%d",
		bad: []string{"die", "x", strings.Repeat("9", 300), "\xff"},
		args: []string{
			"--header-lines", "2", "--mapper", `awk '{ print "n\t1"; fflush() } /die/ { exit 1 } { print "sum\t" $0 }'`,
			"--aggregate", "sum", "--total-order", "--reducers", "2",
		},
		want: func(count, sum int) string { return fmt.Sprintf("n\t%d\nsum\t%d\n", count, sum) },
	},
	{
		name: "lines", file: "in.txt", good: "sum\t%d\r", bad: []string{"sum\tx", strings.Repeat("9", 5000)},
		args: []string{"--aggregate", "sum"},
		want: func(_, sum int) string { return fmt.Sprintf("sum\t%d\n", sum) },
	},
	{
		name: "csv", file: "in.csv", header: "note,n,m\n", good: "\"two\nlines\",%d,1",
		bad:  []string{"short", "a,x,1", "a,1,x", `"a"b,1,1`},
		args: []string{"--types", "m=int", "--aggregate", "count,sum(n),sum(m)"},
		want: func(count, sum int) string { return fmt.Sprintf("count,sum_n,sum_m\n%d,%d,%d\n", count, sum, count) },
	},
	{
		name: "command on rows of learnt columns", file: "in.jsonl", good: `{"n":%d}`,
		bad: []string{`{"n":`, "[1]", `{"n":"` + strings.Repeat("9", 5000) + `"}`},
		args: []string{
			"--input-format", "jsonl", "--mapper", `awk '{ print "sum\t" $0 }'`, "--reducer", `awk '{ s += $2 } END { print s }'`, "--reducers", "1",
		},
		want: func(_, sum int) string { return fmt.Sprintf("%d\n", sum) },
	},
}

func TestAnySplitSizeSetsAsideTheSameRecords(t *testing.T) {
	t.Parallel()
	for seed, job := range badRecordJobs {
		t.Run(job.name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			text, count, sum := job.header, 0, 0
			var badLines []int
			for i := range 120 {
				if i > 0 && random.IntN(15) == 0 || i == 119 {
					badLines = append(badLines, strings.Count(text, "\n")+1)
					text += job.bad[len(badLines)%len(job.bad)] + "\n"
					continue
				}
				n := random.IntN(1000)
				text += fmt.Sprintf(job.good+"\n", n)
				count++
				sum += n
			}
			s := harness.New(t)
			s.Write(job.file, strings.TrimSuffix(text, "\n"))
			var first string
			for i, size := range []int{1 << 20, len(text)/3 + random.IntN(50), len(text)/11 + random.IntN(50)} {
				out := fmt.Sprint("out", i)
				s.Sheaf(slices.Concat([]string{
					"run", "-i", job.file, "-o", out, "--split-size", fmt.Sprint(size), "--max-record", "200",
					"--max-bad-records", fmt.Sprint(len(badLines)), "--max-attempts", "1",
				}, job.args)...)
				sameText(t, "the result", s.Sheaf("cat", out).Stdout, job.want(count, sum))
				list, lines := rejectedIn(t, s, out)
				if !slices.Equal(lines, badLines) {
					t.Errorf("in splits of %d bytes the bad lines are %v, want %v", size, lines, badLines)
				}
				if i == 0 {
					first = list
				}
				sameText(t, "the list of bad records", list, first)
			}
		})
	}
}

func rejectedIn(t *testing.T, s *harness.Sandbox, out string) (list string, lines []int) {
	files, err := filepath.Glob(s.Path(out + "/_rejected/*.jsonl"))
	testkit.Check(t, err)
	for _, file := range files {
		list += s.Read(out + "/_rejected/" + filepath.Base(file))
	}
	for line := range strings.Lines(list) {
		var entry struct{ Line int }
		testkit.Check(t, json.Unmarshal([]byte(line), &entry))
		lines = append(lines, entry.Line)
	}
	return list, lines
}

func TestAWorkerThatDiesInASearchChangesNothing(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Write("in", "1\n2\nbad\n4\n5\nbad\n7\n")
	// Only a search gives it the bad line alone. It waits there once, if it finds the trap.
	mapper := `input=$(cat); if [ "$input" = bad ] && mv "$TRAP" "$TRAP.sprung" 2>/dev/null; then sleep 99; fi
		[[ $input != *bad* ]] || exit 1; echo "$input"`
	job := []string{"run", "-i", "in", "--mapper", mapper, "--env", "TRAP=" + s.Path("trap"), "--split-size", "8", "--max-bad-records", "2", "--no-backups"}
	s.Sheaf(append(job, "-o", "want")...)

	s.Write("trap", "")
	cluster := s.StartCluster(1)
	worker := cluster.StartWorker()
	client := cluster.StartClient(append(job, "-o", "got")...)
	client.Await("a search is under way", func() bool {
		_, err := os.Stat(s.Path("trap.sprung"))
		return err == nil
	})
	worker.Kill()
	cluster.StartWorker()
	client.Wait(0)
	// The manifest has the digest of every part and list.
	sameText(t, "the manifest", s.Read("got/_manifest.json"), s.Read("want/_manifest.json"))
}

func TestAGoJobOnS3SetsAsideRecordsThatKillIt(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	bucket.Write("in", "a\nb\nc\nd\nexit\ne\nexit\nf\n")
	fragile := filepath.Join(harness.Root(t), "e2e", "testdata", "fragile")
	s.Sheaf("run", fragile, "-i", bucket.URL("in"), "-o", "out", "--split-size", "8", "--max-bad-records", "2", "--max-attempts", "1")
	sameText(t, "the result", s.Sheaf("cat", "out").Stdout, "a\nb\nc\nd\ne\nf\n")
	list, _ := rejectedIn(t, s, "out")
	wantText(t, list, `"line":5,"record":"exit"`, `"line":7,"record":"exit"`)
}

func TestPartitionsAndBadRecordsOnS3AreReadApartAndReplaced(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	out := bucket.URL("out")
	bucket.Write("in.csv", "k,v\na/b,1\nragged\nc,2\n")
	s.Sheaf("run", "-i", bucket.URL("in.csv"), "--partition-by", "k", "--max-bad-records", "1", "-o", out)
	sameText(t, "the result", s.Sheaf("run", "-i", out, "--format", "csv").Stdout, "v,k\n1,a/b\n2,c\n")
	wantText(t, s.Sheaf("cat", out+"/_rejected").Stdout, `"line":3,"record":"ragged"`)

	bucket.Write("in.csv", "k,v\nd,3\n")
	s.Sheaf("run", "-i", bucket.URL("in.csv"), "--partition-by", "k", "-o", out, "--overwrite")
	sameText(t, "all that is left", s.Sheaf("run", "-i", out+"/{k,_r}*/*", "--mapper", "cat", "--reducers", "0").Stdout, "v\n3\n")
}
