package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A running attempt's stderr stays on its worker until somebody asks for it. Replies to that worker then name the
// attempt, and its progress comes with the end of its stderr. None of this is stored: a reader asks several times a
// second, and so asks a new leader too.
const (
	// askLasts is how long after the last request a reader is taken to be there still.
	askLasts = 10 * time.Second
	// mostWatched is for how many attempts one request gets stderr, and mostRecent how many ended ones a job remembers.
	// They limit what a reader can cost the leader to a few megabytes.
	mostWatched = 1000
	mostRecent  = 1000
)

// A stderrWatch says whether somebody reads a claim's stderr.
type stderrWatch struct {
	// until is when the last request for it runs out.
	until int64
	// serial is the scheduler's logSerial at its last change.
	serial int64
}

// recentEnds holds the attempts that have lately ended with stderr or a problem, so that a follower need not search
// the store for them. It has all those with serial numbers past from, in order.
type recentEnds struct {
	until, from int64
	ends        []recentEnd
}

type recentEnd struct {
	serial  int64
	outcome *model.Outcome
}

// ListRunning adds to a reply the attempts that its request asks for. A request for stderr makes workers send that.
func (s *Scheduler) ListRunning(request *model.WatchRequest, reply *model.WatchResponse) {
	j := s.jobs[request.Job]
	if !j.isRunning() {
		return
	}
	claims := j.startedClaims(request)
	reply.RunningCount = int64(len(claims))
	if request.MostRunning > 0 {
		claims = claims[:min(len(claims), int(request.MostRunning))]
	}
	if request.WithStderr {
		claims = claims[:min(len(claims), mostWatched)]
		for _, c := range claims {
			s.askForStderr(c)
		}
	}
	if request.After != nil {
		s.listEnded(j, request, reply)
		if !reply.Missed {
			claims = slices.DeleteFunc(claims, func(c *claim) bool { return c.stderr.serial <= request.After.Serial })
		}
	}
	for _, c := range claims {
		reply.Running = append(reply.Running, &model.Running{Claim: c.Claim, WorkerName: c.worker.Name, Progress: c.progress})
	}
}

// startedClaims returns the claims whose attempts run, oldest first. Only a worker knows which still wait for a slot.
func (j *jobState) startedClaims(request *model.WatchRequest) (claims []*claim) {
	for _, st := range j.stages {
		for e := st.claims.Front(); e != nil; e = e.Next() {
			if c := e.Value.(*claim); c.progress != nil && c.report == nil && asksFor(request, c.Claim) {
				claims = append(claims, c)
			}
		}
	}
	slices.SortFunc(claims, func(a, b *claim) int {
		if order := cmp.Compare(a.progress.StartedAt, b.progress.StartedAt); order != 0 {
			return order
		}
		return model.CompareAttempts(a.Attempt, b.Attempt)
	})
	return claims
}

func asksFor(request *model.WatchRequest, c *model.Claim) bool {
	return request.OnlyTask == nil || request.OnlyTask.TaskID() == c.TaskID()
}

func (s *Scheduler) askForStderr(c *claim) {
	if !s.wantsStderr(c) {
		c.worker.hasUpdate = true
		s.wake(c.worker)
	}
	c.stderr.until = s.now + int64(askLasts)
}

func (s *Scheduler) wantsStderr(c *claim) bool { return s.now < c.stderr.until }

// stderrNeedsReply reports whether a worker that sends a claim's stderr is due a reply. It replaces each call before
// the leader has held that for long, and so would never get one, not even to tell it to stop.
func (s *Scheduler) stderrNeedsReply(c *claim) bool {
	return c.progress.GetStderr() != nil && s.now-c.worker.repliedAt >= int64(time.Second)
}

func (s *Scheduler) noteProgress(c *claim, progress *model.Progress) {
	if progress.GetStderr().End() != c.progress.GetStderr().End() {
		s.logSerial++
		c.stderr.serial = s.logSerial
	}
	c.progress = progress
}

// listEnded answers a follower with the attempts that have ended since its last request, if all those are known.
func (s *Scheduler) listEnded(j *jobState, request *model.WatchRequest, reply *model.WatchResponse) {
	if j.recent == nil {
		s.logSerial++
		j.recent = &recentEnds{from: s.logSerial}
		for _, c := range s.reports { // The follower will read the store, which does not have these yet.
			if c.job == j {
				s.noteEnd(c)
			}
		}
	}
	j.recent.until = s.now + int64(askLasts)
	after := request.After
	reply.Position = &model.LogPosition{Fence: s.fence, Serial: s.logSerial}
	reply.Missed = after.Fence != s.fence || after.Serial < j.recent.from
	for _, end := range j.recent.ends {
		if (reply.Missed || end.serial > after.Serial) && asksFor(request, end.outcome.Claim) {
			reply.Ended = append(reply.Ended, end.outcome)
		}
	}
}

// noteEnd keeps a claim's report for its job's followers, if there are any.
func (s *Scheduler) noteEnd(c *claim) {
	recent, o := c.job.recent, c.report
	if recent == nil || o.Stderr == "" && o.Problem == nil {
		return
	}
	s.logSerial++
	recent.ends = append(recent.ends, recentEnd{s.logSerial, o})
	if len(recent.ends) > mostRecent {
		recent.from = recent.ends[0].serial
		recent.ends = recent.ends[1:]
	}
}

// forgetUnread drops the recent ends of the jobs that nobody follows any more.
func (s *Scheduler) forgetUnread() {
	for _, j := range s.running {
		if j.recent != nil && s.now >= j.recent.until {
			j.recent = nil
		}
	}
}
