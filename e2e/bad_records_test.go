package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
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
