package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

// The third step fails on the one line whose amount is no number. Each step notes that it ran.
const (
	storyPipeline = `steps:
  - mapper: echo 1 >>"$TRACE"; tr , '\t'
    reducers: 0
  - mapper: echo 2 >>"$TRACE"; cut -f 2,3
    reducers: 0
  - mapper: echo 3 >>"$TRACE"; awk -f total.awk
    aggregate: sum
`
	storyBug   = `$2 !~ /^[0-9]+$/ { print "not a number: " $2 >"/dev/stderr"; exit 1 }` + "\n"
	storyTotal = `{ sum[$1] += $2 } END { for (shop in sum) print shop "\t" sum[shop] }` + "\n"
)

func TestFromAFailureToTheRightAnswer(t *testing.T) {
	t.Parallel()
	here := harness.New(t)
	here.Bash(`awk 'BEGIN { for (i = 1; i <= 1000000; i++) print "x,s" i % 3 "," (i == 765432 ? "n/a" : i % 10) }' >sales.csv`)
	here.Write("pipeline.yaml", storyPipeline)
	run := func(output string) []string {
		return []string{"run", "-f", "pipeline.yaml", "-i", "sales.csv", "-o", output, "--split-size", "2MB", "--max-attempts", "1",
			"--env", "TRACE=" + here.Path(output+".trace")}
	}
	here.Write("total.awk", storyTotal)
	here.Sheaf(run("clean")...)
	clean := here.Parts("clean")
	sameText(t, "the clean run", sortedLines(clean...), "s0\t1500001\ns1\t1499997\ns2\t1500000\n")

	c := here.StartCluster(1)
	c.StartWorker("--slots", "1")
	c.StartWorker("--slots", "1")
	for output, s := range map[string]*harness.Sandbox{"local": here, "cluster": c.Client} {
		t.Log(output)
		s.Write("total.awk", storyBug+storyTotal)
		report := s.Start(run(output)...).Wait(1).Stderr
		_, hint, _ := strings.Cut(report, fmt.Sprintf("See it again with `sheaf replay %s ", output))
		task, _, _ := strings.Cut(hint, "`")
		mentions(t, report, "not a number: n/a", output+" map3/")
		mentions(t, s.Start("replay", output, task, "--find").Wait(1).Stdout, "s0\tn/a\n")

		failed := s.Status("status", output)
		s.Write("total.awk", storyTotal)
		s.Write(output+".trace", "")
		mentions(t, s.Sheaf(run(output)...).Stderr,
			"Going on with job "+failed.ID, "changed  total.awk\n", "keeps    map and map2\n", "runs     map3 and reduce3\n")
		if trace := s.Read(output + ".trace"); strings.Trim(trace, "3\n") != "" || trace == "" {
			t.Errorf("the steps that ran again are %q", trace)
		}
		sameText(t, output, strings.Join(s.Parts(output), "|"), strings.Join(clean, "|"))
		mentions(t, s.Sheaf(append(run(output), "--skip-if-done")...).Stderr, "Nothing to do: job "+failed.ID)
	}
}

func TestAFixReachesS3(t *testing.T) {
	t.Parallel()
	s, bucket := harness.New(t), s3test.New(t)
	s.Env = append(s.Env, bucket.Env()...)
	s.Write("in", "a\nb\nc\nd\n")
	run := []string{"run", "-i", "in", "-o", bucket.URL("out"), "--slots", "1", "--max-attempts", "1", "--reducer", "sh reduce.sh"}
	s.Write("reduce.sh", `[ "$SHEAF_TASK" = reduce/0 ] && echo stale`)
	mentions(t, s.Start(run...).Wait(1).Stderr, "the 1 finished reduce task is")
	s.Write("reduce.sh", "cat")
	mentions(t, s.Sheaf(run...).Stderr, "changed  reduce.sh\n", "keeps    map\n")
	sameText(t, "the result", sortedLines(bucket.Parts("out")...), "a\nb\nc\nd\n")
	if uploads := bucket.Uploads(""); len(uploads) > 0 {
		t.Errorf("the uploads %q are left unfinished", uploads)
	}
	mentions(t, s.Sheaf(append(run, "--skip-if-done")...).Stderr, "Nothing to do")
}
