package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	etcderrors "go.etcd.io/etcd/server/v3/etcdserver/errors"

	"github.com/sheaf-mr/sheaf/internal/model"
)

var errUnhealthy = errors.New("too few coordinators have been in touch with the leader for the last 5 s")

// AddMember adds a learner, which does not count towards the quorum until the leader has promoted it.
func (s *Store) AddMember(ctx context.Context, member *model.Member) error {
	peer, err := raftURL(member.Address)
	if err != nil {
		return err
	}
	if err := s.checkFounders(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// The time goes into its id, which must differ from that of any member that had the address before.
	learner := membership.NewMemberAsLearner(member.Name, types.URLs{peer}, member.Name+fmt.Sprint(time.Now().UnixNano()), nil)
	_, err = s.etcd.Server.AddMember(ctx, *learner)
	return changeError(err)
}

// ErrFewFounders refuses a new member that would make the founders a minority.
var ErrFewFounders = errors.New("a minority of coordinators would found a new, empty cluster if they lost their disks")

// checkFounders prevents the one case in which members with no data cannot tell that their cluster exists: every
// member that their cluster files name has lost its data, and all the others were added later.
func (s *Store) checkFounders(ctx context.Context) error {
	members := s.Members()
	answers := append(s.peers.askOthers(ctx, members), &answer{report: s.peers.ownReport(ctx)})
	var founders []string
	needed := 0
	for _, a := range answers {
		if a.err == nil && a.Founders > 0 {
			founders = append(founders, a.Name)
			needed = a.Founders
		}
	}
	if needed == 0 || len(founders) < needed || 2*needed >= len(members)+1 {
		return nil
	}
	return fmt.Errorf("with one more, %w, since they run with the files from `sheaf cluster init`. "+
		"First run `sheaf cluster issue %[2]s --role coordinator`, and restart %[2]s with the new file", ErrFewFounders, slices.Min(founders))
}

// RemoveMember removes a member, if it exists. Asked to remove itself, the leader hands over and returns an error, so
// that the call is sent again to the next leader.
func (s *Store) RemoveMember(ctx context.Context, name string) error {
	members := s.etcd.Server.Cluster().Members()
	i := slices.IndexFunc(members, func(m *membership.Member) bool { return m.Name == name })
	if i < 0 {
		return nil
	}
	m := members[i]
	if m.ID == s.etcd.Server.MemberID() {
		s.HandOver(context.WithoutCancel(ctx))
		return errors.New("the leader is handing over, so that it can be removed")
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// No removal would end the alarm that names no member. etcd raises it again if the replicas still differ.
	err := s.disarm(ctx, func(alarm *etcdserverpb.AlarmMember) bool { return alarm.MemberID == noMember })
	if err != nil {
		return err
	}
	_, err = s.etcd.Server.RemoveMember(ctx, uint64(m.ID))
	return changeError(err)
}

func changeError(err error) error {
	if errors.Is(err, etcderrors.ErrUnhealthy) {
		return errUnhealthy
	}
	return err
}

// promote gives a vote to the learner that has caught up, if this member leads.
func (s *Store) promote(ctx context.Context) {
	for _, m := range s.etcd.Server.Cluster().Members() {
		if !m.IsLearner || !hasRun(m) || !s.leadsRaft() {
			continue
		}
		// Giving a vote to a learner that has died since it caught up could cost the quorum.
		if !reachable(ctx, m) {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		if _, err := s.etcd.Server.PromoteMember(ctx, uint64(m.ID)); err == nil {
			s.log.Info("a new coordinator has caught up, and has a vote", "name", m.Name)
		}
		cancel()
	}
}

// hasRun reports whether a member has ever started. Each publishes its client URLs through Raft when it does.
func hasRun(m *membership.Member) bool { return len(m.ClientURLs) > 0 }

// whyStopped says why etcd has stopped. Unless it was closed, the member has been removed or its certificate revoked.
func (s *Store) whyStopped() error {
	if s.closed.Load() {
		return errStopped
	}
	if s.peers != nil && s.peers.refused.Load() {
		return fmt.Errorf("%w: %w", ErrUnusable, s.peers.revokedError())
	}
	return fmt.Errorf("%w: %s has been removed from the cluster. To bring it back, empty %s and run `sheaf cluster add`",
		ErrUnusable, s.Name(), s.etcd.Server.Cfg.DataDir)
}
