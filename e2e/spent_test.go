package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

// stoppedPipeline fails in reduce2 while the file "broken" exists, and stays in its last step while "hold" does.
const stoppedPipeline = `input: in
output: out
split-size: 2B
max-attempts: 1
steps:
  - {mapper: cat, reducer: cat, reducers: 1}
  - {mapper: cat, reducer: 'test ! -e "$BOX/broken" && cat', reducers: 1}
  - {mapper: 'while [ -e "$BOX/hold" ]; do sleep 0.1; done; cat', reducers: 1}
`

func TestAResumedPipelineDeletesTheFilesOfItsKeptStages(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Write("in", "a\nb\n")
	s.Write("p.yaml", stoppedPipeline)
	s.Write("broken", "")
	s.Write("hold", "")
	args := []string{"run", "-f", "p.yaml", "--env", "BOX=" + s.Dir}
	firstReduce := func() []string {
		paths, _ := filepath.Glob(s.Path("out/_sheaf/*/shuffle/1.*"))
		return paths
	}
	s.Start(args...).Wait(1)
	if len(firstReduce()) != 1 {
		t.Fatalf("the failed job keeps %v of the first reduce", firstReduce())
	}

	s.Remove("broken")
	run := s.Start(args...)
	run.Await("the first step's files are deleted", func() bool { return len(firstReduce())+len(mapFiles(s, "*")) == 0 })
	s.Remove("hold")
	run.Wait(0)
	sameText(t, "the output", strings.Join(s.Parts("out"), ""), "a\nb\n")
	if attempts := s.Status("status", "out").Stage("reduce").Attempts; attempts != 1 {
		t.Errorf("the first reduce was not kept: it ran %d times", attempts)
	}
}
