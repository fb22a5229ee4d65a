package store

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Apply stores a batch in one transaction, under the fence. It says which changes' guards held, and at what revision.
// After an error the batch may still land, so the term must end.
func (t *Term) Apply(ctx context.Context, changes []model.Change) (applied []bool, storeRevision int64, err error) {
	if t.Full != nil {
		return nil, 0, t.Full
	}
	nested := make([]clientv3.Op, len(changes))
	for i, change := range changes {
		if nested[i], err = transaction(change); err != nil {
			return nil, 0, err
		}
	}
	hung := time.AfterFunc(hungWrite, func() { t.store.disk.slow("a write has waited", hungWrite) })
	defer hung.Stop()
	reply, err := t.store.client.Txn(ctx).If(fenceIs(t.storeRevision)).Then(nested...).Commit()
	switch {
	case err != nil:
		return nil, 0, t.store.explainFull(err)
	case !reply.Succeeded:
		return nil, 0, errDeposed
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
	reply, err := t.store.client.Txn(ctx).If(fenceIs(t.storeRevision)).Then(clientv3.OpGet(leaderKey)).Commit()
	if err == nil && !reply.Succeeded {
		return errDeposed
	}
	return err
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
