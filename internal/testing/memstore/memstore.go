// Package memstore stands in for package store where a test must be deterministic. It keeps records, leases and the
// fence in memory, with no clock or I/O. A contract test in store checks that the two behave alike.
package memstore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// ErrDeposed means that a later fence has been taken.
var ErrDeposed = errors.New("another coordinator leads")

// A Store holds records in memory. The zero Store is empty.
type Store struct {
	entries         map[model.Key]model.Entry
	leases          map[int64]map[model.Key]bool
	revision, fence int64
	lastLease       int64
}

// Lead takes a new fence.
func (s *Store) Lead() int64 {
	s.revision++
	s.fence = s.revision
	return s.fence
}

// Grant makes a lease.
func (s *Store) Grant() int64 {
	if s.leases == nil {
		s.leases = map[int64]map[model.Key]bool{}
	}
	s.lastLease++
	s.leases[s.lastLease] = map[model.Key]bool{}
	return s.lastLease
}

// Leases lists those that have not ended, in order.
func (s *Store) Leases() []int64 { return slices.Sorted(maps.Keys(s.leases)) }

// Revoke ends a lease, and returns the workers that went with it.
func (s *Store) Revoke(lease int64) (workers []string) {
	if len(s.leases[lease]) > 0 {
		s.revision++
	}
	for key := range s.leases[lease] {
		s.remove(key)
		if key.Table == model.Workers {
			workers = append(workers, key.ID)
		}
	}
	delete(s.leases, lease)
	return workers
}

// Get returns a record, whose ModRevision is 0 if there is none.
func (s *Store) Get(key model.Key) model.Entry { return s.entries[key] }

// Apply stores a batch under a fence. Like etcd, it refuses the whole of one that writes a key twice or to a dead lease.
func (s *Store) Apply(fence int64, changes []model.Change) (applied []bool, revision int64, err error) {
	if err := checkWrites(changes); err != nil {
		return nil, 0, err
	}
	if fence != s.fence {
		return nil, 0, ErrDeposed
	}
	for _, change := range changes {
		holds := !slices.ContainsFunc(change.If, func(g model.Compare) bool { return s.entries[g.Key].ModRevision != g.ModRevision })
		applied = append(applied, holds)
		for _, record := range change.Put {
			if holds && record.Lease != 0 && s.leases[record.Lease] == nil {
				return nil, 0, fmt.Errorf("%s puts %v on a lease that has ended", change.Verb, record.Key())
			}
		}
	}
	if slices.Contains(applied, true) {
		s.revision++
	}
	for i, change := range changes {
		if applied[i] {
			s.write(change)
		}
	}
	return applied, s.revision, nil
}

func checkWrites(changes []model.Change) error {
	puts := map[model.Key]bool{}
	for _, change := range changes {
		for _, record := range change.Put {
			if puts[record.Key()] {
				return fmt.Errorf("the batch puts %v twice", record.Key())
			}
			puts[record.Key()] = true
		}
	}
	for _, change := range changes {
		clash := slices.ContainsFunc(change.Delete, func(key model.Key) bool { return puts[key] })
		for _, span := range change.Clear {
			clash = clash || slices.ContainsFunc(slices.Collect(maps.Keys(puts)), span.Contains)
		}
		if clash {
			return fmt.Errorf("%s deletes a key that the batch puts", change.Verb)
		}
	}
	return nil
}

func (s *Store) write(change model.Change) {
	for _, key := range change.Delete {
		s.remove(key)
	}
	for _, span := range change.Clear {
		for key := range s.entries {
			if span.Contains(key) {
				s.remove(key)
			}
		}
	}
	if s.entries == nil {
		s.entries = map[model.Key]model.Entry{}
	}
	for _, record := range change.Put {
		key := record.Key()
		s.remove(key)
		s.entries[key] = model.Entry{Record: record, ModRevision: s.revision}
		if record.Lease != 0 {
			s.leases[record.Lease][key] = true
		}
	}
}

func (s *Store) remove(key model.Key) {
	delete(s.leases[s.entries[key].Lease], key)
	delete(s.entries, key)
}

// Load calls each with the workers, the jobs, and then the tasks of the jobs that run.
func (s *Store) Load(each func(model.Entry)) {
	for _, e := range s.List(model.Workers, "") {
		each(e)
	}
	jobs := s.List(model.Jobs, "")
	for _, e := range jobs {
		each(e)
	}
	for _, e := range jobs {
		if job := e.Value.(*model.Job); job.State == model.State_STATE_RUNNING {
			s.LoadTasks(job.Id, each)
		}
	}
}

// LoadTasks calls each with the winners, claims and failures of a job.
func (s *Store) LoadTasks(job string, each func(model.Entry)) {
	for _, table := range []model.Table{model.Done, model.Claims, model.Failures} {
		for _, e := range s.List(table, job) {
			each(e)
		}
	}
}

// List returns a table's records in the order of their keys: those of one job, or all if job is empty.
func (s *Store) List(table model.Table, job string) []model.Entry {
	var keys []model.Key
	for key := range s.entries {
		if key.Table == table && (job == "" || key.ID == job) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b model.Key) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), a.Compare(b.TaskID), cmp.Compare(a.Suffix, b.Suffix))
	})
	entries := make([]model.Entry, len(keys))
	for i, key := range keys {
		entries[i] = s.entries[key]
	}
	return entries
}
