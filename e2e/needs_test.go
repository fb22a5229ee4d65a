package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// No GPU is used: a task takes one by making a directory of its name, which fails while another task has it.
func TestGPUsStayApartThroughAChangeOfLeader(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	c := s.StartCluster(3)
	c.StartWorkerOn("plain", "--slots", "4")
	c.AwaitWorkers(1)
	for i := range 6 {
		s.Write(fmt.Sprint("in/", i), "x\n")
	}
	s.Write("signs/hold", "")
	use := fmt.Sprintf(`cd %q; mkdir "$CUDA_VISIBLE_DEVICES"; while ls | grep -q hold; do sleep 0.01; done; `+
		`sleep 0.05; rmdir "$CUDA_VISIBLE_DEVICES"; echo "$CUDA_VISIBLE_DEVICES"`, s.Path("signs"))
	job := func(needs string) []string {
		return []string{"run", "-i", "in", "-o", "out", "--split-size", "2B", "--mapper", use, "--aggregate", "count", "--max-attempts", "1", "--needs", needs}
	}
	run := c.StartClient(job("gpu=1")...)
	run.Await("the client says what the job waits for", func() bool {
		_, reason, _ := strings.Cut(run.Stderr(), "Waiting:")
		return strings.Contains(reason, "gpu=1")
	})
	attached := c.Client.Sheaf(append(job("gpu=2"), "--detach")...)
	if !strings.Contains(attached.Stderr, "keeps its own needs") {
		t.Errorf("a command with other needs said only %q", attached.Stderr)
	}

	c.AddEnv("CUDA_VISIBLE_DEVICES=5,2,7")
	c.StartWorkerOn("greedy", "--offers", "gpu=4").Wait(2)
	c.StartWorkerOn("gpus", "--slots", "4", "--offers", "gpu=2,memory=1GiB,cores=3,a100")
	run.Await("both GPUs are in use", func() bool { return slices.Equal(s.List("signs"), []string{"2", "5", "hold"}) })
	c.Kill(c.Leader())
	c.AwaitWorkers(2)
	if workers := c.Client.Sheaf("status", "out").Stdout; !strings.Contains(workers, "gpu=1") {
		t.Errorf("the new leader does not show the needs:\n%s", workers)
	}
	s.Remove("signs/hold")
	run.Wait(0)

	var on2, on5 int
	testkit.Must(fmt.Sscanf(testkit.MergeParts(t, s.Parts("out")), "2\t%d\n5\t%d\n", &on2, &on5))
	testkit.Equal(t, on2+on5, 6)
	testkit.Equal(t, c.Client.Status("status", "out").Stage("map").Attempts, 6)
	if listing := c.Client.Start("cluster", "status"); listing.ExitStatus() > 1 || !strings.Contains(listing.Stdout(), "memory=1GiB,cores=3,gpu=2,a100") {
		t.Errorf("the workers are listed as:\n%s", listing.Stdout())
	}
}

func TestTheKernelKillsATaskAndNotItsWorker(t *testing.T) {
	t.Parallel()
	if harness.Race() {
		t.Skip("the race detector needs more memory")
	}
	enter := harness.MemoryCgroup(t, 256<<20)
	s := harness.New(t)
	s.Write("in", "a\n")
	// The limit bounds what this takes, and so does the size of the block.
	failed := s.Bash(enter + `; ! sheaf run -i in --max-attempts 1 --mapper 'dd if=/dev/zero of=/dev/null bs=1G count=1'`)
	for _, want := range []string{"the kernel killed a process for want of memory", "state its memory= in --needs"} {
		if !strings.Contains(failed.Stderr, want) {
			t.Errorf("want %q in:\n%s", want, failed.Stderr)
		}
	}
}
