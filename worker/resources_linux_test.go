package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func offering(t *testing.T, slots int, offers string) *leader {
	l := newLeader(t)
	startWorker(t, l, slots, t.TempDir(), func(c *Config) { c.Offers = testkit.Must(model.ParseResources(offers)) })
	return l
}

// needing gives the job's maps their needs.
func (j *testJob) needing(needs string) *testJob {
	j.spec.Policy.StageNeeds = map[int32]*model.Resources{mapStage: testkit.Must(model.ParseResources(needs))}
	return j
}

const printGPUs = `printf %s "${CUDA_VISIBLE_DEVICES-unset}" >&2`

func TestTasksThatRunTogetherHaveTheirOwnGPUs(t *testing.T) {
	t.Setenv(machine.GPUVariable, "6,GPU-ab12,3,0")
	l := offering(t, 4, "gpu=3")
	together := fmt.Sprintf(`touch %s/$$; until [ $(ls %[1]s | wc -l) = 3 ]; do sleep 0.01; done; `, t.TempDir())
	var claims []*model.Claim
	for _, needs := range []string{"gpu=2", "gpu=1", ""} {
		claims = append(claims, l.assign(l.accept(newJob(t, together+printGPUs, "a").needing(needs)), mapStage, 0))
	}
	two, one := l.ends(claims[0], success, "").Stderr, l.ends(claims[1], success, "").Stderr
	all := append(strings.Split(two, ","), one)
	slices.Sort(all)
	testkit.Equal(t, all, []string{"3", "6", "GPU-ab12"})
	testkit.Equal(t, l.ends(claims[2], success, "").Stderr, "")
	l.ends(l.assign(l.accept(newJob(t, "", "a").needing("gpu=4")), mapStage, 0), model.Problem_CLASS_UNFIT, "than this worker offers")
}

func TestAWorkerThatOffersNoGPULeavesTheVariable(t *testing.T) {
	t.Setenv(machine.GPUVariable, "4,5")
	l := offering(t, 1, "")
	testkit.Equal(t, l.runStage(l.accept(newJob(t, printGPUs, "a")), mapStage)[0].Stderr, "4,5")
}

func TestAWarmChildHoldsItsNeedsUntilItIsGone(t *testing.T) {
	for _, needs := range []string{"gpu=1", "memory=600MiB"} {
		t.Run(needs, func(t *testing.T) {
			t.Setenv(machine.GPUVariable, "0")
			l := offering(t, 4, "gpu=1,memory=1GiB")
			// The lock stands for a device. The first task leaves a daemon that has it, as a server of a model would.
			device := filepath.Join(t.TempDir(), "device")
			daemon := `exec 9>` + device + `; if flock -n 9; then setsid -f sleep 600 >/dev/null 2>&1; fi; echo $PPID >&2`
			first := l.accept(newJob(t, daemon, "a", "b").needing(needs))
			child := l.ends(l.assign(first, mapStage, 0), success, "").Stderr
			testkit.Equal(t, l.ends(l.assign(first, mapStage, 1), success, "").Stderr, child)

			l.runStage(l.accept(newJob(t, "! flock -n "+device+" true", "a")), mapStage)
			l.runStage(l.accept(newJob(t, "flock -n "+device+" true", "a").needing(needs)), mapStage)
		})
	}
}

func TestATaskWaitsForTheGPUOfOneThatStillRuns(t *testing.T) {
	t.Setenv(machine.GPUVariable, "0")
	l := offering(t, 3, "gpu=1")
	l.runStage(l.accept(newJob(t, "flock -n "+filepath.Join(t.TempDir(), "device")+" sleep 0.05", "a", "b", "c").needing("gpu=1")), mapStage)
}

// allocate keeps so many MiB in a grandchild of the shell, for so many seconds.
func allocate(mib int, seconds float64) string {
	return fmt.Sprintf(`(dd if=/dev/zero bs=%dM count=1 2>/dev/null; true) | { head -c 1 >/dev/null; sleep %g; }`, mib, seconds)
}

func TestATaskFarPastItsMemoryIsEnded(t *testing.T) {
	l := offering(t, 1, "memory=1GiB")
	claim := l.assign(l.accept(newJob(t, allocate(200, 600), "a").needing("memory=64MiB")), mapStage, 0)
	message := l.ends(claim, model.Problem_CLASS_FAILED, "far past the memory=64MiB that it needs").Problem.Message
	var reached int
	testkit.Must(fmt.Sscanf(message, "out of memory: the task had reached %dMiB", &reached))
	if reached < 128 || !strings.Contains(message, "raise memory= in --needs") {
		t.Error(message)
	}
}

func TestAResultHasItsPeakMemory(t *testing.T) {
	l := offering(t, 1, "memory=1GiB")
	// This is past the need, but not far.
	peak := l.runStage(l.accept(newJob(t, allocate(80, 0.5), "a").needing("memory=64MiB")), mapStage)[0].Result.Stats.PeakMemory
	if peak < 80<<20 || peak > 128<<20 {
		t.Errorf("the peak is %d MiB, for 80 and a child", peak>>20)
	}
	for _, short := range l.runStage(l.accept(newJob(t, "", "a", "b", "c")), mapStage) {
		if peak := short.Result.Stats.PeakMemory; peak == 0 || peak > 64<<20 {
			t.Errorf("a short task has a peak of %d bytes", peak)
		}
	}
}

func TestTheKernelIsToldToKillTasksFirst(t *testing.T) {
	before := testkit.Must(os.ReadFile("/proc/self/oom_score_adj"))
	l := offering(t, 1, "")
	testkit.Equal(t, l.runStage(l.accept(newJob(t, "cat /proc/self/oom_score_adj >&2", "a")), mapStage)[0].Stderr, "1000\n")
	testkit.Equal(t, testkit.Must(os.ReadFile("/proc/self/oom_score_adj")), before)
}
