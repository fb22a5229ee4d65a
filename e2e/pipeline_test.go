package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

// heldPipeline keeps map3/0 in flight for as long as the file "hold" exists.
const heldPipeline = `input: in
output: out
split-size: 100B
no-backups: true
steps:
  - {program: wordcount, reducers: 1}
  - {mapper: tr k K, reducers: 0}
  - mapper: while [ "$SHEAF_TASK" = map3/0 ] && [ -e "$BOX/hold" ]; do touch "$BOX/held"; sleep 0.2; done; cat
    total-order: true
    reducers: 2
`

func TestAPipelineOutlivesTheWorkerThatHeldItsSteps(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	s, victim := c.Client, startKeeper(t, c)
	var input, want string
	for i := range 50 {
		input, want = input+fmt.Sprintf("key%02d\n", i*7%50), want+fmt.Sprintf("Key%02d\t1\n", i)
	}
	s.Write("in", input)
	s.Write("hold", "")
	s.Write("p.yaml", heldPipeline)
	client := c.StartClient("run", "-f", "p.yaml", "--env", "BOX="+s.Dir)
	client.Await("map3/0 is held", func() bool { held, _ := filepath.Glob(s.Path("held")); return len(held) > 0 })
	// Of three maps, a reduce, three more maps and a sample, only the first maps' files are unneeded.
	victim.Await("the first maps' files are deleted", func() bool { return len(victim.files()) == 5 })

	// Each of the heir's tasks fetches both its piece and the bounds.
	heir := startKeeper(t, c)
	client.Await("the other maps are done", func() bool { return s.Status("status", "out").Stage("map3").Done == 2 })
	if len(heir.files()) != 2 {
		t.Errorf("the second worker holds %v", heir.files())
	}
	victim.Signal(syscall.SIGKILL)
	victim.ExitStatus()
	s.Remove("hold")
	client.Wait(0)
	sameText(t, "the output", strings.Join(s.Parts("out"), ""), want)
	if status := s.Status("status", "out"); status.Stage("map").Attempts != 6 || status.Stage("map3").Tasks != 3 {
		t.Errorf("want each of three first maps run twice, and three tasks in the last step: %+v", status)
	}
}

func TestAGoJobOfManyStepsIsOneStepOfAFile(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Write("in", "a,b\nb,a\nc,a\n")
	s.Write("p.yaml", fmt.Sprintf("steps:\n  - {mapper: \"tr , ' '\", reducers: 0}\n  - {program: %q}\n  - {mapper: cut -f1, reducers: 0}\n",
		filepath.Join(harness.Root(t), "examples", "pagerank")))
	result := s.Sheaf("run", "-f", "p.yaml", "-i", "in")
	sameText(t, "the ranking", result.Stdout, "a\nb\nc\n")
	mentions(t, result.Stderr, "1 map24 task")
}
