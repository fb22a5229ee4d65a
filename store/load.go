package store

import (
	"context"
	"slices"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// rangesAtOnce is how many ranges are read at a time. Each may take 15 MiB.
const rangesAtOnce = 4

// Load calls each for the records at the start of the term: the workers, the jobs, and then the running jobs' tasks.
func (t *Term) Load(ctx context.Context, each func(model.Entry)) error {
	var running []*model.Job
	for _, table := range []model.Table{model.Workers, model.Jobs} {
		prefix := tablePrefix(table)
		err := t.read(ctx, table, prefix, clientv3.GetPrefixRangeEnd(prefix), t.storeRevision, func(e model.Entry) {
			if job, ok := e.Value.(*model.Job); ok && job.State == model.State_STATE_RUNNING {
				running = append(running, job)
			}
			each(e)
		})
		if err != nil {
			return err
		}
	}
	for _, job := range running {
		if err := t.LoadTasks(ctx, job, t.storeRevision, each); err != nil {
			return err
		}
	}
	return nil
}

// LoadTasks calls each for the winners, claims and failures of a job, in order, at one of etcd's revisions.
// Reading and decoding take most of the time, so other goroutines do that for the next few ranges.
func (t *Term) LoadTasks(ctx context.Context, job *model.Job, storeRevision int64, each func(model.Entry)) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	var ranges []model.KeyRange
	for _, table := range []model.Table{model.Done, model.Claims, model.Failures} {
		// The ranges are kept short, since etcd counts all remaining keys of a range for each page of it.
		ranges = slices.AppendSeq(ranges, job.KeyRanges(table))
	}
	var begun []chan rangeRead
	for len(ranges) > 0 || len(begun) > 0 {
		for len(begun) < rangesAtOnce && len(ranges) > 0 {
			keys, result := ranges[0], make(chan rangeRead, 1)
			reading.Go(func() { result <- t.readRange(ctx, keys, storeRevision) })
			ranges, begun = ranges[1:], append(begun, result)
		}
		read := <-begun[0]
		begun = begun[1:]
		if read.err != nil {
			return read.err
		}
		for _, entry := range read.entries {
			each(entry)
		}
	}
	return nil
}

type rangeRead struct {
	entries []model.Entry
	err     error
}

func (t *Term) readRange(ctx context.Context, keys model.KeyRange, storeRevision int64) (r rangeRead) {
	r.err = t.Read(ctx, keys, storeRevision, func(e model.Entry) { r.entries = append(r.entries, e) })
	return r
}

// Read calls each for the records of a range, in key order, at one of etcd's revisions. 0 means the newest.
func (t *Term) Read(ctx context.Context, keys model.KeyRange, storeRevision int64, each func(model.Entry)) error {
	from, to := encodeRange(keys)
	return t.read(ctx, keys.Table, from, to, storeRevision, each)
}

// read need not be linearizable: this member has applied every etcd revision that its term has seen.
func (t *Term) read(ctx context.Context, table model.Table, from, to string, storeRevision int64, each func(model.Entry)) error {
	for {
		page, err := t.store.client.Get(ctx, from, clientv3.WithRange(to), clientv3.WithRev(storeRevision),
			clientv3.WithLimit(model.TasksPerRange), clientv3.WithSerializable())
		if err != nil {
			return err
		}
		for _, kv := range page.Kvs {
			entry, err := decode(table, kv)
			if err != nil {
				return err
			}
			each(entry)
		}
		if !page.More {
			return nil
		}
		from = string(page.Kvs[len(page.Kvs)-1].Key) + "\x00"
	}
}
