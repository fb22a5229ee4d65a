package store

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Apply stores a batch in one transaction, if this term's fence is still the newest. It returns which changes passed
// their compares, and etcd's revision after the write. After an error the batch may still be stored, so the caller
// must end the term.
func (t *Term) Apply(ctx context.Context, changes []model.Change) (applied []bool, storeRevision int64, err error) {
	if t.Full != nil {
		return nil, 0, t.Full
	}
	nested := make([]clientv3.Op, len(changes))
	for i, change := range changes {
		nested[i], err = transaction(change)
		if err != nil {
			return nil, 0, err
		}
	}
	hung := time.AfterFunc(hungWrite, func() { t.store.disk.slow("a write has waited", hungWrite) })
	defer hung.Stop()
	reply, err := t.store.commitIf(ctx, fenceIs(t.storeRevision), errDeposed, nested...)
	if err != nil {
		return nil, 0, err
	}
	applied = make([]bool, len(changes))
	for i, response := range reply.Responses {
		applied[i] = response.GetResponseTxn().Succeeded
	}
	return applied, reply.Header.Revision, nil
}

// Confirm fails unless a quorum agrees that no later fence has been taken.
func (t *Term) Confirm(ctx context.Context) error {
	if t.Full != nil {
		return t.Full
	}
	// Without a read in it, etcd would answer the transaction from this member alone.
	_, err := t.store.commitIf(ctx, fenceIs(t.storeRevision), errDeposed, clientv3.OpGet(leaderKey))
	return err
}

// commitIf runs a transaction, and returns the error failed if its compare does not hold.
func (s *Store) commitIf(ctx context.Context, compare clientv3.Cmp, failed error, ops ...clientv3.Op) (*clientv3.TxnResponse, error) {
	reply, err := s.client.Txn(ctx).If(compare).Then(ops...).Commit()
	if err != nil {
		return nil, s.explainFull(err)
	}
	if !reply.Succeeded {
		return nil, failed
	}
	return reply, nil
}

func transaction(change model.Change) (clientv3.Op, error) {
	var compares []clientv3.Cmp
	for _, compare := range change.If {
		compares = append(compares, clientv3.Compare(clientv3.ModRevision(encodeKey(compare.Key)), "=", compare.ModRevision))
	}
	var writes []clientv3.Op
	for _, key := range change.Delete {
		writes = append(writes, clientv3.OpDelete(encodeKey(key)))
	}
	for _, keys := range change.Clear {
		from, to := encodeRange(keys)
		writes = append(writes, clientv3.OpDelete(from, clientv3.WithRange(to)))
	}
	for _, record := range change.Put {
		value, err := proto.Marshal(record.Value)
		if err != nil {
			return clientv3.Op{}, err
		}
		writes = append(writes,
			clientv3.OpPut(encodeKey(record.Key()), string(value), clientv3.WithLease(clientv3.LeaseID(record.Lease))))
	}
	return clientv3.OpTxn(compares, writes, nil), nil
}
