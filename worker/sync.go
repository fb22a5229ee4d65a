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
	// firstWarning lets a change of leader pass in silence.
	firstWarning = time.Second
	warnEvery    = 30 * time.Second
	// burstGap is the least time between a call and one that replaces it, so that a burst of news shares a call.
	burstGap = time.Millisecond
	// batchGap takes its place while the worker has work in hand. Each call costs a write and a sync of the store.
	batchGap = 20 * time.Millisecond
	// idleGap is the least time between calls with no news, in case a leader does not hold them.
	idleGap = 5 * time.Millisecond
)

// A syncState is the state of the worker's Sync calls. Several may be open: an older one is never cancelled, since its
// reply may be on its way.
type syncState struct {
	// due fires when the next call should go out.
	due    *time.Timer
	urgent bool

	// sent and heard are the sequences of the newest call, and of the newest that a coordinator answered.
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

// sendSoon notes that the worker has news.
func (n *syncState) sendSoon() {
	n.urgent = true
	if n.inFlight {
		n.callAfter(burstGap)
	} else {
		n.callAfter(0)
	}
}

// sendBatched notes that the worker has news that can wait for more.
func (n *syncState) sendBatched() {
	if !n.urgent {
		n.callAfter(batchGap)
	}
}

func (n *syncState) callAfter(gap time.Duration) { n.due.Reset(gap - time.Since(n.sentAt)) }

func (n *syncState) downFor() time.Duration {
	if n.failures == 0 {
		return 0
	}
	return time.Since(n.downSince)
}

func (l *loop) send(calls context.Context) {
	request := l.roster.Request(slices.Sorted(maps.Keys(l.jobs)))
	l.calls.sent, l.calls.sentAt, l.calls.inFlight, l.calls.urgent = request.Sequence, time.Now(), true, false
	l.background.Go(func() {
		ctx, cancel := context.WithTimeout(calls, callTimeout)
		defer cancel()
		reply, err := l.call(ctx, request)
		select {
		case l.syncResults <- syncResult{request, reply, err}:
		case <-calls.Done():
		}
	})
}

// call adds where the worker serves, which it may not know before a coordinator's name can be looked up.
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

func (l *loop) receive(ctx context.Context, a syncResult) {
	l.trackOutage(a)
	if a.err == nil {
		l.apply(ctx, l.roster.Reply(a.reply))
		if id := a.request.Worker.Id; id == l.roster.ID() && id != l.calls.joinedAs {
			l.calls.joinedAs = id
			l.Logger.Info("joined", "id", id, "address", cmp.Or(a.request.Worker.Location.GetAddress(), "none"))
		}
	}
	if a.request.Sequence != l.calls.sent {
		return
	}
	l.calls.inFlight = false
	switch {
	case l.calls.urgent:
		l.calls.callAfter(0)
	case l.roster.HasBacklog():
		l.calls.callAfter(max(batchGap, backOff(l.calls.failures)))
	default:
		l.calls.callAfter(backOff(l.calls.failures))
	}
}

// trackOutage logs the start and the end of an outage, and now and then that it goes on.
func (l *loop) trackOutage(a syncResult) {
	n := &l.calls
	if a.request.Sequence < n.answered {
		return
	}
	if a.err == nil || connect.CodeOf(a.err) == connect.CodeAborted {
		if !n.warnedAt.IsZero() {
			l.Logger.Info("a coordinator answers again", "after", n.downFor().Round(time.Millisecond))
		}
		n.answered, n.failures, n.joined = a.request.Sequence, 0, n.joined || a.err == nil
		n.warnedAt = time.Time{}
		return
	}
	n.failures++
	if n.failures == 1 {
		n.downSince = time.Now()
	}
	said := refused(a.err) == n.warnedOfRefusal && time.Since(n.warnedAt) < warnEvery
	if said || n.giveUp != nil || !refused(a.err) && n.downFor() < firstWarning {
		return
	}
	n.warnedAt, n.warnedOfRefusal = time.Now(), refused(a.err)
	message := "no coordinator answers; running attempts go on"
	if n.warnedOfRefusal {
		message = "the coordinators refuse this worker; running attempts go on"
	}
	l.Logger.Warn(message, "for", n.downFor().Round(time.Second), "error", a.err)
}

// refused reports whether the same call would fail again at any coordinator.
func refused(err error) bool {
	code := connect.CodeOf(err)
	return code == connect.CodeUnauthenticated || code == connect.CodePermissionDenied || code == connect.CodeInvalidArgument
}

// backOff is the wait after so many failures in a row. It starts short, since a change of leader is soon over.
func backOff(failures int) time.Duration { return min(idleGap<<min(failures, 10), longestBackOff) }
