package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/worker"
)

// A fleet is many workers in this process. Each is the real one, on its own connections, but with a storage that
// never answers: so it holds one claim for good, and starts no child.
type fleet struct {
	*harness.Cluster
	t testing.TB
	// began is when the first worker was started.
	began time.Time

	mu sync.Mutex
	// lostLeases and lostClaims count what leaders have taken away. fence is the newest that any worker has seen.
	lostLeases, lostClaims int
	fence                  int64
	workers                []*observedWorker
}

// An observedWorker records the replies to one worker's calls.
type observedWorker struct {
	client.Service
	fleet *fleet
	// These are from its last reply.
	fence      int64
	claim      string
	answeredAt time.Time
}

func (m *observedWorker) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	reply, err := m.Service.Sync(ctx, request)
	if err != nil {
		return nil, err
	}
	f := m.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	var claim string
	for _, c := range reply.Claims {
		claim = c.Attempt
	}
	if reply.Expired {
		f.lostLeases++
	}
	if m.claim != "" && m.claim != claim {
		f.lostClaims++
	}
	m.fence = reply.Fence
	m.claim = claim
	m.answeredAt = time.Now()
	f.fence = max(f.fence, reply.Fence)
	return reply, nil
}

// startFleet returns once every worker holds a claim.
func startFleet(t testing.TB, size int) *fleet {
	f := &fleet{Cluster: harness.New(t).StartCluster(3), t: t}
	connection := f.Connect()
	_, err := client.Resend(t.Context(), testkit.Patience, func() (*model.SubmitResponse, error) {
		return connection.Submit(t.Context(), &model.SubmitRequest{Job: "held", Spec: &model.Spec{
			Format: model.SpecFormat, Steps: []*model.Step{{}},
			Stages: []*model.Stage{{Name: "map", Kind: model.Stage_KIND_MAP, Tasks: int32(size)}},
		}})
	})
	testkit.Check(t, err)
	file, err := clusterfile.Load(f.File("worker"))
	testkit.Check(t, err)
	scratch := t.TempDir()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	f.began = time.Now()
	for i := range size {
		calls := rpc.NewClusterClient(file, nil)
		m := &observedWorker{Service: calls, fleet: f}
		f.workers = append(f.workers, m)
		w, err := worker.New(worker.Config{
			Coordinator: m, Name: fmt.Sprint("w", i), Slots: 1, Scratch: filepath.Join(scratch, fmt.Sprint(i)), Self: "unused",
			Storage: func(ctx context.Context, _ *model.Spec, _ string) (storage.Backend, error) {
				<-ctx.Done()
				return storage.Backend{}, ctx.Err()
			},
		})
		testkit.Check(t, err)
		running.Go(func() {
			defer calls.Close()
			if err := w.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	f.awaitAll("holds a claim", func(m *observedWorker) bool { return m.claim != "" })
	return f
}

func (f *fleet) awaitAll(what string, holds func(*observedWorker) bool) {
	testkit.Await(f.t, "every worker "+what, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, m := range f.workers {
			if !holds(m) {
				return false
			}
		}
		return true
	})
}
