package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// maxRevoked keeps the list to one record, and to a size that can be sent to every worker.
	maxRevoked  = 4096
	revokedPoll = 100 * time.Millisecond
)

// ErrTooManyRevoked is returned when the list of revoked names is full.
var ErrTooManyRevoked = fmt.Errorf("%d names have been revoked, which is the limit", maxRevoked)

// RevokeCertificates revokes the certificates of a name that were issued before a time, in Unix nanoseconds.
func (s *Store) RevokeCertificates(ctx context.Context, name string, before int64) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, modRevision, err := s.readRevoked(ctx)
	if err != nil {
		return err
	}
	list.Before[name] = max(list.Before[name], before)
	if len(list.Before) > maxRevoked {
		return ErrTooManyRevoked
	}
	value, err := proto.Marshal(list)
	if err != nil {
		return err
	}
	unchanged := clientv3.Compare(clientv3.ModRevision(revokedKey), "=", modRevision)
	_, err = s.commitIf(ctx, unchanged, errors.New("another revocation came between"), clientv3.OpPut(revokedKey, string(value)))
	if err != nil {
		return err
	}
	return s.loadRevoked(ctx)
}

// readRevoked reads this member's copy, with or without a leader.
func (s *Store) readRevoked(ctx context.Context) (list *model.Revocations, modRevision int64, err error) {
	found, err := s.etcd.Server.KV().Range(ctx, []byte(revokedKey), nil, mvcc.RangeOptions{})
	if err != nil {
		return nil, 0, err
	}
	list = &model.Revocations{Before: map[string]int64{}}
	for _, kv := range found.KVs {
		modRevision = kv.ModRevision
		err = proto.UnmarshalOptions{Merge: true}.Unmarshal(kv.Value, list)
	}
	return list, modRevision, err
}

// loadRevoked puts the stored revocations into effect in this process.
func (s *Store) loadRevoked(ctx context.Context) error {
	list, _, err := s.readRevoked(ctx)
	if err == nil {
		s.mergeRevoked(list.Before)
	}
	return err
}

func (s *Store) mergeRevoked(before map[string]int64) {
	if s.peers != nil {
		s.peers.Credentials.Revoked.Merge(before)
	}
	if s.revoked != nil {
		s.revoked(before)
	}
}

// followRevoked polls, since a watch would have to survive compactions and snapshots. It reads etcd's database directly,
// so it must run under GoAttach, which keeps the database open until it returns.
func (s *Store) followRevoked() {
	var seen int64
	s.every(context.Background(), revokedPoll, func() {
		list, modRevision, err := s.readRevoked(context.Background())
		if err == nil && modRevision != seen {
			seen = modRevision
			s.mergeRevoked(list.Before)
		}
	})
}
