package store

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

const (
	// restoringDir, in a data directory, holds a backup's records until the restored cluster is founded.
	restoringDir = "restoring"
	// restoreFenceGap is added to the backup's fence, in case the clock of the next leader is years behind.
	restoreFenceGap = 1 << 40
)

// Restore puts a backup's records into the data directory of a member. When all members have been restored and started,
// they found a cluster that begins with those. Only ID, Name and Members need be set. Of config, it uses Dir and Fatal.
func (k *Cluster) Restore(config Config, header *model.BackupHeader, records iter.Seq2[*model.BackupRecord, error]) error {
	dir := config.Dir
	if header.StoreFormat != model.StoreFormat {
		return fmt.Errorf("the backup's records have format %d, and this sheaf knows %d; upgrade sheaf", header.StoreFormat, model.StoreFormat)
	}
	release, err := lockDir(dir, k.identity())
	if err != nil {
		return err
	}
	defer release()
	if hasData(dir) {
		return fmt.Errorf("the data directory %s holds a coordinator's state, which a restore never overwrites; "+
			"move it away, or give an empty one", dir)
	}
	work := filepath.Join(dir, restoringDir)
	// The old nonce is erased first, so that a member cannot start from a restore that was cut short.
	if err := (bootstrap{}).write(dir); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	if err := writeRecords(restoreLog(config), filepath.Join(work, "db"), header, records); err != nil {
		return err
	}
	if err := wholefile.SyncDir(work); err != nil {
		return err
	}
	return newBootstrap(k.Members, header.TakenAt).write(dir)
}

func restoreLog(config Config) *zap.Logger {
	return zap.New(etcdLog{hclog.NewNullLogger(), config, func(time.Duration) {}})
}

// finishRestore makes etcd's files from the records, now that the ids of the restored cluster are known.
func (k *Cluster) finishRestore(config Config, f bootstrap) error {
	dir := config.Dir
	initial, own, err := raftPeers(f.Members, k.Name)
	if err != nil {
		return err
	}
	db := filepath.Join(dir, restoringDir, "db")
	built := filepath.Join(dir, restoringDir, "data")
	// An earlier start may have left these, with nothing in its log.
	if err := errors.Join(os.RemoveAll(built), os.RemoveAll(datadir.ToMemberDir(dir))); err != nil {
		return err
	}
	err = snapshot.NewV3(restoreLog(config)).Restore(snapshot.RestoreConfig{
		SnapshotPath: db, SkipHashCheck: true, Name: k.Name, OutputDataDir: built, PeerURLs: []string{own.String()},
		InitialCluster: initial, InitialClusterToken: f.token(),
	})
	if err != nil {
		return fmt.Errorf("cannot restore into %s: %w", dir, err)
	}
	member := datadir.ToMemberDir(built)
	if err := errors.Join(wholefile.SyncDir(datadir.ToSnapDir(built)), wholefile.SyncDir(member)); err != nil {
		return err
	}
	if err := os.Rename(member, datadir.ToMemberDir(dir)); err != nil {
		return err
	}
	return wholefile.SyncDir(dir)
}

func writeRecords(log *zap.Logger, path string, header *model.BackupHeader, records iter.Seq2[*model.BackupRecord, error]) (err error) {
	// The leader's record gets no Raft term, since the restored cluster's terms start again from 1.
	leader, err := proto.Marshal(&model.Leader{Base: header.Fence + restoreFenceGap, Restored: true})
	if err != nil {
		return err
	}
	db := backend.NewDefaultBackend(log, path)
	kv := mvcc.NewStore(log, db, &lease.FakeLessor{}, mvcc.StoreConfig{})
	defer func() { err = errors.Join(err, kv.Close(), db.Close()) }()
	schema.NewMembershipBackend(log, db).MustCreateBackendBuckets()
	tx := db.BatchTx()
	tx.LockOutsideApply()
	schema.UnsafeSetStorageVersion(tx, &version.V3_7)
	tx.Unlock()
	for record, err := range records {
		if err != nil {
			return err
		}
		kv.Put([]byte(record.Key), record.Value, lease.NoLease)
	}
	kv.Put([]byte(leaderKey), leader, lease.NoLease)
	return nil
}
