package sched

import (
	"container/list"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// scanEvery is the least time between two walks over all waiting workers, so that the events in between stay cheap
	// however large the cluster is.
	scanEvery = 50 * time.Millisecond
	// slowWorkerDelay is how long a slow worker leaves a new stage's tasks to the others.
	slowWorkerDelay = 250 * time.Millisecond
	// remainingFactor leaves wouldFinishLate a margin for uneven progress, and for a stale report of it.
	remainingFactor = 3
)

// A threshold says when an attempt is a straggler: its age is at least factor times the expected time, and at least minAge.
type threshold struct {
	factor float64
	minAge time.Duration
}

var (
	straggling = threshold{2, time.Second}
	// provenSlow is for an attempt whose worker is known to be slow, or whose progress shows that it is.
	provenSlow = threshold{1, time.Second / 2}
	// hung is for a backup on the attempt's own worker or on a slow one, which helps only if the attempt has hung.
	hung = threshold{4, 30 * time.Second}
)

// exceeded judges an attempt by the bytes that it has read as well as by its age, so that a large task is no straggler.
func (limit threshold) exceeded(st *stage, age, bytesIn int64) bool {
	return age >= int64(limit.minAge) && float64(age) >= limit.factor*st.expectedTime(bytesIn)
}

// ran counts the winners that have run their tasks. The time of one that has reused a result says nothing of the others.
func (st *stage) ran() int64 { return int64(st.winners) - st.totals.reused }

// expectedTime is how long the winners took on average, or would have taken over so many bytes if that is longer.
func (st *stage) expectedTime(bytesIn int64) float64 {
	busy := float64(st.totals.busy)
	return max(busy/float64(max(st.ran(), 1)), busy*float64(bytesIn)/float64(max(st.totals.busyBytes, 1)))
}

// noteWorkerSpeed notes what an attempt that wins says about its worker, and if it is a backup, about that of the first attempt.
func (j *jobState) noteWorkerSpeed(c *claim) {
	st := j.stages[c.Stage]
	if !j.Spec.Policy.GetBackups() {
		return
	}
	if first := st.tasks[c.Task].claims[0]; first != nil && first != c {
		j.slow[first.Worker] = true
	}
	switch {
	case st.ran() == 0 || c.report.Result.Origin != nil:
	case straggling.exceeded(st, duration(c.report), c.report.Result.GetStats().GetBytesIn()):
		j.slow[c.Worker] = true
	default:
		delete(j.slow, c.Worker)
	}
}

// waitsForFasterWorkers reports whether the worker is slow, and the stage so new that the others should choose first.
func (s *Scheduler) waitsForFasterWorkers(o *offer, w *worker, now int64) bool {
	j := o.job
	return j.slow[w.Id] && now-o.stage.offeredAt < int64(slowWorkerDelay) &&
		s.anyWorker(j, o.stage, func(other *worker) bool { return !j.slow[other.Id] })
}

// planBackups gives the slots that no task wants to backup attempts of the oldest stragglers.
func (s *Scheduler) planBackups(b *batch) {
	for _, j := range s.running {
		st := j.currentStage()
		if st == nil || b.jobs[j] == closedForBatch || !j.Spec.Policy.GetBackups() || b.now-j.scannedAt < int64(scanEvery) ||
			!st.Kind.RunsCode() || b.allowance(j, st) <= 0 {
			continue
		}
		j.scannedAt = b.now
		if st.claims.Len() == 0 {
			continue
		}
		candidates := s.backupCandidates(b, j, st)
		for e := st.claims.Front(); e != nil && len(candidates) > 0 && !b.full() && b.allowance(j, st) > 0; e = e.Next() {
			c := e.Value.(*claim)
			i := 0
			if candidates[0] == c.worker && s.countMeeting(st, b.now) > 1 {
				i++ // A backup shares the attempt's worker only if no other meets its needs.
			}
			t := &st.tasks[c.Task]
			if i == len(candidates) || t.claims[1] != nil || b.tasks[t] || !t.mayBackUp() || !needsBackup(c, candidates[i], b.now) {
				continue
			}
			change := s.newClaim(b, j, st, c.Task, 1, candidates[i])
			change.Verb = "back up"
			b.addTaskChange(j, t, change)
			if !b.fitsBackup(candidates[i], j, st) {
				candidates[i] = candidates[0]
				candidates = candidates[1:]
			}
		}
	}
}

// backupCandidates returns the waiting workers that could run a backup: longest wait first, but the slow ones last.
func (s *Scheduler) backupCandidates(b *batch, j *jobState, st *stage) []*worker {
	var fast, slow []*worker
	var queues []*list.List
	for _, queue := range s.declined.queues {
		if queue.fits(st) {
			queues = append(queues, &queue.List)
		}
	}
	for _, queue := range append(queues, &s.idle) {
		for e := queue.Front(); e != nil; e = e.Next() {
			w := e.Value.(*worker)
			switch {
			case !b.fitsBackup(w, j, st) || !s.isReliable(w, j, st):
			case j.slow[w.Id]:
				slow = append(slow, w)
			default:
				fast = append(fast, w)
			}
		}
	}
	return append(fast, slow...)
}

// fitsBackup reports whether the worker has a slot and room that no waiting task has reserved.
func (b *batch) fitsBackup(w *worker, j *jobState, st *stage) bool {
	return b.hasFreeSlot(w) && !w.isClosedTo(j) && b.hasRoom(w, st, model.Amounts{}) && (w.awaitedBy == 0 || st.amounts.IsZero())
}

// needsBackup reports whether the attempt is so late that a backup on the candidate is worth its slot.
func needsBackup(c *claim, candidate *worker, now int64) bool {
	st := c.job.stages[c.Stage]
	limit := straggling
	switch {
	case c.backedUp || c.report != nil:
		return false
	case c.worker.request == nil: // This leader has not heard from the worker, which may have finished.
		return false
	case candidate == c.worker || c.job.slow[candidate.Id]:
		limit = hung
	case c.job.slow[c.Worker]:
		limit = provenSlow
	case st.wouldFinishLate(c.progress, now-c.ClaimedAt):
		return true
	}
	return (st.ran() > 0 || limit == provenSlow) && limit.exceeded(st, now-c.ClaimedAt, c.progress.GetBytesIn())
}

// wouldFinishLate reports whether, at its own pace, the rest of an attempt would take far longer than a fresh one. It waits
// until a winner would have ended, since before that a slow start, such as loading a model, looks the same.
func (st *stage) wouldFinishLate(p *model.Progress, age int64) bool {
	in, total := p.GetBytesIn(), p.GetBytesTotal()
	return st.ran() > 0 && in < total && provenSlow.exceeded(st, age, total) &&
		float64(age)*float64(total-in) > remainingFactor*st.expectedTime(total)*float64(in)
}
