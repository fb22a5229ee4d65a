package e2e

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

func TestLogReportExample(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	s := harness.Clone(t)
	s.Dir = s.Path("examples/logreport")
	status := s.Status("run", "-i", "access.log", "-o", "report", "--split-size", "1KiB",
		"--mapper", "python3 parse.py", "--combiner", "awk -f total.awk", "--reducer", "awk -f total.awk")

	totals, malformed := map[string][3]int{}, int64(0)
	for line := range strings.Lines(s.Read("access.log")) {
		words := strings.Fields(line)
		if len(words) != 10 {
			malformed++
			continue
		}
		path, _, _ := strings.Cut(words[6], "?")
		size, _ := strconv.Atoi(words[9])
		total := totals[path]
		total[0]++
		if words[8] >= "500" {
			total[1]++
		}
		total[2] += size
		totals[path] = total
	}
	var want []string
	for path, total := range totals {
		want = append(want, fmt.Sprintf("%s\t%d\t%d\t%d\n", path, total[0], total[1], total[2]))
	}
	sameText(t, "the report", sortedLines(s.Parts("report")...), sortedLines(want...))
	if got := status.Counters["log.malformed"]; got != malformed || got == 0 {
		t.Errorf("counted %d malformed lines, want %d, and some", got, malformed)
	}
}

func TestInvertedIndexExample(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Write("in/a.txt", "barley oats\nbarley\n")
	s.Write("in/b.txt", "oats rye\n")
	example := filepath.Join(harness.Root(t), "examples", "invertedindex")
	s.Bash(fmt.Sprintf("go build -C %q -buildvcs=false -o %q", example, s.Path("index")))
	for _, program := range []string{example, "./index"} {
		got := s.Sheaf("run", program, "-i", "in", "--split-size", "10B", "--reducers", "2").Stdout
		sameText(t, "the index of "+program, got,
			"barley\ta.txt:2\noats\ta.txt:1 b.txt:1\nrye\tb.txt:1\n")
	}
}

// The commands are the manual's own.
func TestAGoJobInAModuleOfItsOwn(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Env = append(s.Env, "CLONE="+harness.Root(t))
	s.Write("in", "oats\n")
	s.Bash(`ln -s "$CLONE" sheaf; mkdir job; cd job; cp ../sheaf/examples/invertedindex/main.go .
		eval "$(sed -n '/^go mod init/,/^go build/p' ../sheaf/docs/guides/go-jobs.md)"
		sheaf run ./myjob -i ../in -o ../out`)
	wantText(t, strings.Join(s.Parts("out"), ""), "oats\t")
}
