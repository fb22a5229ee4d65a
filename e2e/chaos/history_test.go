//go:build linux

package chaos

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"go.etcd.io/raft/v3/raftpb"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	keyRoot   = "/sheaf/"
	leaderKey = "leader"
	// firstRevision is that of etcd's first write.
	firstRevision = 2
)

// A history is all that a cluster has stored, read from etcd's files and not through Sheaf.
type history struct {
	// revisions holds what each transaction or ended lease did, from firstRevision on.
	revisions [][]write
	// proposals is Raft's log of the transactions that wanted to write, including those that were refused.
	proposals []proposal
}

// A write puts a record, or with no value deletes one.
type write struct {
	key   string
	value proto.Message
}

type proposal struct {
	// member is the one that proposed it.
	member uint16
	// fence is what it compares the leader's key with, if it is fenced.
	fence              int64
	fenced, takesFence bool
}

// readHistory returns the longest of the original members' histories, having checked that all agree as far as they go.
// A replaced member may have begun with a snapshot, and so lack the start of Raft's log.
func readHistory(original, replaced []string) (*history, error) {
	var h history
	var longest string
	for _, dir := range slices.Concat(original, replaced) {
		revisions, err := readRevisions(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		for i := range min(len(revisions), len(h.revisions)) {
			if !slices.EqualFunc(revisions[i], h.revisions[i], func(a, b write) bool { return a.key == b.key && proto.Equal(a.value, b.value) }) {
				return nil, fmt.Errorf("%s and %s differ at revision %d", dir, longest, i+firstRevision)
			}
		}
		if len(revisions) >= len(h.revisions) && slices.Contains(original, dir) {
			h.revisions, longest = revisions, dir
		}
	}
	var err error
	h.proposals, err = readProposals(longest)
	return &h, err
}

func readRevisions(dir string) (revisions [][]write, err error) {
	db, err := bbolt.Open(filepath.Join(dir, "member/snap/db"), 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Minute})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("key")).ForEach(func(key, value []byte) error {
			at := mvcc.BytesToRev(key)
			if at.Sub == 0 {
				revisions = append(revisions, nil)
			}
			last := len(revisions) - 1
			if at.Main != int64(last+firstRevision) {
				return fmt.Errorf("etcd has dropped the history before revision %d, as it does after five minutes", at.Main)
			}
			w, err := decode(value, mvcc.IsTombstone(key))
			revisions[last] = append(revisions[last], w)
			return err
		})
	})
	return revisions, err
}

func decode(stored []byte, deleted bool) (write, error) {
	var kv mvccpb.KeyValue
	err := proto.Unmarshal(stored, &kv)
	w := write{key: strings.TrimPrefix(string(kv.Key), keyRoot)}
	if err != nil || deleted {
		return w, err
	}
	switch w.table() {
	case leaderKey:
		w.value = new(model.Leader)
	case model.Workers:
		w.value = new(model.Worker)
	case model.Jobs:
		w.value = new(model.Job)
	case model.Claims:
		w.value = new(model.Claim)
	case model.Done, model.Failures:
		w.value = new(model.Outcome)
	default: // no rule looks at it
		return w, nil
	}
	return w, proto.Unmarshal(kv.Value, w.value)
}

func (w write) table() model.Table {
	table, _, _ := strings.Cut(w.key, "/")
	return model.Table(table)
}

func readProposals(dir string) (proposals []proposal, err error) {
	log, err := wal.OpenForRead(zap.NewNop(), filepath.Join(dir, "member/wal"), &walpb.Snapshot{})
	if err != nil {
		return nil, err
	}
	defer log.Close()
	_, _, entries, err := log.ReadAll()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.GetType() != raftpb.EntryNormal {
			continue
		}
		var request etcdserverpb.InternalRaftRequest
		if err := proto.Unmarshal(entry.Data, &request); err != nil {
			return nil, fmt.Errorf("the entry %d of Raft's log: %w", entry.GetIndex(), err)
		}
		if request.Txn == nil && request.Put == nil && request.DeleteRange == nil {
			continue
		}
		// A request's id begins with two bytes of its member's.
		p := proposal{member: uint16(request.GetHeader().GetID() >> 48)}
		for _, c := range request.Txn.GetCompare() {
			if string(c.Key) == keyRoot+leaderKey && c.Target == etcdserverpb.Compare_MOD && c.Result == etcdserverpb.Compare_EQUAL {
				p.fence, p.fenced = c.GetModRevision(), len(request.Txn.Failure) == 0
			}
		}
		p.takesFence = slices.ContainsFunc(request.Txn.GetSuccess(), func(op *etcdserverpb.RequestOp) bool {
			return string(op.GetRequestPut().GetKey()) == keyRoot+leaderKey
		})
		proposals = append(proposals, p)
	}
	return proposals, nil
}

func (h *history) String() string {
	var text strings.Builder
	for i, writes := range h.revisions {
		for _, w := range writes {
			fmt.Fprintf(&text, "%d %s %v\n", i+firstRevision, w.key, w.value)
		}
	}
	return text.String()
}
