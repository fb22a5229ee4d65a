package sched

import (
	"container/list"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// scanEvery spaces out the work that grows with the cluster. So do the events between, which keeps the cost of each flat.
	scanEvery = 50 * time.Millisecond
	// firstPick is how long a slow worker leaves a new stage's tasks to the others.
	firstPick = 250 * time.Millisecond
	// crawlFactor leaves a margin for uneven progress, and for a report that is stale.
	crawlFactor = 3
)

// A lag is how far behind an attempt must be: so many times as long as its stage's winners took, and at least so long.
type lag struct {
	times float64
	least time.Duration
}

var (
	straggling = lag{2, time.Second}
	// provenSlow is for an attempt whose worker has lagged before, or whose progress shows it.
	provenSlow = lag{1, time.Second / 2}
	// hung is for a backup that helps only if the attempt has hung: one that shares its machine, or runs on a slow one.
	hung = lag{4, 30 * time.Second}
)

// behind judges an attempt by the bytes that it has read, so that a large task is no straggler.
func (l lag) behind(st *stage, age, bytesIn int64) bool {
	return age >= int64(l.least) && float64(age) >= l.times*st.usual(bytesIn)
}

// usual is how long the winners took, or would have taken over so many bytes if that is longer.
func (st *stage) usual(bytesIn int64) float64 {
	busy := float64(st.totals.busy)
	return max(busy/float64(max(st.winners, 1)), busy*float64(bytesIn)/float64(max(st.totals.stats.BytesIn, 1)))
}

// judgeSpeed notes what an attempt that wins says about its worker, and about the worker of one that it has outrun.
func (j *job) judgeSpeed(c *claim) {
	st := j.stages[c.Stage]
	if !j.Spec.Policy.GetBackups() {
		return
	}
	if outrun := st.tasks[c.Task].claims[0]; outrun != nil && outrun != c {
		j.slow[outrun.Worker] = true
	}
	switch {
	case st.winners == 0:
	case straggling.behind(st, c.report.EndedAt-c.report.StartedAt, c.report.Result.GetStats().GetBytesIn()):
		j.slow[c.Worker] = true
	default:
		delete(j.slow, c.Worker)
	}
}

func (s *Scheduler) yields(o *offer, w *worker, now int64) bool {
	return o.job.slow[w.Id] && len(o.job.slow) < len(s.workers) && now-o.stage.offeredAt < int64(firstPick)
}

// planBackups gives the slots that no task wants to second attempts at the oldest stragglers.
func (s *Scheduler) planBackups(b *batch) {
	for _, j := range s.running {
		st := j.open()
		if st == nil || b.jobs[j] || !j.Spec.Policy.GetBackups() || b.now-j.scannedAt < int64(scanEvery) ||
			st.Kind == model.Stage_KIND_COMMIT || st.Kind == model.Stage_KIND_CLEANUP {
			continue
		}
		j.scannedAt = b.now
		spare := s.spare(b, j, st)
		for e := st.claims.Front(); e != nil && len(spare) > 0 && !b.full(); e = e.Next() {
			c := e.Value.(*claim)
			i := 0
			if spare[0] == c.worker && len(s.workers) > 1 {
				i++
			}
			t := &st.tasks[c.Task]
			if i == len(spare) || t.claims[1] != nil || b.tasks[t] || !t.mayBackUp() || !s.needsBackup(c, spare[i], b.now) {
				continue
			}
			change := s.claim(b, j, st, c.Task, 1, spare[i])
			change.Verb = "back up"
			b.addFor(j, t, change)
			if !b.hasRoom(spare[i]) {
				spare[i] = spare[0]
				spare = spare[1:]
			}
		}
	}
}

// spare returns the waiting workers that are fit for a backup: longest wait first, but the slow ones last.
func (s *Scheduler) spare(b *batch, j *job, st *stage) []*worker {
	var quick, slow []*worker
	for _, queue := range []*list.List{&s.passed, &s.idle} {
		for e := queue.Front(); e != nil; e = e.Next() {
			switch w := e.Value.(*worker); {
			case !b.hasRoom(w) || w.reserved || !s.trusts(w, j, st):
			case j.slow[w.Id]:
				slow = append(slow, w)
			default:
				quick = append(quick, w)
			}
		}
	}
	return append(quick, slow...)
}

func (s *Scheduler) needsBackup(c *claim, on *worker, now int64) bool {
	st, l := c.job.stages[c.Stage], straggling
	switch {
	case c.backedUp || c.report != nil:
		return false
	case c.worker.request == nil: // It may have finished while there was no leader.
		return false
	case on == c.worker || c.job.slow[on.Id]:
		l = hung
	case c.job.slow[c.Worker]:
		l = provenSlow
	case st.crawls(c.progress, now-c.ClaimedAt):
		return true
	}
	return (st.winners > 0 || l == provenSlow) && l.behind(st, now-c.ClaimedAt, c.progress.GetBytesIn())
}

// crawls reports whether, at its own pace, the rest of an attempt would take far longer than a fresh one. It waits
// until a winner would have ended, since before that a slow start, such as loading a model, looks the same.
func (st *stage) crawls(p *model.Progress, age int64) bool {
	in, total := p.GetBytesIn(), p.GetBytesTotal()
	return st.winners > 0 && in < total && provenSlow.behind(st, age, total) &&
		float64(age)*float64(total-in) > crawlFactor*st.usual(total)*float64(in)
}
