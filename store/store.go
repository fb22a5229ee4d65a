// Package store keeps a coordinator's state in an etcd member that runs inside the coordinator's process. It is the
// only package that imports etcd, and it knows nothing of scheduling. It is not meant for use outside Sheaf.
//
// Open starts the member. Lead waits until it is Raft's leader and begins a Term, through which the coordinator loads
// and writes records. Each write compares the term's fencing token, so a deposed leader can store nothing.
package store

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
)

// callTimeout bounds the calls that are made outside a term, which would hang for seconds if Raft's leader
// changed. A term's calls end with the term, or at etcd's own limit of 5 s and two election time-outs.
const callTimeout = 2 * time.Second

func init() {
	// etcd allocates two segments ahead, and the default of 64 MB would dwarf a job's state.
	wal.SegmentSizeBytes = 1 << 20
	// The default of 10 GiB is more address space than `ulimit -v` may allow. The mapping grows with the store.
	backend.InitialMmapSize = 16 << 20
}

// Config says where a member keeps its data.
type Config struct {
	Dir    string
	Logger hclog.Logger
	// Fatal is told why etcd cannot go on, such as a full disk, and should end the process. Otherwise it panics.
	Fatal func(error)
	// Warn, if set, is told what is also logged about a slow disk.
	Warn func(message string)
	// Cluster is nil for a member that stands alone and opens no port.
	Cluster *Cluster
	// Quota is the size in bytes at which the store refuses writes. 0 means 2 GiB.
	Quota int64
	// Revoked, if set, is told the revoked certificates, whenever the list may have grown.
	Revoked func(before map[string]int64)
	// Waiting, if set, is told again and again why Open has not returned, while a member with no data waits for the others.
	Waiting func(why error)
}

// A Store is one running member.
type Store struct {
	etcd   *embed.Etcd
	client *clientv3.Client
	log    hclog.Logger
	disk   *diskWatch
	// peers is nil in a member that stands alone.
	peers      *peers
	divergence divergence
	// release unlocks the directory.
	release func()
	revoked func(map[string]int64)
	closed  atomic.Bool

	leadership leadership
	// handOverEnds is when the last hand-over that this member began is sure to be over.
	handOverEnds atomic.Pointer[time.Time]
	// nextCompaction is the etcd revision up to which reclaimSpace compacts next.
	nextCompaction int64
	// leastUsed is the fewest bytes that the store has taken since this member began to lead, or last compacted it.
	leastUsed int64
	// fragmentedSince is when this member began to need a defragmentation.
	fragmentedSince time.Time
	// keepHistoryUntil is the time, in Unix nanoseconds, until which a backup may ask for its next page.
	keepHistoryUntil atomic.Int64
	stop             context.CancelFunc
	background       sync.WaitGroup
}

// Open starts a member. A member of a cluster waits for the others only if it has no data.
func Open(ctx context.Context, config Config) (*Store, error) {
	s := &Store{log: config.Logger, revoked: config.Revoked, release: func() {}, leadership: leadership{changed: make(chan struct{})}}
	if s.log == nil {
		s.log = hclog.NewNullLogger()
	}
	s.disk = newDiskWatch(config, s.log)
	c := embed.NewConfig()
	c.Dir = config.Dir
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(etcdLog{s.log.Named("etcd"), config, s.disk.synced}))
	c.ListenClientUrls = nil
	c.AdvertiseClientUrls = nil
	c.EnableGRPCGateway = false
	c.MaxTxnOps = 2048
	c.SnapshotCount = 500 // A restart reads the log from the last snapshot on, and each entry may be a whole batch.
	c.QuotaBackendBytes = cmp.Or(config.Quota, defaultQuota)
	c.AutoCompactionMode = embed.CompactorModePeriodic
	c.AutoCompactionRetention = "5m"

	fresh := !hasData(config.Dir)
	var err error
	if config.Cluster == nil {
		standAlone(c)
		err = s.startEtcd(c)
	} else {
		err = s.startInCluster(ctx, c, config)
	}
	if err != nil {
		s.shutDown()
		return nil, err
	}
	s.client = v3client.New(s.etcd.Server)
	background, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.background.Go(func() { s.followRaft(background) })
	s.background.Go(func() { s.maintain(background) })
	if config.Cluster != nil {
		s.etcd.Server.GoAttach(s.followRevoked)
		s.background.Go(func() { s.adaptElectionTimeout(background) })
		s.background.Go(func() { s.watchForDivergence(background) })
		return s, nil
	}
	if err := s.awaitOwnElection(ctx, fresh); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// every calls do at each interval, until ctx ends or etcd stops.
func (s *Store) every(ctx context.Context, interval time.Duration, do func()) {
	for tick := time.Tick(interval); ; {
		select {
		case <-tick:
			do()
		case <-ctx.Done():
			return
		case <-s.etcd.Server.StoppingNotify():
			return
		}
	}
}

// Close stops the member, without handing over.
func (s *Store) Close() {
	s.closed.Store(true)
	s.stop()
	s.background.Wait()
	_ = s.client.Close() // It returns its own cancellation.
	s.shutDown()
}

// shutDown undoes as much of a start as has happened.
func (s *Store) shutDown() {
	if s.etcd != nil {
		s.etcd.Server.HardStop()
		// HardStop has closed the files. Close is not waited for, since it would try to hand over until it timed out.
		go s.etcd.Close()
	}
	if s.peers != nil {
		s.peers.close()
	}
	s.release()
}
