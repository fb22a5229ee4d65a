package store

import (
	"context"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// leaderPoll catches the one change that etcd does not announce: from a leader to none.
	leaderPoll = 50 * time.Millisecond
	// handOverTimeout is a little more than an election's, after which Raft gives up on a transfer.
	handOverTimeout = 600 * time.Millisecond
	// handOverRounds is how often each other member is tried. On a busy machine, one try may miss its time limit.
	handOverRounds = 3
)

// leadership is who leads Raft, as this member last saw it.
type leadership struct {
	mu sync.Mutex
	id types.ID
	// announced is etcd's channel, which it replaces for each new leader.
	announced <-chan struct{}
	// changed is closed and replaced at each change.
	changed chan struct{}
}

// raftLeader brings the leadership up to date, and returns it.
func (s *Store) raftLeader() (types.ID, <-chan struct{}) {
	l := &s.leadership
	l.mu.Lock()
	defer l.mu.Unlock()
	// A new channel reveals a leader that lost and won again between two calls. Server.Term would lag behind an election.
	announced := s.etcd.Server.LeaderChangedNotify()
	id := s.etcd.Server.Leader()
	if id != l.id || announced != l.announced {
		close(l.changed)
		l.id = id
		l.announced = announced
		l.changed = make(chan struct{})
	}
	return l.id, l.changed
}

func (s *Store) followRaft(ctx context.Context) {
	poll := time.Tick(leaderPoll)
	for ctx.Err() == nil {
		announced := s.etcd.Server.LeaderChangedNotify()
		s.raftLeader()
		select {
		case <-announced:
		case <-poll:
		case <-ctx.Done():
		}
	}
}

// Name returns this member's name.
func (s *Store) Name() string { return s.etcd.Server.Cfg.Name }

// Leader returns the member that leads, or nil if this one knows of none, and a channel that is closed when that changes.
func (s *Store) Leader() (*model.Member, <-chan struct{}) {
	id, changed := s.raftLeader()
	if m := s.etcd.Server.Cluster().Member(id); m != nil {
		return s.describe(m), changed
	}
	return nil, changed
}

func (s *Store) leadsRaft() bool { return s.etcd.Server.Leader() == s.etcd.Server.MemberID() }

// awaitLeadership waits until this member leads, and returns a channel that is closed when it may no longer.
func (s *Store) awaitLeadership(ctx context.Context) (<-chan struct{}, error) {
	for {
		id, changed := s.raftLeader()
		select {
		case <-s.etcd.Server.StoppingNotify():
			return nil, s.whyStopped()
		default:
		}
		if id == s.etcd.Server.MemberID() {
			return changed, nil
		}
		select {
		case <-changed:
		case <-s.etcd.Server.StoppingNotify():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// HandingOver reports whether this member has just tried to hand over, so that the end of its term is no fault.
func (s *Store) HandingOver() bool {
	ends := s.handOverEnds.Load()
	return ends != nil && time.Now().Before(*ends)
}

// HandOver transfers Raft's leadership to another member, if this one leads and another is up. It waits a short while
// for the new leader, whose election may need this member's vote.
func (s *Store) HandOver(ctx context.Context) {
	if !s.leadsRaft() {
		return
	}
	for range handOverRounds {
		for _, m := range s.etcd.Server.Cluster().Members() {
			s.tryHandOver(ctx, m)
		}
		if id, changed := s.raftLeader(); id == 0 {
			select {
			case <-changed:
			case <-time.After(handOverTimeout):
			}
		}
	}
}

func (s *Store) tryHandOver(ctx context.Context, to *membership.Member) {
	self := s.etcd.Server.MemberID()
	// A transfer to a member that is down would stop all writes until it timed out.
	if to.ID == self || to.IsLearner || !s.leadsRaft() || !reachable(ctx, to) {
		return
	}
	s.handOverEnds.Store(new(time.Now().Add(handOverTimeout + callTimeout)))
	ctx, cancel := context.WithTimeout(ctx, handOverTimeout)
	defer cancel()
	if err := s.etcd.Server.MoveLeader(ctx, uint64(self), uint64(to.ID)); err != nil {
		s.log.Warn("cannot hand over", "to", to.Name, "error", err)
	}
}
