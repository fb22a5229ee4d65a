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

// ErrTooManyRevoked refuses one more name.
var ErrTooManyRevoked = fmt.Errorf("%d names have been revoked, which is the limit", maxRevoked)

// RevokeCertificates stores that those of a name, if issued before a time, are no longer good.
func (s *Store) RevokeCertificates(ctx context.Context, name string, before int64) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	list, storeRevision, err := s.readRevoked(ctx)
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
	reply, err := s.client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(revokedKey), "=", storeRevision)).
		Then(clientv3.OpPut(revokedKey, string(value))).Commit()
	switch {
	case err != nil:
		return s.explainFull(err)
	case !reply.Succeeded:
		return errors.New("another revocation came between")
	}
	return s.loadRevoked(ctx)
}

// readRevoked reads this member's copy, with or without a leader.
func (s *Store) readRevoked(ctx context.Context) (list *model.Revocations, storeRevision int64, err error) {
	found, err := s.etcd.Server.KV().Range(ctx, []byte(revokedKey), nil, mvcc.RangeOptions{})
	if err != nil {
		return nil, 0, err
	}
	list = &model.Revocations{Before: map[string]int64{}}
	for _, kv := range found.KVs {
		storeRevision, err = kv.ModRevision, proto.UnmarshalOptions{Merge: true}.Unmarshal(kv.Value, list)
	}
	return list, storeRevision, err
}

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

// followRevoked polls, which unlike a watch needs no care for compactions and snapshots. etcd waits for it to end.
func (s *Store) followRevoked() {
	poll := time.NewTicker(revokedPoll)
	defer poll.Stop()
	for seen := int64(0); ; {
		if list, storeRevision, err := s.readRevoked(context.Background()); err == nil && storeRevision != seen {
			seen = storeRevision
			s.mergeRevoked(list.Before)
		}
		select {
		case <-poll.C:
		case <-s.etcd.Server.StoppingNotify():
			return
		}
	}
}
