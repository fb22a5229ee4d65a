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
	// backupReadLimit bounds a read, even of the largest records.
	backupReadLimit = 64
	// backupPageWait is how long history is kept, though space is short, for a backup's next page.
	backupPageWait = 10 * time.Second
)

// ErrBackupTooSlow says that the state of which a backup has read a part is no longer there.
var ErrBackupTooSlow = errors.New("the store has dropped the state that the backup was reading, as it does after five minutes " +
	"or when it is nearly full; try again")

// Backup returns a page of the records at one revision, which the first page picks. Any later leader can go on with it.
// It leaves out what a restored cluster could not use: the leader's record, and all that has a lease.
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
		// The client would count all that is left of the range for each read.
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
