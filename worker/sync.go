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
	// stockedGap takes its place while the worker has work in hand. Each call costs a write and a sync of the store.
	stockedGap = 20 * time.Millisecond
	// quietGap is the least time between calls with no news, in case a leader does not hold them.
	quietGap = 5 * time.Millisecond
)

// A line is the state of the worker's Sync calls. Several may be open: an older one is never cancelled, since its
// reply may be on its way.
type line struct {
	// due fires when the next call should go out.
	due     *time.Timer
	hurried bool

	// sent and heard are the sequences of the newest call, and of the newest that a coordinator answered.
	sent, heard int64
	sentAt      time.Time
	// open says that the newest call has not ended.
	open bool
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

type answer struct {
	request *model.SyncRequest
	reply   *model.SyncResponse
	err     error
}

// hurry notes that the worker has news.
func (n *line) hurry() {
	n.hurried = true
	if n.open {
		n.callAfter(burstGap)
	} else {
		n.callAfter(0)
	}
}

// mention notes that the worker has news that can wait for more.
func (n *line) mention() {
	if !n.hurried {
		n.callAfter(stockedGap)
	}
}

func (n *line) callAfter(gap time.Duration) { n.due.Reset(gap - time.Since(n.sentAt)) }

func (n *line) downFor() time.Duration {
	if n.failures == 0 {
		return 0
	}
	return time.Since(n.downSince)
}

func (l *loop) send(calls context.Context) {
	request := l.roster.Request(slices.Sorted(maps.Keys(l.jobs)))
	l.line.sent, l.line.sentAt, l.line.open, l.line.hurried = request.Sequence, time.Now(), true, false
	l.background.Go(func() {
		ctx, cancel := context.WithTimeout(calls, callTimeout)
		defer cancel()
		reply, err := l.call(ctx, request)
		select {
		case l.answers <- answer{request, reply, err}:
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
		request.Worker.Location = &model.Location{ShuffleDir: l.shelf.Holder, Address: address}
	}
	return l.Coordinator.Sync(ctx, request)
}

func (l *loop) receive(ctx context.Context, a answer) {
	l.noteContact(a)
	if a.err == nil {
		l.apply(ctx, l.roster.Reply(a.reply))
		if id := a.request.Worker.Id; id == l.roster.ID() && id != l.line.joinedAs {
			l.line.joinedAs = id
			l.Logger.Info("joined", "id", id, "address", cmp.Or(a.request.Worker.Location.GetAddress(), "none"))
		}
	}
	if a.request.Sequence != l.line.sent {
		return
	}
	l.line.open = false
	switch {
	case l.line.hurried:
		l.line.callAfter(0)
	case l.roster.HasBacklog():
		l.line.callAfter(max(stockedGap, backOff(l.line.failures)))
	default:
		l.line.callAfter(backOff(l.line.failures))
	}
}

// noteContact logs the start and the end of an outage, and now and then that it goes on.
func (l *loop) noteContact(a answer) {
	n := &l.line
	if a.request.Sequence < n.heard {
		return
	}
	if a.err == nil || connect.CodeOf(a.err) == connect.CodeAborted {
		if !n.warnedAt.IsZero() {
			l.Logger.Info("a coordinator answers again", "after", n.downFor().Round(time.Millisecond))
		}
		n.heard, n.failures, n.joined = a.request.Sequence, 0, n.joined || a.err == nil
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
func backOff(failures int) time.Duration { return min(quietGap<<min(failures, 10), longestBackOff) }
