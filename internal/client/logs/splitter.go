package logs

import (
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// longestLine is how much of a line is held back while its end has yet to come.
const longestLine = 64 << 10

// An Event is one thing that a follower learns of an attempt: a line, unless Skipped or Ended is set.
type Event struct {
	Claim  *model.Claim
	Worker string
	// Line has no line ending.
	Line string
	// Skipped counts bytes that were gone before they could be read. They had left the attempt's tail or, with
	// JobLimit, the job had no room to store that.
	Skipped  int64
	JobLimit bool
	// Ended is set for an attempt that has not succeeded.
	Ended *model.Outcome
}

// A splitter turns tails of stderr, which may overlap, repeat or leave gaps, into events.
type splitter struct {
	emit func(Event)
	// open and ended hold attempts by name. Those that succeeded and wrote nothing are in neither.
	open  map[string]*stream
	ended map[string]bool
}

// A stream is the stderr of one attempt.
type stream struct {
	claim  *model.Claim
	worker string
	// read counts the bytes that have been taken or skipped, and partial is the last of them that are no whole line.
	read    int64
	partial string
}

func newSplitter(emit func(Event)) *splitter {
	return &splitter{emit: emit, open: map[string]*stream{}, ended: map[string]bool{}}
}

func (s *splitter) add(r *model.Running) {
	if tail := r.Progress.GetStderr(); tail.End() > 0 && !s.ended[r.Claim.Attempt] {
		s.take(s.streamOf(r.Claim, r.WorkerName), tail, false)
	}
}

func (s *splitter) end(o *model.Outcome) {
	name := o.Claim.Attempt
	// An attempt that was stopped with nothing wrong is no news, unless its lines have been shown.
	noProblem := o.Problem == nil || o.Problem.IsHarmless()
	if s.ended[name] || s.open[name] == nil && o.Stderr == "" && noProblem {
		return
	}
	st := s.streamOf(o.Claim, o.WorkerName)
	if o.Stderr == model.StderrNotKept {
		s.take(st, &model.Tail{Offset: o.StderrOffset}, true)
	} else {
		s.take(st, &model.Tail{Offset: o.StderrOffset, Text: o.Stderr}, false)
	}
	s.endLine(st)
	if o.Problem != nil {
		s.emit(Event{Claim: st.claim, Worker: st.worker, Ended: o})
	}
	delete(s.open, name)
	s.ended[name] = true
}

// flush passes on the unfinished lines of the attempts whose end will never be heard of.
func (s *splitter) flush() {
	for _, name := range slices.SortedFunc(maps.Keys(s.open), model.CompareAttempts) {
		s.endLine(s.open[name])
	}
}

func (s *splitter) streamOf(claim *model.Claim, worker string) *stream {
	if s.open[claim.Attempt] == nil {
		s.open[claim.Attempt] = &stream{claim: claim, worker: worker}
	}
	return s.open[claim.Attempt]
}

func (s *splitter) take(st *stream, tail *model.Tail, jobLimit bool) {
	if tail.End() <= st.read {
		return
	}
	if gap := tail.Offset - st.read; gap > 0 {
		s.endLine(st)
		s.emit(Event{Claim: st.claim, Worker: st.worker, Skipped: gap, JobLimit: jobLimit})
		st.read = tail.Offset
	}
	text := st.partial + tail.Text[st.read-tail.Offset:]
	st.read = tail.End()
	st.partial = ""
	for part := range strings.Lines(text) {
		if line, whole := strings.CutSuffix(part, "\n"); whole {
			s.emit(Event{Claim: st.claim, Worker: st.worker, Line: strings.TrimSuffix(line, "\r")})
		} else {
			st.partial = part
		}
	}
	if len(st.partial) >= longestLine {
		s.endLine(st)
	}
}

func (s *splitter) endLine(st *stream) {
	if st.partial != "" {
		s.emit(Event{Claim: st.claim, Worker: st.worker, Line: st.partial})
		st.partial = ""
	}
}
