package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestMain(m *testing.M) { testkit.MainInParallel(m) }

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// lead returns a term that lasts until the test ends, and a channel that says why it ended sooner.
func lead(t *testing.T, s *Store) (*Term, <-chan error) {
	t.Helper()
	terms, ended := make(chan *Term), make(chan error, 1)
	go func() {
		ended <- s.Lead(t.Context(), func(ctx context.Context, term *Term) error {
			terms <- term
			<-ctx.Done()
			return nil
		})
	}()
	select {
	case term := <-terms:
		return term, ended
	case err := <-ended:
		t.Fatal(err)
		return nil, nil
	}
}

// tryLead returns why a term did not begin.
func tryLead(t *testing.T, s *Store) error {
	return s.Lead(t.Context(), func(context.Context, *Term) error { return errors.New("it leads") })
}

// putRaw writes a key as another coordinator might have, and returns etcd's revision.
func putRaw(t *testing.T, s *Store, key, value string) int64 {
	return testkit.Must(s.client.Put(t.Context(), key, value)).Header.Revision
}

func grant(t *testing.T, s *Store) int64 { return testkit.Must(s.Grant(t.Context())) }

func apply(t *testing.T, term *Term, changes ...model.Change) int64 {
	t.Helper()
	applied, storeRevision, err := term.Apply(t.Context(), changes)
	if err != nil || slices.Contains(applied, false) {
		t.Fatal(applied, err)
	}
	return storeRevision
}

func put(table model.Table, value proto.Message, lease int64) model.Change {
	return model.Change{Put: []model.Record{{Table: table, Value: value, Lease: lease}}}
}

func load(t *testing.T, term *Term) (entries []model.Entry) {
	t.Helper()
	if err := term.Load(t.Context(), func(e model.Entry) { entries = append(entries, e) }); err != nil {
		t.Fatal(err)
	}
	return entries
}

func runningJob(id string, tasks ...int32) *model.Job {
	job := &model.Job{Id: id, State: model.State_STATE_RUNNING, Spec: &model.Spec{}}
	for _, n := range tasks {
		job.Spec.Stages = append(job.Spec.Stages, &model.Stage{Tasks: n})
	}
	return job
}

func TestKeysAreFrozen(t *testing.T) {
	t.Parallel()
	claim := &model.Claim{Job: "j", Stage: 1, Task: 12, Copy: 1, Attempt: "3-4"}
	for want, record := range map[string]model.Record{
		"/sheaf/workers/w":                   {Table: model.Workers, Value: &model.Worker{Id: "w"}},
		"/sheaf/jobs/j":                      {Table: model.Jobs, Value: &model.Job{Id: "j"}},
		"/sheaf/claims/j/0001/0000012/1":     {Table: model.Claims, Value: claim},
		"/sheaf/done/j/0001/0000012":         {Table: model.Done, Value: &model.Outcome{Claim: claim}},
		"/sheaf/failures/j/0001/0000012/3-4": {Table: model.Failures, Value: &model.Outcome{Claim: claim}},
	} {
		if got := encodeKey(record.Key()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestStateSurvivesARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, err := Open(t.Context(), Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	term, _ := lead(t, s)
	job := runningJob("j", 2*model.TasksPerRange+1, model.TasksPerRange, 1)
	changes := []model.Change{put(model.Jobs, job, 0)}
	for _, at := range [][2]int32{{0, 0}, {0, 9999}, {0, 10000}, {0, 20000}, {1, 9998}, {1, 9999}, {2, 0}} {
		changes = append(changes, put(model.Done, &model.Outcome{Claim: &model.Claim{Job: "j", Stage: at[0], Task: at[1]}}, 0))
	}
	storeRevision := apply(t, term, changes...)
	s.Close()

	later, _ := lead(t, open(t, dir))
	var want []model.Entry
	for _, change := range changes {
		entry := model.Entry{Record: change.Put[0], ModRevision: storeRevision}
		if entry.Table == model.Done {
			entry.Packed = entry.Value.(*model.Outcome).Pack()
		}
		want = append(want, entry)
	}
	if diff := cmp.Diff(want, load(t, later), protocmp.Transform(), cmp.Transformer("", model.PackedOutcome.Unpack)); diff != "" || later.Fence <= storeRevision {
		t.Errorf("fence %d after etcd revision %d\n%s", later.Fence, storeRevision, diff)
	}
}

func TestADeposedLeaderChangesNothing(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	old, oldEnded := lead(t, s)
	lead(t, s)
	if _, _, err := old.Apply(t.Context(), []model.Change{put(model.Jobs, runningJob("j", 1), 0)}); !errors.Is(err, errDeposed) {
		t.Fatalf("the old term's write gave %v", err)
	}
	if err := <-oldEnded; !errors.Is(err, errDeposed) {
		t.Errorf("the old term ended with %v", err)
	}
	if newest, _ := lead(t, s); len(load(t, newest)) != 0 {
		t.Error("the old term's write landed")
	}
}

func TestAnEarlierRaftTermCannotTakeTheFence(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	later, _ := proto.Marshal(&model.Leader{Name: "other", Term: 1000})
	putRaw(t, s, leaderKey, string(later))
	if err := tryLead(t, s); !errors.Is(err, errDeposed) {
		t.Error(err)
	}
}

func TestANewerFormatIsLeftUntouched(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	written := putRaw(t, s, formatKey, fmt.Sprint(model.StoreFormat+1))
	if err := tryLead(t, s); !errors.Is(err, ErrUnusable) || !strings.Contains(err.Error(), "upgrade sheaf") {
		t.Error(err)
	}
	if s.etcd.Server.KV().Rev() != written {
		t.Error("the store was written to")
	}
}

func TestALeaseThatEndsTakesItsClaims(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	old, _ := lead(t, s)
	term, _ := lead(t, s)
	lease := grant(t, s)
	apply(t, term, put(model.Jobs, runningJob("j", 1), 0), put(model.Workers, &model.Worker{Id: "w"}, lease),
		put(model.Claims, &model.Claim{Job: "j", Worker: "w"}, lease))
	listed := func() bool { return slices.Contains(testkit.Must(s.Leases(t.Context())), lease) }
	if err := old.Revoke(t.Context(), lease); !errors.Is(err, errDeposed) || !listed() {
		t.Fatalf("a deposed leader ends the lease: %v", err)
	}
	testkit.Check(t, term.Revoke(t.Context(), lease))
	if gone := <-term.Departures; gone != "w" {
		t.Errorf("%q departed", gone)
	}
	if later, _ := lead(t, s); len(load(t, later)) != 1 {
		t.Errorf("more than the job is left: %v", load(t, later))
	}
	if listed() {
		t.Error("the lease is still listed")
	}
}
