package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	callTimeout    = 2 * time.Second
	longestBackOff = 200 * time.Millisecond
	// firstWarning is how long an outage lasts before it is logged, so that a change of leader is not.
	firstWarning = time.Second
	warnEvery    = 30 * time.Second
	// burstGap is the least time between a call and one that replaces it, so that a burst of events shares a call.
	burstGap = time.Millisecond
	// batchGap is the least time between calls while claims are queued for a slot. Each call that reports an outcome
	// costs a write to etcd, so it pays to report several at once.
	batchGap = 20 * time.Millisecond
	// idleGap is the least time between calls with nothing to report, in case the leader answers them at once.
	idleGap = 5 * time.Millisecond
)

// A syncState times the worker's Sync calls. Sync is a long poll, so a worker that has something to report sends a new
// call while the last is still open. It does not cancel the older one, whose reply may be on its way.
type syncState struct {
	// due fires when the next call should go out.
	due *time.Timer
	// urgent says that the worker has something to report that the newest call lacks.
	urgent bool

	// sent and answered are the sequence numbers of the newest call, and of the newest that a coordinator answered.
	sent, answered int64
	sentAt         time.Time
	// inFlight says that the newest call has not ended.
	inFlight bool
	// joined says that some call has had a reply.
	joined bool
	// joinedAs is the last of the worker's ids that has had a lease.
	joinedAs string
	// giveUp is set once the worker will leave with or without an answer.
	giveUp <-chan time.Time

	// failures counts the calls that have failed since the last answer. The rest describes that outage.
	failures            int
	downSince, warnedAt time.Time
	warnedOfRefusal     bool
}

type syncResult struct {
	request *model.SyncRequest
	reply   *model.SyncResponse
	err     error
}

// sendSoon schedules the next call for as soon as possible.
func (s *syncState) sendSoon() {
	s.urgent = true
	if s.inFlight {
		s.callAfter(burstGap)
	} else {
		s.callAfter(0)
	}
}

// sendBatched schedules the next call late enough for more outcomes to share it.
func (s *syncState) sendBatched() {
	if !s.urgent {
		s.callAfter(batchGap)
	}
}

func (s *syncState) callAfter(gap time.Duration) { s.due.Reset(gap - time.Since(s.sentAt)) }

func (s *syncState) downFor() time.Duration {
	if s.failures == 0 {
		return 0
	}
	return time.Since(s.downSince)
}

func (l *loop) send(callCtx context.Context) {
	l.gatherProgress()
	request := l.state.Request(slices.Sorted(maps.Keys(l.jobs)))
	l.calls.sent = request.Sequence
	l.calls.sentAt = time.Now()
	l.calls.inFlight = true
	l.calls.urgent = false
	l.background.Go(func() {
		ctx, cancel := context.WithTimeout(callCtx, callTimeout)
		defer cancel()
		reply, err := l.call(ctx, request)
		select {
		case l.syncResults <- syncResult{request, reply, err}:
		case <-callCtx.Done():
		}
	})
}

// call makes one Sync call. It adds the address at which the worker serves map output here, off the loop's goroutine,
// since finding that address may take a DNS look-up.
func (l *loop) call(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	if l.Exchange != nil {
		address, err := l.Exchange.Address(ctx)
		if err != nil {
			return nil, err
		}
		request.Worker.Location = &model.Location{ShuffleDir: l.shuffleDir.ID, Address: address}
	}
	return l.Coordinator.Sync(ctx, request)
}

func (l *loop) receive(ctx context.Context, result syncResult) {
	l.trackOutage(result)
	if result.err == nil {
		l.apply(ctx, l.state.Reply(result.reply))
		if id := result.request.Worker.Id; id == l.state.ID() && id != l.calls.joinedAs {
			l.calls.joinedAs = id
			l.Logger.Info("joined", "id", id, "address", cmp.Or(result.request.Worker.Location.GetAddress(), "none"))
		}
	}
	if result.request.Sequence != l.calls.sent {
		return
	}
	l.calls.inFlight = false
	switch {
	case l.calls.urgent:
		l.calls.callAfter(0)
	case l.state.HasBacklog():
		l.calls.callAfter(max(batchGap, backOff(l.calls.failures)))
	default:
		l.calls.callAfter(backOff(l.calls.failures))
	}
}

// trackOutage counts failed calls. It logs the start and the end of an outage, and every warnEvery that it goes on.
func (l *loop) trackOutage(result syncResult) {
	s := &l.calls
	if result.request.Sequence < s.answered {
		return
	}
	// Aborted means that the leader has a newer call from this worker.
	if result.err == nil || connect.CodeOf(result.err) == connect.CodeAborted {
		if !s.warnedAt.IsZero() {
			l.Logger.Info("a coordinator answers again", "after", s.downFor().Round(time.Millisecond))
		}
		s.answered = result.request.Sequence
		s.failures = 0
		s.joined = s.joined || result.err == nil
		s.warnedAt = time.Time{}
		return
	}
	s.failures++
	if s.failures == 1 {
		s.downSince = time.Now()
	}
	isRefusal := refused(result.err)
	warnedLately := isRefusal == s.warnedOfRefusal && time.Since(s.warnedAt) < warnEvery
	mayBeElection := !isRefusal && s.downFor() < firstWarning
	if warnedLately || mayBeElection || s.giveUp != nil {
		return
	}
	s.warnedAt = time.Now()
	s.warnedOfRefusal = isRefusal
	message := "no coordinator answers; running attempts go on"
	if isRefusal {
		message = "the coordinators refuse this worker; running attempts go on"
	}
	l.Logger.Warn(message, "for", s.downFor().Round(time.Second), "error", result.err)
}

// refused reports whether the same call would fail again at any coordinator.
func refused(err error) bool {
	code := connect.CodeOf(err)
	return code == connect.CodeUnauthenticated || code == connect.CodePermissionDenied || code == connect.CodeInvalidArgument
}

// backOff is the wait after so many failures in a row. It starts short, since a change of leader is soon over.
func backOff(failures int) time.Duration { return min(idleGap<<min(failures, 10), longestBackOff) }
