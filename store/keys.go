package store

import (
	"fmt"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	root       = "/sheaf/"
	formatKey  = root + "format"
	leaderKey  = root + "leader"
	revokedKey = root + "revoked"
)

func tablePrefix(table model.Table) string { return root + string(table) + "/" }

// taskKey gives numbers a fixed width, so that any run of consecutive tasks is one range of keys.
func taskKey(table model.Table, job string, at model.TaskID) string {
	return fmt.Sprintf("%s%s/%04d/%07d", tablePrefix(table), job, at.Stage, at.Task)
}

func encodeKey(k model.Key) string {
	switch k.Table {
	case model.Workers, model.Jobs:
		return tablePrefix(k.Table) + k.ID
	case model.Done:
		return taskKey(k.Table, k.ID, k.TaskID)
	}
	return taskKey(k.Table, k.ID, k.TaskID) + "/" + k.Suffix
}

func encodeRange(s model.KeyRange) (from, to string) {
	return taskKey(s.Table, s.Job, s.From), taskKey(s.Table, s.Job, s.To)
}

func decode(table model.Table, kv *mvccpb.KeyValue) (model.Entry, error) {
	var value proto.Message
	switch table {
	case model.Workers:
		value = new(model.Worker)
	case model.Jobs:
		value = new(model.Job)
	case model.Claims:
		value = new(model.Claim)
	default:
		value = new(model.Outcome)
	}
	if err := proto.Unmarshal(kv.Value, value); err != nil {
		return model.Entry{}, fmt.Errorf("the stored record %q is damaged: %w", kv.Key, err)
	}
	entry := model.Entry{Record: model.Record{Table: table, Value: value, Lease: kv.Lease}, ModRevision: kv.ModRevision}
	if table == model.Done {
		entry.Packed = model.PackEncoded(kv.Value)
	}
	return entry, nil
}
