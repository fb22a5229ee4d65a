package storagetest

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// These scenarios stop one process before each of its operations, run a rival, and wake the first. A process that is
// frozen while another runs to its end is, until it wakes, one that has crashed.

// firstJob has two parts, and may replace an earlier result of three.
func firstJob(w *world, earlier bool) *trialJob {
	if earlier {
		w.prepare(&trialJob{id: "old", parts: 3}, wholeJob)
	}
	return &trialJob{id: "first", parts: 2, overwrite: earlier}
}

func mustSucceed(p *process) {
	if err := p.finish(); err != nil {
		p.world.failf("%s %s failed: %v", p.id, p.attempt, err)
	}
}

// attempts divides a job's work: what is done, what an attempt that will freeze does, and what the next one does.
type attempts struct{ past, frozen, successor act }

func succession(w *world, job *trialJob, c attempts, stopFirst, stopSecond func(*process)) {
	w.prepare(job, c.past)
	frozen := w.start(job, c.frozen)
	stopFirst(frozen)
	successor := w.start(job, c.successor)
	stopSecond(successor)
	_ = frozen.finish() // It may fail, but do no harm.
	mustSucceed(successor)
	w.wantOnly(job)
}

// AgainstASuccessor freezes an attempt while a later attempt of the same job runs.
func AgainstASuccessor(t *testing.T, kinds []Kind) {
	t.Parallel()
	staged := inTurn(takeOutput, stageWinners, stageLoser)
	committed := inTurn(staged, commitAs("2-9"))
	for name, c := range map[string]attempts{
		"commit":          {staged, commitAs("2-9"), inTurn(commitAs("2-10"), cleanUp)},
		"repeated commit": {committed, commitAs("2-10"), inTurn(commitAs("10-1"), cleanUp)},
		"clean-up":        {committed, cleanUp, cleanUp},
		"losing part":     {inTurn(takeOutput, stageWinners), stageLoser, inTurn(commitAs("2-9"), cleanUp)},
	} {
		t.Run(name, func(t *testing.T) {
			explore(t, kinds, true, func(w *world, stopFirst, stopSecond func(*process)) {
				succession(w, firstJob(w, name == "commit"), c, stopFirst, stopSecond)
			})
		})
	}
}

// rivals runs some of the first job against all of a second, and wants the result of one that succeeded.
func rivals(t *testing.T, kinds []Kind, nested, earlier bool, past, rest act, rival trialJob) {
	explore(t, kinds, nested, func(w *world, stopFirst, stopSecond func(*process)) {
		job := firstJob(w, earlier)
		rival := rival // Each run changes its copy.
		w.prepare(job, past)
		first := w.start(job, rest)
		stopFirst(first)
		second := w.start(&rival, wholeJob)
		stopSecond(second)
		_ = first.finish()
		_ = second.finish()

		// Only a rival that came first, or a result that it may not replace, turns the second job away.
		turnedAway := errors.Is(second.err, errRefused) || errors.Is(second.err, storage.ErrTaken)
		if second.err != nil && (!turnedAway || !nested && rival.overwrite && rival.replaces != "") {
			w.failf("the second job failed: %v", second.err)
		}
		switch {
		case maps.Equal(w.shown, job.result()) && (second.err != nil || job.overwrite):
		case second.err == nil:
			w.wantOnly(&rival)
		case earlier && rival.replaces != "": // It displaced the first job, and then found the old result in its way.
			w.wantResult(w.jobs["old"])
		default:
			w.failf("the jobs ended with %v and %v, and left %q", first.err, second.err, w.shown)
		}
	})
}

// AgainstASecondJob freezes a job while another runs from start to end.
func AgainstASecondJob(t *testing.T, kinds []Kind) {
	t.Parallel()
	for _, earlier := range []bool{false, true} {
		for _, rival := range []trialJob{
			{parts: 1},
			{parts: 1, replaces: "first"},
			{parts: 4, overwrite: true},
			{parts: 1, overwrite: true, replaces: "first"},
			{parts: 4, overwrite: true, replaces: "first"},
		} {
			rival.id = "second"
			t.Run(fmt.Sprintf("earlier=%t,parts=%d,overwrite=%t,replaces=%s", earlier, rival.parts, rival.overwrite, rival.replaces),
				func(t *testing.T) { rivals(t, kinds, false, earlier, inTurn(), wholeJob, rival) })
		}
	}
}

// AgainstASecondJobThatFreezesToo wakes the first job at each operation of the second.
func AgainstASecondJobThatFreezesToo(t *testing.T, kinds []Kind) {
	t.Parallel()
	staged := inTurn(takeOutput, stageWinners)
	for name, c := range map[string]struct {
		past, rest act
		rival      trialJob
	}{
		"take":                 {inTurn(), wholeJob, trialJob{}},
		"commit":               {staged, commitAs("2-1"), trialJob{replaces: "first"}},
		"commit and overwrite": {staged, commitAs("2-1"), trialJob{overwrite: true, replaces: "first"}},
		"clean-up":             {inTurn(staged, commitAs("2-1")), cleanUp, trialJob{overwrite: true, replaces: "first"}},
	} {
		c.rival.id = "second"
		c.rival.parts = 1
		t.Run(name, func(t *testing.T) { rivals(t, kinds, true, false, c.past, c.rest, c.rival) })
	}
}

// TwoCleanUps checks that two clean-ups of one job, at the same speed, do not keep fencing each other.
func TwoCleanUps(t *testing.T, kind Kind) {
	t.Parallel()
	newMedium := kind.SetUp(t)
	for lead := 0; lead < 24; lead += 2 {
		w := newWorld(t, newMedium())
		job := firstJob(w, false)
		w.prepare(job, inTurn(takeOutput, stageWinners, commitAs("2-1")))
		first, second := w.start(job, cleanUp), w.start(job, cleanUp)
		first.step(lead)
		// They take turns, and a wait for deletions lasts as long as twenty requests.
		waited := map[*process]int{}
		for turn := 0; first.going || second.going; turn++ {
			if turn > 300 {
				w.failf("neither ends")
			}
			for _, p := range []*process{first, second} {
				// The server's clock jumps when a wait ends, which must not make the other's deletion expire.
				if strings.HasPrefix(p.op, "wait") && (waited[p] < 20 || first.mayBeDeleting() || second.mayBeDeleting()) {
					waited[p]++
					continue
				}
				waited[p] = 0
				p.step(1)
			}
		}
		testkit.Check(t, errors.Join(first.err, second.err))
		w.wantOnly(job)
		w.Remove()
	}
}

func (p *process) mayBeDeleting() bool {
	return strings.HasPrefix(p.op, "read") || strings.HasPrefix(p.op, "delete")
}
