package store

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/pkg/v3/featuregate"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/features"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Cluster holds the settings of a member that belongs to a cluster, and is not standalone.
type Cluster struct {
	// ID tells this cluster from all others, and Name this member from the rest.
	ID, Name string
	// Members are those that the cluster starts with. After that, the store knows its own.
	Members []*model.Member
	// Joins forbids a member that has no data to bootstrap a new cluster. It waits until it is added to a running one.
	Joins bool
	// Listen is the IP:PORT on which this member serves calls. Raft listens on the next port up.
	Listen string
	// Credentials are for the Raft port, which admits every certificate of their authority that has not been revoked.
	Credentials *pki.Credentials
}

// configure fills in etcd's settings for this member. The caller must have locked the data directory.
func (k *Cluster) configure(c *embed.Config) error {
	c.Name = k.Name
	// A follower that is further behind gets a snapshot. Each entry may be a whole batch, held in memory.
	c.SnapshotCatchUpEntries = 1000
	err := c.ServerFeatureGate.(featuregate.MutableFeatureGate).Set(string(features.CompactHashCheck) + "=true")
	if err != nil {
		return err
	}
	initial, own, err := raftPeers(k.Members, k.Name)
	if err != nil {
		return err
	}
	c.InitialCluster = initial
	c.AdvertisePeerUrls = []url.URL{own}
	c.ListenPeerUrls = nil // peers.listen opens the port instead.
	// Nothing serves etcd's clients, but a member publishes this URL when it starts, and hasRun looks for it.
	c.AdvertiseClientUrls = []url.URL{own}

	// etcd's own TLS would accept a revoked certificate. It is given a server name that no certificate has, so that it
	// reaches nobody until peers.connect has replaced it. etcd can read certificates only from files.
	c.PeerTLSInfo = transport.TLSInfo{
		TrustedCAFile: filepath.Join(c.Dir, "raft-authority.pem"), CertFile: filepath.Join(c.Dir, "raft.pem"),
		KeyFile: filepath.Join(c.Dir, "raft-key.pem"), ServerName: "nobody.sheaf.invalid",
	}
	c.TlsMinVersion = "TLS1.3"
	pem := k.Credentials.PEM
	return errors.Join(os.WriteFile(c.PeerTLSInfo.TrustedCAFile, pem.Authority, 0o600),
		os.WriteFile(c.PeerTLSInfo.CertFile, pem.Certificate, 0o600), os.WriteFile(c.PeerTLSInfo.KeyFile, pem.Key, 0o600))
}

// raftPeers returns the members as etcd lists them, and the URL of the one with this name.
func raftPeers(members []*model.Member, name string) (initial string, own url.URL, err error) {
	var entries []string
	for _, m := range members {
		peer, err := raftURL(m.Address)
		if err != nil {
			return "", own, err
		}
		entries = append(entries, m.Name+"="+peer.String())
		if m.Name == name {
			own = peer
		}
	}
	return strings.Join(entries, ","), own, nil
}

func raftURL(address string) (url.URL, error) {
	host, err := shiftPort(address, +1)
	return url.URL{Scheme: "https", Host: host}, err
}

func shiftPort(address string, by int) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	n, err := strconv.Atoi(port)
	return net.JoinHostPort(host, strconv.Itoa(n+by)), err
}

// clusterID is empty for a member that stands alone.
func (s *Store) clusterID() string {
	if s.peers == nil {
		return ""
	}
	return s.peers.ID
}

// Members returns the cluster's members, sorted by name.
func (s *Store) Members() (members []*model.Member) {
	for _, m := range s.etcd.Server.Cluster().Members() {
		members = append(members, s.describe(m))
	}
	slices.SortFunc(members, func(a, b *model.Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}

// describe converts one of etcd's members. This member's own address comes from its cluster file and not from etcd, so
// that a cluster of one can move to another address.
func (s *Store) describe(m *membership.Member) *model.Member {
	raft := raftAddress(m)
	if m.ID == s.etcd.Server.MemberID() {
		raft = s.etcd.Server.Cfg.PeerURLs[0].Host
	}
	address, _ := shiftPort(raft, -1) // raftURL made it.
	return &model.Member{Name: m.Name, Address: address, Joining: m.IsLearner}
}

func raftAddress(m *membership.Member) string {
	_, address, _ := strings.Cut(m.PeerURLs[0], "://")
	return address
}

// reachable reports whether a member's Raft port is open. etcd does not say which members are connected.
func reachable(ctx context.Context, m *membership.Member) bool {
	conn, err := (&net.Dialer{Timeout: 200 * time.Millisecond}).DialContext(ctx, "tcp", raftAddress(m))
	if err == nil {
		conn.Close()
	}
	return err == nil
}
