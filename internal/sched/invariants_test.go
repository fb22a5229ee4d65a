//go:build invariants

package sched

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// halfwayScheduler has a job whose three tasks are done, running and pending.
func halfwayScheduler() *Scheduler {
	s := New(1)
	spec := &model.Spec{Format: model.SpecFormat, Stages: []*model.Stage{{Kind: model.Stage_KIND_MAP, Tasks: 3}}}
	for _, record := range []model.Record{
		{Table: model.Workers, Value: &model.Worker{Id: "w", Slots: 1}},
		{Table: model.Jobs, Value: &model.Job{Id: "j", State: model.State_STATE_RUNNING, Spec: spec}},
		{Table: model.Done, Value: &model.Outcome{Claim: &model.Claim{Job: "j", Task: 0, Attempt: "1-1"}}},
		{Table: model.Claims, Value: &model.Claim{Job: "j", Task: 1, Attempt: "1-2", Worker: "w"}},
	} {
		s.Observe(model.Entry{Record: record, ModRevision: 1})
	}
	return s
}

func TestNextBatchPanicsIfAnInvariantIsBroken(t *testing.T) {
	for invariant, damage := range map[string]func(*Scheduler, *stage){
		"a task's state matches":      func(_ *Scheduler, st *stage) { st.tasks[2].state = taskDone },
		"will be offered":             func(_ *Scheduler, st *stage) { st.next = 3 },
		"a stage's counts of winners": func(_ *Scheduler, st *stage) { st.lost++ },
		"a stage's lists":             func(_ *Scheduler, st *stage) { st.tasks[2].requeued = true },
		"a worker's counts of claims": func(s *Scheduler, _ *stage) { s.workers["w"].active++ },
		"a job's counts of claims":    func(s *Scheduler, _ *stage) { s.jobs["j"].isolated++ },
		"a worker is reserved only":   func(s *Scheduler, _ *stage) { s.workers["w"].awaitedBy++ },
		"what a worker has in use":    func(s *Scheduler, _ *stage) { s.workers["w"].used.GPUs++ },
		"a sealed job has no claim":   func(s *Scheduler, _ *stage) { s.jobs["j"].Sealed = true },
		"the count of slots":          func(s *Scheduler, _ *stage) { s.slots++ },
		"a task that is done has no claim": func(s *Scheduler, _ *stage) {
			s.putClaim(&model.Claim{Job: "j", Task: 0, Attempt: "1-3", Worker: "w"}, 2)
		},
	} {
		t.Run(invariant, func(t *testing.T) {
			s := halfwayScheduler()
			s.NextBatch(1) // Nothing is broken yet.
			damage(s, s.jobs["j"].stages[0])
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, invariant) {
					t.Errorf("Plan panics with %s", got)
				}
			}()
			s.NextBatch(1)
		})
	}
}
