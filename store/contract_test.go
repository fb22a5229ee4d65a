package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/memstore"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A storePair applies everything both to etcd and to memstore, its stand-in. Changes use the stand-in's store
// revisions and lease ids, which the two maps translate to etcd's.
type storePair struct {
	t              *testing.T
	random         *rand.Rand
	real           *Store
	terms          []*Term
	fake           memstore.Store
	fences         []int64
	storeRevisions map[int64]int64
	leases         map[int64]int64
}

// TestStandInKeepsTheContract is what lets the scheduler's tests and the simulator speak for the real store.
func TestStandInKeepsTheContract(t *testing.T) {
	t.Parallel()
	w := &storePair{
		t: t, random: rand.New(rand.NewPCG(1, 1)), real: open(t, t.TempDir()),
		storeRevisions: map[int64]int64{0: 0}, leases: map[int64]int64{0: 0},
	}
	w.lead()
	w.apply(0, []model.Change{put(model.Jobs, runningJob("j", 3, 3), 0), put(model.Jobs, runningJob("j-2", 3, 3), 0)})
	seen := map[string]int{}
	for range 600 {
		n := w.random.IntN(30)
		switch n {
		case 0:
			w.lead()
		case 1, 2:
			w.leases[w.fake.Grant()] = grant(t, w.real)
		case 3:
			lease := w.lease()
			testkit.Check(t, w.terms[len(w.terms)-1].Revoke(t.Context(), w.leases[lease]))
			w.fake.Revoke(lease)
		default:
			changes := make([]model.Change, 1+w.random.IntN(3))
			for i := range changes {
				changes[i] = w.change()
			}
			term := len(w.terms) - 1
			if n == 4 {
				term = w.random.IntN(len(w.terms))
			}
			seen[w.apply(term, changes)]++
		}
	}
	w.lead()
	for _, kind := range []string{"applied", "refused", "error"} {
		if seen[kind] < 20 {
			t.Errorf("only %d batches were %s", seen[kind], kind)
		}
	}
}

func (w *storePair) lead() {
	term, _ := lead(w.t, w.real)
	w.terms, w.fences = append(w.terms, term), append(w.fences, w.fake.Lead())
	var want []model.Entry
	w.fake.Load(func(e model.Entry) {
		e.ModRevision, e.Lease = w.storeRevisions[e.ModRevision], w.leases[e.Lease]
		if e.Table == model.Done {
			e.Packed = e.Value.(*model.Outcome).Pack()
		}
		want = append(want, e)
	})
	if diff := cmp.Diff(want, load(w.t, term), protocmp.Transform(), cmp.Transformer("", model.PackedOutcome.Unpack)); diff != "" {
		w.t.Fatalf("(-stand-in +etcd)\n%s", diff)
	}
}

func (w *storePair) lease() int64 { return int64(max(len(w.leases)-1-w.random.IntN(3), 0)) }

func (w *storePair) taskID() model.TaskID {
	return model.TaskID{Stage: w.random.Int32N(2), Task: w.random.Int32N(3)}
}

func (w *storePair) record() model.Record {
	at := w.taskID()
	claim := &model.Claim{
		Job: []string{"j", "j-2"}[w.random.IntN(2)], Stage: at.Stage, Task: at.Task, Copy: w.random.Int32N(2),
		Attempt: fmt.Sprint("1-", w.random.IntN(3)), ClaimedAt: w.random.Int64(),
	}
	return []model.Record{
		{Table: model.Workers, Value: &model.Worker{Id: fmt.Sprint("w", at.Task)}, Lease: w.lease()},
		{Table: model.Claims, Value: claim, Lease: w.lease()},
		{Table: model.Done, Value: &model.Outcome{Claim: claim}},
		{Table: model.Failures, Value: &model.Outcome{Claim: claim}},
	}[w.random.IntN(4)]
}

func (w *storePair) change() model.Change {
	change := model.Change{Put: []model.Record{w.record()}}
	for range w.random.IntN(3) {
		compare := model.Compare{Key: w.record().Key()}
		if w.random.IntN(4) > 0 {
			compare.ModRevision = w.fake.Get(compare.Key).ModRevision
		}
		change.If = append(change.If, compare)
	}
	key := w.record().Key()
	switch w.random.IntN(5) {
	case 0:
		change.Delete = []model.Key{key}
	case 1:
		if key.Table != model.Workers {
			change.Clear = []model.KeyRange{{Table: key.Table, Job: key.ID, From: key.TaskID, To: model.TaskID{Stage: key.Stage + 1}}}
		}
	}
	return change
}

func (w *storePair) apply(term int, changes []model.Change) string {
	sent := slices.Clone(changes)
	for i := range sent {
		sent[i].If, sent[i].Put = slices.Clone(sent[i].If), slices.Clone(sent[i].Put)
		for k := range sent[i].If {
			sent[i].If[k].ModRevision = w.storeRevisions[sent[i].If[k].ModRevision]
		}
		sent[i].Put[0].Lease = w.leases[sent[i].Put[0].Lease]
	}
	want, fakeStoreRevision, fakeErr := w.fake.Apply(w.fences[term], changes)
	if fakeErr != nil && w.clashes(changes) {
		return "error" // etcd misses some clashes between nested transactions; the stand-in may be stricter.
	}
	got, storeRevision, err := w.terms[term].Apply(w.t.Context(), sent)
	switch {
	case (err == nil) != (fakeErr == nil) || !slices.Equal(got, want):
		w.t.Fatalf("%+v\netcd: %v %v\nstand-in: %v %v", changes, got, err, want, fakeErr)
	case err != nil:
		return "error"
	case slices.Contains(got, true):
		w.storeRevisions[fakeStoreRevision] = storeRevision
	}
	if slices.Contains(got, false) {
		return "refused"
	}
	return "applied"
}

// clashes reports whether one change deletes what another puts.
func (w *storePair) clashes(changes []model.Change) bool {
	for i, a := range changes {
		for k, b := range changes {
			key := b.Put[0].Key()
			if i != k && (slices.Contains(a.Delete, key) || len(a.Clear) > 0 && a.Clear[0].Contains(key)) {
				return true
			}
		}
	}
	return false
}
