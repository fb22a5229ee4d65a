package worker

import (
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// liveState is what the loop may know of an attempt while it runs.
type liveState struct {
	peakMemory atomic.Int64
	// moved says that the child has reported progress since the loop's last tick.
	moved atomic.Bool
	// sentStderr is where the stderr ended that the loop has sent last. Only the loop uses it.
	sentStderr int64

	mu sync.Mutex
	// report is the child's latest.
	report *model.Progress
	// gatherBegan is set while the attempt gathers map output, and gatherTime is then how long that took.
	gatherBegan time.Time
	gatherTime  time.Duration
	// child is set during a run. An attempt may have several, and ended is the stderr of the last that has ended.
	child *process
	ended *model.Tail
}

func (s *liveState) noteReport(report *model.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report = report
	if !report.Idle {
		s.moved.Store(true)
	}
}

func (s *liveState) beginGather() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gatherBegan = time.Now()
}

func (s *liveState) endGather() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gatherTime = time.Since(s.gatherBegan)
	s.gatherBegan = time.Time{}
	return s.gatherTime
}

func (s *liveState) beginRun(child *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.child = child
}

// endRun returns the run's stderr. Its offset counts that of the attempt's earlier runs too.
func (s *liveState) endRun() *model.Tail {
	s.mu.Lock()
	defer s.mu.Unlock()
	tail := s.child.Stderr()
	tail.Offset += s.ended.End()
	s.child = nil
	s.ended = tail
	return tail
}

// stderr never returns nil.
func (s *liveState) stderr() *model.Tail {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.child == nil {
		return &model.Tail{Offset: s.ended.GetOffset(), Text: s.ended.GetText()}
	}
	tail := s.child.StderrSoFar()
	tail.Offset += s.ended.End()
	return tail
}

// progress is the child's latest report, with what only the worker knows.
func (s *liveState) progress() *model.Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &model.Progress{}
	if s.report != nil {
		p = proto.CloneOf(s.report)
	}
	gatherTime := s.gatherTime
	if !s.gatherBegan.IsZero() {
		gatherTime = time.Since(s.gatherBegan)
	}
	if p.Stats == nil && gatherTime >= progressEvery {
		p.Stats = &model.Stats{}
	}
	if p.Stats != nil {
		p.Stats.ShuffleTime += int64(gatherTime.Truncate(time.Millisecond)) // Most maps gather nothing.
		p.Stats.PeakMemory = s.peakMemory.Load()
	}
	return p
}

// gatherProgress brings each running attempt's progress up to date for a Sync. Stderr would be most of what the
// leader receives, so it is sent only for the attempts that the leader has named.
func (l *loop) gatherProgress() {
	for name, a := range l.running {
		progress := a.live.progress()
		progress.StartedAt = a.started.UnixNano()
		progress.Stderr = nil // Whatever the child has sent.
		if l.state.StderrWanted(name) {
			progress.Stderr = a.live.stderr()
			a.live.sentStderr = progress.Stderr.End()
		}
		l.state.Progress(name, progress)
	}
}

// sendProgressIfDue calls the leader for the news that should not wait for the next Sync.
func (l *loop) sendProgressIfDue() {
	for name, a := range l.running {
		moved := a.live.moved.Swap(false) && time.Since(a.started) < frequentProgressAge
		wrote := l.state.StderrWanted(name) && a.live.stderr().End() != a.live.sentStderr
		if moved || wrote {
			l.calls.sendSoon()
		}
	}
}
