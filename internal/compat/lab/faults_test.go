package lab_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// TestBeyondTheLab is what the contract promises, and the lab's own tests do not try.
func TestBeyondTheLab(t *testing.T) {
	in := func(form form, test func(*rig)) func(*testing.T) {
		return func(t *testing.T) {
			r := newRig(t, form)
			r.quick = true
			test(r)
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"sequential":          in(newForm, sequentialOutput),
		"killed-worker":       in(newForm, killedWorker),
		"stopped-coordinator": in(newForm, stoppedCoordinator),
		"missing-input":       in(newForm, missingInput),
		"bad-arguments":       in(newForm, badArguments),
		"taken-socket":        in(oldForm, takenSocket),
	})
}

func sequentialOutput(r *rig) {
	r.inputs = r.inputs[:2]
	testkit.Check(r.t, os.WriteFile(filepath.Join(r.work, r.inputs[0]), []byte("rye, Rye\r\nrye"), 0o666))
	testkit.Check(r.t, os.WriteFile(filepath.Join(r.work, r.inputs[1]), nil, 0o666))
	want := []string{"Rye 1\n", "rye 2\n"}
	r.equal(r.sequential("wc"), want)
	r.equal(r.job("wc", 1), want)
}

// stuckWorker returns a lone worker that has run every map, and whose child waits in Reduce for a second one.
func stuckWorker(r *rig) (worker *process, child int) {
	worker = r.worker("reduceprobe")
	testkit.Await(r.t, "it reduces", func() bool { return len(r.marks("reduce-")) > 0 })
	child, err := strconv.Atoi(strings.TrimPrefix(r.marks("reduce-")[0], "mr-worker-reduce-"))
	testkit.Check(r.t, err)
	return worker, child
}

func killedWorker(r *rig) {
	coordinator, began := r.coordinator(), time.Now()
	victim, child := stuckWorker(r)
	testkit.Check(r.t, victim.Process.Kill())
	victim.exits(harness.Killed, "")
	testkit.Await(r.t, "its child is gone", func() bool { return !harness.Alive(child) })
	r.worker("reduceprobe")
	r.worker("reduceprobe")
	coordinator.exits(0, "")
	if took := time.Since(began); took < 10*time.Second {
		r.t.Errorf("its task ran elsewhere within %v, before the lab's 10 s", took)
	}
	r.leavesNothing()
	if lines, maps := r.output(r.work, 10), r.marks("mapped-"); len(lines) != 10 || len(maps) != len(r.inputs) {
		r.t.Errorf("wrote %q after the maps %q", lines, maps)
	}
}

func stoppedCoordinator(r *rig) {
	coordinator := r.coordinator()
	worker, _ := stuckWorker(r)
	testkit.Check(r.t, coordinator.Process.Signal(syscall.SIGTERM))
	coordinator.exits(1, "terminated")
	worker.exits(1, "the coordinator stopped before the job ended")
	r.leavesNothing()
	r.output(r.work, 0)
}

func missingInput(r *rig) {
	r.inputs = append(r.inputs, "../tipo.txt")
	coordinator := r.coordinator()
	r.worker("steady")
	coordinator.exits(1, "../tipo.txt: no such file")
	r.leavesNothing()
	r.output(r.work, 0)
}

func badArguments(r *rig) {
	r.start(r.work, "mrcoordinator").exits(2, "usage: mrcoordinator")
	r.start(r.work, "mrcoordinator", r.socket).exits(2, "no input follows")
	r.start(r.work, "mrworker").exits(2, "usage: mrworker")
	r.start(r.work, "mrworker", "absent.so", r.socket).exits(1, "absent.so: no such file")
	r.start(r.work, "mrworker", r.inputs[0], r.socket).exits(1, "-buildmode=plugin")
	r.start(r.work, "mrsequential", plugin("wc")).exits(2, "usage: mrsequential")
	r.start(r.work, "mrsequential", plugin("wc"), "absent.txt").exits(1, "absent.txt: no such file")
	r.leavesNothing()
	r.output(r.work, 0)
}

func takenSocket(r *rig) {
	first := r.coordinator()
	r.startCoordinator().exits(1, "another process listens")
	if !rpc.Listening(r.socket) {
		r.t.Error("the first coordinator has lost its socket")
	}
	r.worker("steady")
	first.exits(0, "")

	testkit.Check(r.t, os.WriteFile(r.socket, []byte("notes"), 0o666))
	r.startCoordinator().exits(1, "is not a socket")
	text, err := os.ReadFile(r.socket)
	testkit.Check(r.t, err)
	r.equal([]string{string(text)}, []string{"notes"})
}
