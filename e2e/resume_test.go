package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// gate notes each run of a task. A task with a file in hold/ writes its output, notes the ids of Sheaf's child, its
// own shell and a grandchild that ignores polite signals, and then stays in flight.
const gate = `name=$(echo "$SHEAF_TASK" | tr / -)
echo "$name" >>"$BOX/runs"
cat
if [ -e "$BOX/hold/$name" ]; then
	(trap '' HUP INT TERM; while [ -d "$BOX" ]; do sleep 1; done) &
	echo $PPID $$ $! >>"$BOX/pids"
	wait
fi`

func TestTheSameCommandRepeatsOnlyTasksInFlight(t *testing.T) {
	t.Parallel()
	stops := []struct {
		name   string
		stop   func(*harness.Process)
		status int
	}{
		{"kill -9", func(p *harness.Process) { p.Signal(syscall.SIGKILL) }, harness.Killed},
		{"Ctrl-C", (*harness.Process).CtrlC, 130},
		{"SIGTERM", func(p *harness.Process) { p.Signal(syscall.SIGTERM) }, 130},
	}
	tasks := map[string]int{"map": 6, "reduce": 4}
	for _, how := range stops {
		for _, stage := range []string{"map", "reduce"} {
			t.Run(how.name+" in "+stage, func(t *testing.T) {
				t.Parallel()
				s := harness.New(t)
				var input string
				for i := range 60 {
					input += fmt.Sprintf("key%02d\t%03d\n", i*7%20, i)
				}
				s.Write("in", input)
				s.Write("pids", "")
				held := []string{stage + "-1", stage + "-2"}
				for _, task := range held {
					s.Write("hold/"+task, "")
				}
				// The third slot finishes every task of the stage but the two that are held.
				args := []string{"run", "--no-backups", "-i", "in", "-o", "out", "--mapper", gate, "--reducer", gate, "--env", "BOX=" + s.Dir,
					"--split-size", "100B", "--reducers", "4", "--slots", "3"}

				run := s.Start(args...)
				run.Await("two tasks are held", func() bool { return strings.Count(s.Read("pids"), "\n") == len(held) })
				var before harness.Status
				run.Await("the others are stored", func() bool {
					before = s.Status("status", "out")
					return before.Stage(stage).Done == tasks[stage]-len(held)
				})
				if running := before.Stage(stage).Running; running != len(held) {
					t.Fatalf("%d tasks are in flight, want %d", running, len(held))
				}
				pids := livePids(t, s.Read("pids"))

				how.stop(run)
				if said := run.Wait(how.status).Stderr; how.status == 130 && !strings.Contains(said, "same command") {
					t.Errorf("it does not say how to resume:\n%s", said)
				}
				testkit.Await(t, "no child or grandchild is left", func() bool { return !slices.ContainsFunc(pids, harness.Alive) })
				if left := s.List("out"); !slices.Equal(left, []string{"_sheaf"}) {
					t.Errorf("the unfinished output holds %q", left)
				}

				s.Remove("hold")
				if said := s.Sheaf(args...).Stderr; !strings.Contains(said, "Resuming job "+before.ID) {
					t.Errorf("it does not say that it resumes job %s:\n%s", before.ID, said)
				}
				want := held
				for name, n := range tasks {
					for i := range n {
						want = append(want, fmt.Sprintf("%s-%d", name, i))
					}
				}
				slices.Sort(want)
				if diff := cmp.Diff(want, strings.Fields(sortedLines(s.Read("runs")))); diff != "" {
					t.Errorf("the tasks that ran (-want +got):\n%s", diff)
				}
				sameText(t, "the output", sortedLines(s.Parts("out")...), sortedLines(input))
			})
		}
	}
}

func livePids(t *testing.T, text string) (pids []int) {
	t.Helper()
	for id := range strings.FieldsSeq(text) {
		pid, err := strconv.Atoi(id)
		if err != nil || !harness.Alive(pid) {
			t.Fatalf("%q is not a live process", id)
		}
		pids = append(pids, pid)
	}
	return pids
}

func TestOneOfTwoJobsStartedAtOnceIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Write("in", "x\n")
	s.Write("hold", "")
	s.Bash(`for name in a b; do
		(status=0
		 sheaf run -i in -o out --env "HOLD=$PWD/hold" --mapper 'while [ -e "$HOLD" ]; do sleep 0.05; done; echo '$name || status=$?
		 echo $status >status-$name
		 rm -f hold) &
	done
	wait`)
	winner, ok := map[string]string{"0\n2\n": "a\n", "2\n0\n": "b\n"}[s.Read("status-a")+s.Read("status-b")]
	if !ok {
		t.Fatalf("the statuses are %q and %q, want 0 and 2", s.Read("status-a"), s.Read("status-b"))
	}
	sameText(t, "the output", strings.Join(s.Parts("out"), ""), winner)
}
