package store

import (
	"context"
	"errors"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/mvcc"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	backupPageBytes = 2 << 20
	// backupReadLimit is how many records are read at once. It is small because a record may be large.
	backupReadLimit = 64
	// backupPageWait is how long compaction waits for a backup to ask for its next page, even if space is short.
	backupPageWait = 10 * time.Second
)

// ErrBackupTooSlow says that etcd has compacted the revision that a backup was reading.
var ErrBackupTooSlow = errors.New("the store has dropped the state that the backup was reading, as it does after five minutes " +
	"or when it is nearly full; try again")

// Backup returns one page of records. All pages are read at the etcd revision that the first one picks, so any later
// leader can serve the rest. It leaves out what a restored cluster could not use: the leader's record, and every
// record that has a lease.
func (s *Store) Backup(ctx context.Context, request *model.BackupRequest) (*model.BackupResponse, error) {
	page := &model.BackupResponse{}
	s.keepHistoryUntil.Store(time.Now().Add(backupPageWait).UnixNano())
	next := &model.BackupRequest{StoreRevision: request.StoreRevision, FromKey: max(request.FromKey, root)}
	if request.StoreRevision == 0 {
		last, err := s.readLeader(ctx)
		if err != nil {
			return nil, err
		}
		next.StoreRevision = last.readAt
		page.Header = &model.BackupHeader{
			Cluster: s.clusterID(), TakenAt: time.Now().UnixNano(), StoreFormat: model.StoreFormat, Fence: last.fence(),
			Members: slices.DeleteFunc(s.Members(), (*model.Member).GetJoining),
		}
	}
	for bytes := 0; bytes < backupPageBytes; {
		// This bypasses etcd's client, which would count all remaining keys of the range at each read.
		found, err := s.etcd.Server.KV().Range(ctx, []byte(next.FromKey), []byte(clientv3.GetPrefixRangeEnd(root)),
			mvcc.RangeOptions{Rev: next.StoreRevision, Limit: backupReadLimit})
		switch {
		case errors.Is(err, mvcc.ErrCompacted):
			return nil, ErrBackupTooSlow
		case err != nil:
			return nil, err
		case len(found.KVs) == 0:
			return page, nil
		}
		for _, kv := range found.KVs {
			key := string(kv.Key)
			next.FromKey = key + "\x00"
			if kv.Lease == 0 && key != leaderKey {
				page.Records = append(page.Records, &model.BackupRecord{Key: key, Value: kv.Value})
				bytes += len(key) + len(kv.Value)
			}
		}
	}
	page.Next = next
	return page, nil
}
