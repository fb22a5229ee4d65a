package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// The tasks of a job are short at first, so that workers hold claims beyond their slots. Those turn out to be long.
func TestAnUrgentJobStartsWithinASecondOfAFreeSlot(t *testing.T) {
	const short, long, turnsLongAt = 3 * time.Millisecond, 10 * time.Second, 300 * time.Millisecond
	for seed := range uint64(3) {
		w := newWorld(seed, nil)
		busy := &jobScenario{id: "busy", spec: specOf(false, 400), taskTime: short}
		urgent := &jobScenario{id: "urgent", spec: specOf(false, 1), taskTime: short, submitAt: time.Second}
		busy.spec.Policy = &model.Policy{MaxAttempts: 1} // Without backups it cannot be preempted.
		urgent.spec.Policy = &model.Policy{MaxAttempts: 1, Priority: model.PriorityHigh}
		w.scenario = scenario{
			machines: slices.Repeat([]machine{{slots: 1, format: model.SpecFormat, slowness: 1}}, 2), jobs: []*jobScenario{busy, urgent},
			netLatency: time.Millisecond / 2, storeLatency: 2 * time.Millisecond, tick: 50 * time.Millisecond,
		}
		w.after(turnsLongAt, nil, func() { busy.taskTime = long })
		w.after(3*long, nil, func() { busy.taskTime = short })
		if err := w.run(); err != nil || w.reached["claimed ahead"] == 0 {
			t.Fatalf("seed %d: %v, %v", seed, err, w.reached)
		}
		// No slot comes free before a long task has ended.
		if late := w.check.jobs[urgent.id].endedAt - turnsLongAt - long; late < 0 || late > time.Second {
			t.Errorf("seed %d: the urgent job ends %v after the first slot comes free", seed, late)
		}
	}
}
