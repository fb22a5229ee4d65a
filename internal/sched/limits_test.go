package sched_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// finishAll reports every attempt of a stage, as it is claimed, with what fill puts in its outcome.
func (w *cluster) finishAll(stage int32, fill func(*model.Outcome)) {
	p := w.workers["w"]
	for len(p.request.Held) > 0 && w.claims[p.request.Held[0].Attempt].Stage == stage {
		o := &model.Outcome{Claim: w.claims[p.request.Held[0].Attempt], Result: &model.Result{}, EndedAt: 1e9}
		fill(o)
		p.request.Held, p.request.Finished = p.request.Held[1:], []*model.Outcome{o}
		w.sync(p)
		w.runUntilIdle()
	}
}

func TestAJobKeepsTheCountersThatSortFirst(t *testing.T) {
	w := newCluster(t)
	w.play("join w\nsubmit j maps=3")
	w.finishAll(0, func(o *model.Outcome) {
		o.Result.Counters = map[string]int64{}
		for i := range int32(200) {
			o.Result.Counters[fmt.Sprintf("g.%03d", 200-100*o.Claim.Task+i)] = 1
		}
	})
	status, _ := w.sched.Status("j")
	names := slices.Sorted(maps.Keys(status.Counters))
	if !status.CountersDropped || len(names) != model.MaxCounters || names[255] != "g.255" || status.Counters["g.255"] != 2 {
		t.Error(status.CountersDropped, status.Counters)
	}
}

func TestAJobsStderrIsBounded(t *testing.T) {
	w := newCluster(t)
	w.play("join w\nsubmit j maps=1500")
	w.finishAll(0, func(o *model.Outcome) { o.Stderr = strings.Repeat("x", 3*model.MaxStderr) })
	kept := 0
	for _, e := range w.store.List(model.Done, "j") {
		kept += len(e.Value.(*model.Outcome).Stderr)
	}
	if status, _ := w.sched.Status("j"); kept < 4<<20 || kept > 4<<20+100<<10 || status.TasksWithStderr != 1500 {
		t.Errorf("%d bytes are kept of %d tasks with stderr", kept, status.TasksWithStderr)
	}
}

func TestATaskThatFindsWorkerAfterWorkerUnfitFailsItsJob(t *testing.T) {
	r := newRestarter(t, 1)
	r.play("submit j")
	for r.runs("j") && r.deaths < 60 {
		r.play("fail " + r.held("j")[0].Attempt + " class=UNFIT")
		r.die()
	}
	if status := r.status("j"); status.State != model.State_STATE_FAILED || status.CauseCount != 50 {
		t.Error(status)
	}
}

func TestCancellingManyAttemptsWritesABoundedChange(t *testing.T) {
	for _, c := range []struct {
		name        string
		worker      string
		room        int64
		least, most int
	}{
		{"the number of writes", "w", 1 << 30, 1000, 1000},
		{"the size of a batch", strings.Repeat("w", 1000), 1 << 30, 300, 384},
		{"a full store", "w", 0, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newCluster(t)
			w.play("join w slots=3000 name=" + c.worker + "\nsubmit j maps=3000")
			w.sched.LimitSpace(1<<30, c.room)
			w.play("cancel j")
			if recorded := len(w.store.List(model.Failures, "j")); recorded < c.least || recorded > c.most {
				t.Errorf("%d attempts are recorded, want from %d to %d", recorded, c.least, c.most)
			}
			if status, _ := w.sched.Status("j"); status.State != model.State_STATE_CANCELLED {
				t.Errorf("the job is %v", status.State)
			}
			w.play("retry j\ncancel j")
			if status, _ := w.sched.Status("j"); status.Stages[0].Attempts != 3000 {
				t.Errorf("%d attempts are counted, want 3000", status.Stages[0].Attempts)
			}
		})
	}
}

func TestOnlyTheLatestDeadWorkersAreListed(t *testing.T) {
	w := newCluster(t)
	for i := range 120 {
		w.play(fmt.Sprint("join w", i))
		w.play(fmt.Sprint("expire w", i))
	}
	if dead := w.sched.DeadWorkers(w.now); len(dead) != 100 || dead[0].Worker.Name != "w119" || dead[0].Worker.Lease != 0 {
		t.Errorf("%d are listed, and the first is %v", len(dead), dead[0])
	}
}
