// Package workerstate holds a worker's attempts and makes its decisions: what to tell the leader, and what to start and
// kill when the leader answers. It must never know of a clock, a goroutine, a lock or I/O, so that the same events always
// give the same decisions. The real worker and the simulator both drive it.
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
	// killed holds its slot until its process has ended, and is never reported.
	killed
	// finished is reported in each request, until a reply acknowledges it by leaving its claim out.
	finished
)

type attempt struct {
	claim    *model.Claim
	phase    phase
	progress *model.Progress
	outcome  *model.Outcome
}

// A State belongs to one worker process. The process takes a new id each time that its lease ends.
type State struct {
	self  *model.Worker
	newID func() string
	// attempts are oldest first.
	attempts []*attempt
	// newest is the latest attempt ever taken on. Attempts' names only rise, so one that sorts before it may have run already.
	newest string

	// sent is the last request's sequence number. It goes on rising when the id changes.
	sent int64
	// sentByOldIDs is the last sequence number that was sent under an earlier id. Replies up to it are dropped.
	sentByOldIDs int64
	// fence and answered are those of the newest reply.
	fence, answered int64
	// obeyedFence and obeyed are those of the newest reply whose kills have all taken effect.
	obeyedFence, obeyed int64
	// neededJobs is that reply's list of the jobs that have yet to read files that the worker holds.
	neededJobs []string
	// stderrWanted is its list of the attempts whose stderr somebody is reading.
	stderrWanted []string
	// unneeded holds the attempts whose files that reply said to delete. They map to true once that is done.
	unneeded map[string]bool

	draining, leaving bool
}

// New returns the state of a worker that has yet to join. newID must never return an id twice.
func New(self *model.Worker, newID func() string) *State {
	s := &State{self: proto.CloneOf(self), newID: newID}
	s.self.Id = newID()
	s.self.Lease = 0
	return s
}

// ID returns the worker's present id.
func (s *State) ID() string { return s.self.Id }

// Empty reports whether nothing runs, waits for a slot or has yet to be acknowledged.
func (s *State) Empty() bool { return len(s.attempts) == 0 }

// HasBacklog reports whether more claims wait for a slot than have finished, so that asking for more is not yet urgent.
func (s *State) HasBacklog() bool {
	var count [finished + 1]int
	for _, a := range s.attempts {
		count[a.phase]++
	}
	return count[queued] > count[finished]
}

// NeededJobs returns the jobs that have yet to read files that the worker holds, as far as it knows. A file that the leader
// has not heard of counts.
func (s *State) NeededJobs() []string {
	jobs := slices.Clone(s.neededJobs)
	for _, a := range s.attempts {
		if a.outcome.GetLocation() != nil && !slices.Contains(jobs, a.claim.Job) {
			jobs = append(jobs, a.claim.Job)
		}
	}
	return jobs
}

// Request returns the next request, given the jobs for which the worker keeps files. Later events do not change it.
func (s *State) Request(jobs []string) *model.SyncRequest {
	s.sent++
	req := &model.SyncRequest{
		Worker: proto.CloneOf(s.self), Sequence: s.sent, Jobs: jobs, Draining: s.draining, Leaving: s.leaving,
		ObeyedFence: s.obeyedFence, ObeyedSequence: s.obeyed,
	}
	req.Deleted = s.deleted()
	reported := 0
	for _, a := range s.attempts {
		switch {
		case a.phase == killed:
		case a.phase == finished && reported < maxReportBytes:
			reported += proto.Size(a.outcome)
			req.Finished = append(req.Finished, a.outcome)
		default:
			req.Held = append(req.Held, &model.HeldAttempt{Attempt: a.claim.Attempt, Progress: a.progress})
			req.Leaving = req.Leaving && a.phase != finished // Ending the lease now would lose this report.
		}
	}
	return req
}

// Reply takes the answer to any request, however late, or however often it comes.
func (s *State) Reply(reply *model.SyncResponse) Effects {
	newer := cmp.Or(cmp.Compare(reply.Fence, s.fence), cmp.Compare(reply.Sequence, s.answered)) > 0
	if !newer || reply.Sequence <= s.sentByOldIDs {
		return Effects{}
	}
	s.fence, s.answered = reply.Fence, reply.Sequence
	if reply.Expired {
		return s.leaseEnded()
	}
	s.self.Lease = cmp.Or(reply.Lease, s.self.Lease)
	s.neededJobs = reply.NeededJobs
	s.stderrWanted = reply.StderrWanted
	effects := Effects{Losers: reply.Losers, Forget: reply.ForgetJobs}
	effects.Kill = s.keepOnly(reply.Claims)
	s.noteObeyed()
	s.admit(reply.Claims)
	if reply.Recall {
		s.handBackBeyondSlots()
	}
	effects.Start = s.startQueued()
	effects.Delete = s.admitUnneeded(reply.Unneeded)
	return effects
}

// leaseEnded kills every attempt, since their claims went with the lease, and takes a new id with which to join again.
// Only the leader's word leads here. A worker that hears nothing carries on, so a cluster without a leader loses no work.
func (s *State) leaseEnded() Effects {
	s.self.Id = s.newID()
	s.self.Lease = 0
	s.sentByOldIDs = s.sent
	s.neededJobs = s.NeededJobs()
	kill := s.keepOnly(nil)
	return Effects{Kill: kill, Rejoined: true}
}

// Progress notes how far a running attempt has come.
func (s *State) Progress(name string, progress *model.Progress) {
	if i, ok := s.find(name); ok {
		s.attempts[i].progress = progress
	}
}

// StderrWanted reports whether an attempt's progress should have its stderr.
func (s *State) StderrWanted(name string) bool { return slices.Contains(s.stderrWanted, name) }

// Ended frees the slot of an attempt that was started, whether or not it was killed.
func (s *State) Ended(outcome *model.Outcome) Effects {
	var effects Effects
	i, ok := s.find(outcome.Claim.Attempt)
	switch {
	case ok && s.attempts[i].phase == running:
		s.attempts[i].phase, s.attempts[i].outcome = finished, outcome
	case ok && s.attempts[i].phase == killed:
		s.attempts = slices.Delete(s.attempts, i, i+1)
		s.noteObeyed()
		if outcome.Problem == nil {
			effects.Discard = []string{outcome.Claim.Attempt}
		}
	}
	effects.Start = s.startQueued()
	return effects
}

// Drain hands back the claims that have not started, and all that still arrive. Running attempts go on.
func (s *State) Drain() {
	s.draining = true
	for _, a := range s.attempts {
		if a.phase == queued {
			s.handBack(a)
		}
	}
}

// Leave drains, and asks for the end of the lease in each request that holds every report.
func (s *State) Leave() {
	s.Drain()
	s.leaving = true
}

func (s *State) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.attempts, name, func(a *attempt, name string) int {
		return model.CompareAttempts(a.claim.Attempt, name)
	})
}

// keepOnly drops the attempts that are not among claims, and returns those of them that must be killed.
func (s *State) keepOnly(claims []*model.Claim) (kill []string) {
	listed := make(map[string]bool, len(claims))
	for _, c := range claims {
		listed[c.Attempt] = true
	}
	for _, a := range s.attempts {
		if a.phase == running && !listed[a.claim.Attempt] {
			a.phase = killed
			kill = append(kill, a.claim.Attempt)
		}
	}
	s.attempts = slices.DeleteFunc(s.attempts, func(a *attempt) bool { return a.phase != killed && !listed[a.claim.Attempt] })
	return kill
}

func (s *State) noteObeyed() {
	if !slices.ContainsFunc(s.attempts, func(a *attempt) bool { return a.phase == killed }) {
		s.obeyedFence, s.obeyed = s.fence, s.answered
	}
}

// admit queues the claims that are new to the worker, or hands them back.
func (s *State) admit(claims []*model.Claim) {
	seen := s.newest
	for _, c := range claims {
		i, held := s.find(c.Attempt)
		if held {
			continue
		}
		a := &attempt{claim: c}
		s.attempts = slices.Insert(s.attempts, i, a)
		// An attempt with an old name may have run before, and must not run twice. But ignoring it would leave
		// its task claimed for as long as the lease lasts.
		if s.draining || model.CompareAttempts(c.Attempt, seen) <= 0 {
			s.handBack(a)
		}
		if model.CompareAttempts(c.Attempt, s.newest) > 0 {
			s.newest = c.Attempt
		}
	}
}

// handBack reports an attempt as abandoned without starting it, so that the leader gives its task to another worker.
func (s *State) handBack(a *attempt) {
	a.phase = finished
	a.outcome = &model.Outcome{
		Claim: a.claim, WorkerName: s.self.Name,
		Problem: model.Problemf(model.Problem_CLASS_ABANDONED, "the worker handed the task back"),
	}
}

// handBackBeyondSlots keeps the queued claims that wait only for a killed attempt to end.
func (s *State) handBackBeyondSlots() {
	free := s.self.Slots
	for _, a := range s.attempts {
		switch {
		case a.phase == queued && free <= 0:
			s.handBack(a)
		case a.phase == queued || a.phase == running:
			free--
		}
	}
}

// startQueued gives the free slots to the oldest queued claims. The leader hands out what a killed attempt held as soon
// as it has taken the claim away, so a new claim may have to wait here until that attempt has ended.
func (s *State) startQueued() (start []*model.Claim) {
	free, left := s.self.Slots, s.self.Offers
	take := func(a *attempt) {
		free--
		if a.claim.Needs != nil {
			left = left.Minus(a.claim.Needs)
		}
	}
	for _, a := range s.attempts {
		if a.phase == running || a.phase == killed {
			take(a)
		}
	}
	for _, a := range s.attempts {
		if a.phase != queued {
			continue
		}
		if free <= 0 || !a.claim.Needs.Fits(left) {
			break
		}
		take(a)
		a.phase = running
		start = append(start, a.claim)
	}
	return start
}

// Deleted takes the result of an Effects.Delete. If it failed, the next reply that lists the files starts it again.
func (s *State) Deleted(claims []*model.Claim, ok bool) {
	for _, c := range claims {
		_, listed := s.unneeded[c.Attempt]
		if listed && ok {
			s.unneeded[c.Attempt] = true
		} else {
			delete(s.unneeded, c.Attempt)
		}
	}
}

// admitUnneeded takes a reply's list of files to delete, and returns those that are new.
func (s *State) admitUnneeded(claims []*model.Claim) (fresh []*model.Claim) {
	listed := make(map[string]bool, len(claims))
	for _, c := range claims {
		done, known := s.unneeded[c.Attempt]
		listed[c.Attempt] = done
		if !known {
			fresh = append(fresh, c)
		}
	}
	s.unneeded = listed
	return fresh
}

func (s *State) deleted() (attempts []string) {
	for attempt, done := range s.unneeded {
		if done {
			attempts = append(attempts, attempt)
		}
	}
	slices.Sort(attempts)
	return attempts
}
