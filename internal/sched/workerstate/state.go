// Package workerstate makes a worker's decisions: what to tell the leader, and what to start and kill when it answers.
// It has no clock, goroutine, lock or I/O, so the same events always give the same decisions.
package workerstate

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxReportBytes bounds the outcomes in one request. Those that do not fit count as held until the next.
const maxReportBytes = 1 << 20

// Effects is what the worker must do after an event.
type Effects struct {
	// Start lists attempts to start. Each must be followed by one call of Ended.
	Start []*model.Claim
	// Kill lists running attempts to stop.
	Kill []string
	// Discard lists attempts that succeeded but will never be reported, so that their files are of no use.
	Discard []string
	// Losers lists attempts that were reported and have not won, whose files the worker holds.
	Losers []*model.Claim
	// Delete lists winners whose files to delete. Each must be followed by one call of Deleted.
	Delete []*model.Claim
	// Forget lists jobs whose files to delete.
	Forget []string
	// Rejoined says that the lease has ended, and the worker has a new id.
	Rejoined bool
}

type phase int

const (
	queued phase = iota
	running
	// dying is killed, and holds its slot until it has ended.
	dying
	// finished is reported until a reply omits it.
	finished
)

type entry struct {
	claim    *model.Claim
	phase    phase
	progress *model.Progress
	outcome  *model.Outcome
}

// A State is the attempts of one worker process, through all its lives.
type State struct {
	self  *model.Worker
	newID func() string
	// entries are oldest first.
	entries []*entry
	// newest is the latest attempt ever taken on. Names only rise, so an earlier one is never new.
	newest string

	// sent is the last request's sequence. It rises across lives, and those up to pastLives were sent under earlier ids.
	sent, pastLives int64
	// fence and answered are those of the newest reply.
	fence, answered int64
	// needed is that reply's list of the jobs that have yet to read files that the worker holds.
	needed []string
	// spent holds the attempts whose files that reply said to delete. They map to true once that is done.
	spent map[string]bool

	draining, leaving bool
}

// New returns the roster of a worker that has yet to join. newID names each of its lives, and never repeats.
func New(self *model.Worker, newID func() string) *State {
	r := &State{self: proto.CloneOf(self), newID: newID}
	r.self.Id, r.self.Lease = newID(), 0
	return r
}

// ID names the worker's present life.
func (r *State) ID() string { return r.self.Id }

// Empty reports whether nothing runs, waits for a slot or has yet to be acknowledged.
func (r *State) Empty() bool { return len(r.entries) == 0 }

// HasBacklog reports whether more claims wait for a slot than have finished, so that asking for more is not yet urgent.
func (r *State) HasBacklog() bool {
	var in [finished + 1]int
	for _, e := range r.entries {
		in[e.phase]++
	}
	return in[queued] > in[finished]
}

// NeededJobs returns the jobs that have yet to read files that the worker holds, as far as it knows. A file that the leader
// has not heard of counts.
func (r *State) NeededJobs() []string {
	jobs := slices.Clone(r.needed)
	for _, e := range r.entries {
		if e.outcome.GetLocation() != nil && !slices.Contains(jobs, e.claim.Job) {
			jobs = append(jobs, e.claim.Job)
		}
	}
	return jobs
}

// Request returns the next request, given the jobs for which the worker keeps files. Later events do not change it.
func (r *State) Request(jobs []string) *model.SyncRequest {
	r.sent++
	req := &model.SyncRequest{
		Worker: proto.CloneOf(r.self), Sequence: r.sent, Jobs: jobs, Draining: r.draining, Leaving: r.leaving,
	}
	req.Deleted = r.deleted()
	reported := 0
	for _, e := range r.entries {
		switch {
		case e.phase == dying:
		case e.phase == finished && reported < maxReportBytes:
			reported += proto.Size(e.outcome)
			req.Finished = append(req.Finished, e.outcome)
		default:
			req.Held = append(req.Held, &model.HeldAttempt{Attempt: e.claim.Attempt, Progress: e.progress})
			req.Leaving = req.Leaving && e.phase != finished // Ending the lease now would lose this report.
		}
	}
	return req
}

// Reply takes the answer to any request, however late, or however often it comes.
func (r *State) Reply(reply *model.SyncResponse) Effects {
	newer := cmp.Or(cmp.Compare(reply.Fence, r.fence), cmp.Compare(reply.Sequence, r.answered)) > 0
	if !newer || reply.Sequence <= r.pastLives {
		return Effects{}
	}
	r.fence, r.answered = reply.Fence, reply.Sequence
	if reply.Expired {
		r.self.Id, r.self.Lease, r.pastLives, r.needed = r.newID(), 0, r.sent, r.NeededJobs()
		return Effects{Kill: r.keepOnly(nil), Rejoined: true}
	}
	r.self.Lease, r.needed = cmp.Or(reply.Lease, r.self.Lease), reply.NeededJobs
	kill := r.keepOnly(reply.Claims)
	r.admit(reply.Claims)
	return Effects{Kill: kill, Start: r.fill(), Losers: reply.Losers, Delete: r.admitSpent(reply.Unneeded), Forget: reply.ForgetJobs}
}

// Progress notes how far a running attempt has come.
func (r *State) Progress(attempt string, progress *model.Progress) {
	if i, ok := r.find(attempt); ok {
		r.entries[i].progress = progress
	}
}

// Ended frees the slot of an attempt that was started, whether or not it was killed.
func (r *State) Ended(outcome *model.Outcome) Effects {
	var effects Effects
	i, ok := r.find(outcome.Claim.Attempt)
	switch {
	case ok && r.entries[i].phase == running:
		r.entries[i].phase, r.entries[i].outcome = finished, outcome
	case ok && r.entries[i].phase == dying:
		r.entries = slices.Delete(r.entries, i, i+1)
		if outcome.Problem == nil {
			effects.Discard = []string{outcome.Claim.Attempt}
		}
	}
	effects.Start = r.fill()
	return effects
}

// Drain hands back the claims that have not started, and all that still arrive. Running attempts go on.
func (r *State) Drain() {
	r.draining = true
	for _, e := range r.entries {
		if e.phase == queued {
			r.handBack(e)
		}
	}
}

// Leave drains, and asks for the end of the lease in each request that holds every report.
func (r *State) Leave() {
	r.Drain()
	r.leaving = true
}

func (r *State) find(attempt string) (int, bool) {
	return slices.BinarySearchFunc(r.entries, attempt, func(e *entry, attempt string) int {
		return model.CompareAttempts(e.claim.Attempt, attempt)
	})
}

// keepOnly drops the attempts that are not among claims, and returns those of them that must be killed.
func (r *State) keepOnly(claims []*model.Claim) (kill []string) {
	listed := make(map[string]bool, len(claims))
	for _, c := range claims {
		listed[c.Attempt] = true
	}
	for _, e := range r.entries {
		if e.phase == running && !listed[e.claim.Attempt] {
			e.phase = dying
			kill = append(kill, e.claim.Attempt)
		}
	}
	r.entries = slices.DeleteFunc(r.entries, func(e *entry) bool { return e.phase != dying && !listed[e.claim.Attempt] })
	return kill
}

// admit takes on the claims that it does not hold.
func (r *State) admit(claims []*model.Claim) {
	seen := r.newest
	for _, c := range claims {
		i, held := r.find(c.Attempt)
		if held {
			continue
		}
		e := &entry{claim: c}
		r.entries = slices.Insert(r.entries, i, e)
		// An old name may have run before. Ignoring it would leave its task claimed for as long as the lease lasts.
		if r.draining || model.CompareAttempts(c.Attempt, seen) <= 0 {
			r.handBack(e)
		}
		if model.CompareAttempts(c.Attempt, r.newest) > 0 {
			r.newest = c.Attempt
		}
	}
}

func (r *State) handBack(e *entry) {
	e.phase = finished
	e.outcome = &model.Outcome{
		Claim: e.claim, WorkerName: r.self.Name,
		Problem: model.Problemf(model.Problem_CLASS_ABANDONED, "the worker handed the task back"),
	}
}

// fill gives the free slots to the oldest queued claims.
func (r *State) fill() (start []*model.Claim) {
	free := r.self.Slots
	for _, e := range r.entries {
		if e.phase == running || e.phase == dying {
			free--
		}
	}
	for _, e := range r.entries {
		if e.phase == queued && free > 0 {
			free--
			e.phase = running
			start = append(start, e.claim)
		}
	}
	return start
}
