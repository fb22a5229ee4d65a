package store

import (
	"context"
	"fmt"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
)

func (s *Store) startEtcd(c *embed.Config) error {
	err := moveUnusedWALAside(c.Dir, s.log)
	if err == nil {
		s.etcd, err = embed.StartEtcd(c)
	}
	if err != nil {
		return fmt.Errorf("cannot open the store in %s: %w", c.Dir, err)
	}
	return nil
}

// startInCluster locks the directory, opens the Raft port, waits for the others if this member has no data, and starts
// etcd. If it fails, the caller must still call shutDown.
func (s *Store) startInCluster(ctx context.Context, c *embed.Config, config Config) error {
	k := config.Cluster
	release, err := lockDir(c.Dir, k.identity())
	if err != nil {
		return err
	}
	s.release = release
	if err := k.configure(c); err != nil {
		return err
	}
	setElectionTimeout(c, s.disk.electionTimeout())
	f, err := k.loadBootstrap(c.Dir)
	if err != nil {
		return err
	}
	p, err := k.openPeers(f, s.log)
	if err != nil {
		return err
	}
	s.peers = p

	var joined []*membership.Member
	if !hasData(c.Dir) {
		joined, err = p.awaitMembership(ctx, config, s.log)
		if err != nil {
			return err
		}
		if joined != nil {
			err = p.prepareToJoin(c, joined)
		} else {
			err = p.prepareToFound(c, config)
		}
		if err != nil {
			return err
		}
	}
	if err := s.startEtcd(c); err != nil {
		return err
	}
	if err := p.eraseNonceOnceStarted(ctx, c.Dir); err != nil {
		return err
	}
	if err := s.loadRevoked(ctx); err != nil {
		return err
	}
	p.connect(s.etcd.Server, joined)
	return nil
}

func (p *peers) prepareToJoin(c *embed.Config, members []*membership.Member) error {
	c.ClusterState = embed.ClusterStateFlagExisting
	c.InitialCluster = initialCluster(members)
	c.PeerTLSInfo.ServerName = pki.Coordinator.ServerName() // etcd fetches the members' ids while it starts.
	return p.saveBootstrap(bootstrap{}, c.Dir)
}

func (p *peers) prepareToFound(c *embed.Config, config Config) error {
	f := *p.bootstrap.Load()
	if f.Backup != 0 {
		return p.finishRestore(config, f)
	}
	var err error
	c.InitialCluster, _, err = raftPeers(f.Members, p.Name)
	c.InitialClusterToken = f.token()
	return err
}

// eraseNonceOnceStarted waits for etcd to write its log, since a founder that is killed before that needs the nonce
// again.
func (p *peers) eraseNonceOnceStarted(ctx context.Context, dir string) error {
	f := *p.bootstrap.Load()
	if f.Nonce == "" {
		return nil
	}
	for !hasData(dir) {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return ErrNotJoined
		}
	}
	f, err := f.eraseNonce(dir)
	p.bootstrap.Store(&f)
	return err
}
