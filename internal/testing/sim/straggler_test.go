package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A shape is a job on a healthy cluster.
type shape struct {
	workers       int
	slots         int32
	maps, reduces int32
	taskTime      time.Duration
	sampled       bool
}

func (s shape) String() string {
	return fmt.Sprintf("%2d workers of %d slots, %3d maps and %2d reduces of %v, sampled=%t", s.workers, s.slots, s.maps, s.reduces, s.taskTime, s.sampled)
}

// jobTime runs the job, with or without one more worker that is ten times slower.
func (s shape) jobTime(t *testing.T, seed uint64, withSlow, backups bool) time.Duration {
	w := newWorld(seed, nil)
	j := &jobScenario{id: "j", spec: specOf(s.sampled, s.maps, s.reduces), taskTime: s.taskTime, spread: 0.2, submitAt: time.Second}
	j.spec.Policy = &model.Policy{MaxAttempts: 1, Backups: backups}
	healthy := machine{slots: s.slots, format: model.SpecFormat, slowness: 1}
	w.scenario = scenario{
		machines: slices.Repeat([]machine{healthy}, s.workers), jobs: []*jobScenario{j},
		netLatency: time.Millisecond / 2, storeLatency: 2 * time.Millisecond, tick: 50 * time.Millisecond,
	}
	if withSlow {
		healthy.slowness = 10
		w.machines = append(w.machines, healthy)
	}
	if err := w.run(); err != nil || w.reached["job succeeded"] != 1 {
		t.Fatalf("%v, seed %d: %v, %v", s, seed, err, w.reached)
	}
	if !withSlow && w.reached["backup"] > 0 {
		t.Errorf("%v, seed %d: a backup on a healthy cluster", s, seed)
	}
	return w.check.jobs[j.id].endedAt - j.submitAt
}

// worstRatio is in simulated time, so it is the same on every machine.
func (s shape) worstRatio(t *testing.T, backups bool) (worst float64) {
	for seed := range uint64(20) {
		worst = max(worst, s.jobTime(t, seed, true, backups).Seconds()/s.jobTime(t, seed, false, backups).Seconds())
	}
	return worst
}

func TestOneSlowWorker(t *testing.T) {
	const ms = time.Millisecond
	for _, s := range []shape{
		{workers: 1, slots: 2, maps: 8, reduces: 2, taskTime: time.Second},
		{workers: 3, slots: 1, maps: 6, reduces: 3, taskTime: time.Second},
		{workers: 3, slots: 2, maps: 18, reduces: 6, taskTime: time.Second},
		{workers: 3, slots: 2, maps: 20, reduces: 8, taskTime: 3 * time.Second},
		{workers: 4, slots: 1, maps: 40, reduces: 1, taskTime: 500 * ms},
		{workers: 9, slots: 1, maps: 30, reduces: 20, taskTime: time.Second},
		{workers: 4, slots: 1, maps: 80, reduces: 8, taskTime: 100 * ms},
		{workers: 2, slots: 1, maps: 100, reduces: 20, taskTime: 20 * ms},
	} {
		ratio := s.worstRatio(t, true)
		t.Logf("%.2f  %v", ratio, s)
		if ratio > 1.5 {
			t.Errorf("the slow worker makes the job take %.2f times as long: %v", ratio, s)
		}
	}
	if s := (shape{workers: 3, slots: 1, maps: 6, reduces: 3, taskTime: time.Second}); s.worstRatio(t, false) < 3 {
		t.Errorf("even without backups, the slow worker costs little: %v", s)
	}
	// A straggler shows only beside a winner of its stage, and after half a second.
	for _, s := range []shape{
		{workers: 3, slots: 1, maps: 1, reduces: 1, taskTime: time.Second},
		{workers: 3, slots: 1, maps: 3, reduces: 3, taskTime: time.Second},
		{workers: 3, slots: 1, maps: 9, reduces: 3, taskTime: 100 * ms},
		{workers: 3, slots: 1, maps: 9, reduces: 3, taskTime: time.Second, sampled: true},
	} {
		t.Logf("%.2f  %v (not promised)", s.worstRatio(t, true), s)
	}
}
