package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

var (
	// ErrUnusable wraps the errors after which the store will never serve.
	ErrUnusable = errors.New("the store cannot be used")

	errDeposed = errors.New("another coordinator leads, or too few are up")
	errStopped = fmt.Errorf("%w: its member has stopped", ErrUnusable)
)

// A Term is the time for which a coordinator leads under one fence.
type Term struct {
	// Fence is the fencing token. It is higher than that of any earlier term, even of one that a restore has undone.
	Fence int64
	// Departures gives, in order, the ids of the workers whose leases have ended since the term began.
	Departures <-chan string
	// Full is set in a term of LeadReadOnly, which reuses the last leader's fence and so must never write.
	Full error

	store *Store
	// storeRevision is etcd's revision at the start of the term, at which Load reads. Unless Full is set, it is also
	// the ModRevision of the leader's key, which every write compares.
	storeRevision int64
}

// Lead waits until this member is the Raft leader, takes a new fence, and calls serve with a context that ends when
// the member no longer leads. Once the fence is taken, no write of an earlier term can still be stored.
func (s *Store) Lead(ctx context.Context, serve func(context.Context, *Term) error) error {
	return s.whileLeading(ctx, s.takeFence, serve)
}

func (s *Store) whileLeading(ctx context.Context, begin func(context.Context) (*Term, error), serve func(context.Context, *Term) error) error {
	changed, err := s.awaitLeadership(ctx)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		select {
		case <-changed:
			end(errDeposed)
		case <-s.etcd.Server.StoppingNotify():
			end(s.whyStopped())
		case <-ctx.Done():
		}
	}()

	t, err := begin(ctx)
	if err == nil {
		err = s.loadRevoked(ctx)
	}
	if err == nil {
		departures := make(chan string, 1024)
		t.Departures = departures
		go func() { end(s.watchWorkers(ctx, t.storeRevision, departures)) }()
		err = serve(ctx, t)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// lastLeader is the leader's record, with etcd's revisions at which it was written and read.
type lastLeader struct {
	model.Leader
	writtenAt, readAt int64
}

func (l *lastLeader) fence() int64 { return l.Base + l.writtenAt }

// readLeader makes a linearizable read of the leader's record, and checks the store's format.
func (s *Store) readLeader(ctx context.Context) (*lastLeader, error) {
	read, err := s.client.Txn(ctx).Then(clientv3.OpGet(formatKey), clientv3.OpGet(leaderKey)).Commit()
	if err != nil {
		return nil, err
	}
	for _, kv := range read.Responses[0].GetResponseRange().Kvs {
		if format := string(kv.Value); format != strconv.Itoa(model.StoreFormat) {
			return nil, fmt.Errorf("%w: it has format %q, and this sheaf knows %d; upgrade sheaf",
				ErrUnusable, format, model.StoreFormat)
		}
	}
	last := &lastLeader{readAt: read.Header.Revision}
	for _, kv := range read.Responses[1].GetResponseRange().Kvs {
		if err := proto.Unmarshal(kv.Value, &last.Leader); err != nil {
			return nil, fmt.Errorf("%w: the leader's record is damaged: %w", ErrUnusable, err)
		}
		last.writtenAt = kv.ModRevision
	}
	return last, nil
}

func (s *Store) takeFence(ctx context.Context) (*Term, error) {
	last, err := s.readLeader(ctx)
	if err != nil {
		return nil, err
	}
	// Raft's term is read before leadership is checked, so a member that passes the check led in that term or a later
	// one.
	self := &model.Leader{Name: s.Name(), Term: s.etcd.Server.Term(), Base: last.Base}
	if last.Restored {
		// The same backup may have been restored before, so fences go on from the clock. That is safe because etcd
		// makes fewer than one revision per microsecond.
		self.Base = max(last.Base, time.Now().UnixMicro())
	}
	if last.Term > self.Term || !s.leadsRaft() {
		return nil, errDeposed
	}
	if err := s.Full(); err != nil {
		return nil, err
	}
	value, err := proto.Marshal(self)
	if err != nil {
		return nil, err
	}
	written, err := s.commitIf(ctx, fenceIs(last.writtenAt), errDeposed,
		clientv3.OpPut(formatKey, strconv.Itoa(model.StoreFormat)), clientv3.OpPut(leaderKey, string(value)))
	if err != nil {
		return nil, err
	}
	return &Term{Fence: self.Base + written.Header.Revision, store: s, storeRevision: written.Header.Revision}, nil
}

func fenceIs(modRevision int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(leaderKey), "=", modRevision)
}

// watchWorkers sends the id of each worker whose record is deleted, and returns when the term must end. It watches the
// leader's key too, so that even an idle leader learns that another has taken a fence.
func (s *Store) watchWorkers(ctx context.Context, storeRevision int64, departures chan<- string) error {
	prefix := tablePrefix(model.Workers)
	// Only "revoked" lies between "leader" and "workers/", so one range holds both.
	for batch := range s.client.Watch(ctx, leaderKey, clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix)),
		clientv3.WithRev(storeRevision+1)) {
		if err := batch.Err(); err != nil {
			return err
		}
		for _, event := range batch.Events {
			key := string(event.Kv.Key)
			if key == leaderKey {
				return errDeposed
			}
			if id, ok := strings.CutPrefix(key, prefix); ok && event.Type == clientv3.EventTypeDelete {
				select {
				case departures <- id:
				case <-ctx.Done():
				}
			}
		}
	}
	return errors.New("the watch on workers has ended")
}

const roomPoll = 50 * time.Millisecond

// LeadReadOnly is Lead for a store that is full, in which no fence can be taken. Its term can only read, and ends as
// soon as there is room.
func (s *Store) LeadReadOnly(ctx context.Context, serve func(context.Context, *Term) error) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	full := s.Full()
	if full == nil {
		return nil
	}
	go func() {
		defer end()
		for ctx.Err() == nil && s.Full() != nil {
			time.Sleep(roomPoll)
		}
	}()
	return s.whileLeading(ctx, func(ctx context.Context) (*Term, error) {
		last, err := s.readLeader(ctx)
		if err != nil {
			return nil, err
		}
		return &Term{Fence: last.fence(), Full: full, store: s, storeRevision: last.readAt}, nil
	}, serve)
}
