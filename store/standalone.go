package store

import (
	"context"
	"net/url"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/raft/v3/raftpb"
)

func standAlone(c *embed.Config) {
	c.Name = "local"
	c.ListenPeerUrls = nil
	c.AdvertisePeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	c.InitialCluster = c.InitialClusterFromName(c.Name)
	// Nobody else can lead, and Open campaigns at once. So the time-out only says how long etcd lets a write take.
	setElectionTimeout(c, longestElection)
	c.InitialElectionTickAdvance = false
	c.SnapshotCatchUpEntries = 100 // They are held in memory for followers, of which there are none.
}

// replayPolls is for how many polls a standalone member must have had nothing to apply before it campaigns.
const replayPolls = 30

// awaitOwnElection has a standalone member campaign as soon as it has replayed its log, of which a fresh one has none.
func (s *Store) awaitOwnElection(ctx context.Context, fresh bool) error {
	idlePolls := 0
	for retry := time.Tick(time.Millisecond); ; {
		idlePolls++
		if s.etcd.Server.AppliedIndex() < max(s.etcd.Server.CommittedIndex(), 1) {
			idlePolls = 0
		}
		if fresh || idlePolls > replayPolls {
			s.campaignNow(ctx)
		}
		select {
		case <-s.etcd.Server.ReadyNotify():
			return nil
		case <-retry:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// campaignNow saves a standalone member from waiting for the election time-out. Raft ignores it in a leader, and until
// the member has applied its own membership. It must not be called during a replay of the log: the member may compact
// the log before Raft knows that it was applied, and Raft would then panic.
func (s *Store) campaignNow(ctx context.Context) {
	self := uint64(s.etcd.Server.MemberID())
	_ = s.etcd.Server.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &self, To: &self}) // The caller tries again.
}
