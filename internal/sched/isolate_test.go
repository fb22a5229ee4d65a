package sched_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A restarter is one machine, whose worker is started again after each death.
type restarter struct {
	*cluster
	slots, deaths int
}

func newRestarter(t *testing.T, slots int) *restarter {
	r := &restarter{cluster: newCluster(t), slots: slots}
	r.join()
	return r
}

// play runs the scheduler after each event, and skips the slow comparison with a new leader's view.
func (r *restarter) play(events string) {
	for line := range strings.Lines(events) {
		words := strings.Fields(line)
		r.event(words[0], words[1:])
		r.runUntilIdle()
	}
}

func (r *restarter) name() string { return fmt.Sprint("w", r.deaths) }

func (r *restarter) join() { r.play(fmt.Sprintf("join %s slots=%d serves=1", r.name(), r.slots)) }

func (r *restarter) die() {
	r.play("expire " + r.name())
	r.deaths++
	r.join()
}

// held returns the attempts of the job that the worker holds.
func (r *restarter) held(job string) (claims []*model.Claim) {
	for _, held := range r.workers[r.name()].request.Held {
		if c := r.claims[held.Attempt]; c.Job == job {
			claims = append(claims, c)
		}
	}
	return claims
}

func (w *cluster) status(job string) *model.Status {
	status, err := w.sched.Status(job)
	if err != nil {
		w.t.Fatal(err)
	}
	return status
}

func (w *cluster) runs(job string) bool { return w.status(job).State == model.State_STATE_RUNNING }

func TestTasksThatKillTheirWorkerAreStoppedAfterEightDeaths(t *testing.T) {
	for _, killers := range []int{1, 100} {
		for _, newLeaders := range []bool{false, true} {
			r := newRestarter(t, 16)
			r.play(fmt.Sprintf("submit innocent maps=30 attempts=1\nsubmit killer maps=%d attempts=1", killers))
			// Each innocent task takes longer than a killer needs.
			for r.runs("killer") && r.deaths <= 8 || r.runs("innocent") {
				if len(r.held("killer")) > 0 {
					r.die()
				} else {
					r.play("done " + r.held("innocent")[0].Attempt)
				}
				if newLeaders {
					r.play("new-leader")
				}
			}
			killer, innocent := r.status("killer"), r.status("innocent")
			if r.deaths != 8 || killer.CauseCount != 8 || killer.State != model.State_STATE_FAILED || innocent.State != model.State_STATE_SUCCEEDED {
				t.Errorf("%d killers, new leaders %t: after %d deaths, the jobs are\n%v\n%v", killers, newLeaders, r.deaths, killer, innocent)
			}
		}
	}
}

func TestDeathsThatOtherTasksSurviveRaiseTheLimit(t *testing.T) {
	r := newRestarter(t, 1)
	r.play("submit j maps=3")
	for _, deaths := range []int{5, 11} {
		for range deaths {
			r.die()
		}
		if !r.runs("j") {
			t.Fatalf("the job ends within %d deaths of a task", deaths)
		}
		r.play("done " + r.held("j")[0].Attempt + "\nnew-leader")
	}
	for range 100 {
		r.die()
	}
	// Three shared deaths, five alone, and twice the eight that the second task survived alone.
	if got := r.status("j").CauseCount; got != 3+5+2*8 {
		t.Errorf("the job ends after %d deaths of its last task", got)
	}
}

func TestMapOutputThatIsLostWithAnotherJobsWorkersFailsNoJob(t *testing.T) {
	for _, killerRuns := range []bool{true, false} {
		r := newRestarter(t, 2)
		r.play("submit j shuffle=1")
		for round := 0; round < 60 && r.runs("j"); round++ {
			source := r.held("j")[0].Attempt
			r.play("done " + source)
			if killerRuns {
				r.play(fmt.Sprint("submit killer", round))
			}
			// The reducer hands its task back, so that only the map's losses are counted.
			r.play(fmt.Sprintf("drain %s\nfail %s class=ABANDONED", r.name(), r.held("j")[0].Attempt))
			r.die()
			r.play(fmt.Sprint("cancel killer", round))
			r.play(fmt.Sprintf("fail %s class=INPUT_LOST source=%s\nnew-leader", r.held("j")[0].Attempt, source))
		}
		if r.runs("j") != killerRuns {
			t.Errorf("with a killer %t, the job is %v", killerRuns, r.status("j"))
		}
	}
}

func TestAJobWithManySuspectsLeavesOthersTheirTurn(t *testing.T) {
	r := newRestarter(t, 8)
	r.play("submit suspects maps=8")
	for range 3 {
		r.die()
	}
	r.play("submit small")
	var order []string
	for r.runs("small") {
		next := slices.Concat(r.held("small"), r.held("suspects"))[0]
		order = append(order, next.Job)
		r.play("done " + next.Attempt)
	}
	if done := r.status("suspects").Stages[0].Done; done < 2 || done > 5 {
		t.Errorf("the jobs ran in the order %v", order)
	}
}

func TestAJobRunsOneIsolatedAttemptAtATime(t *testing.T) {
	const killers = 3
	for _, workers := range []int{3, 5} {
		r := &restarter{cluster: newCluster(t)}
		for n := range workers {
			r.play(fmt.Sprint("join w", n))
		}
		r.play(fmt.Sprint("submit j maps=", killers))
		for r.runs("j") && r.deaths < 50 {
			oldest := slices.MinFunc(r.held("j"), func(a, b *model.Claim) int { return model.CompareAttempts(a.Attempt, b.Attempt) })
			r.play(fmt.Sprintf("expire %s\njoin w%d", oldest.Worker, workers+r.deaths))
			r.deaths++
		}
		// Each task loses three workers before it is a suspect, and then one of them loses five more.
		if status := r.status("j"); r.deaths != 3*killers+5 || status.CauseCount != 8 {
			t.Errorf("with %d workers, after %d deaths the job is %v", workers, r.deaths, status)
		}
	}
}
