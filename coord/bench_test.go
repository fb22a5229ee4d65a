package coord_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

// BenchmarkLargeJob finishes all but one task of a job on a lone coordinator, and then has a new leader load it.
func BenchmarkLargeJob(b *testing.B) {
	for _, tasks := range []int32{100_000, 1_000_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			for b.Loop() {
				largeJob(b, tasks)
			}
		})
	}
}

func largeJob(b *testing.B, tasks int32) {
	config := store.Config{Dir: b.TempDir()}
	s := testkit.Must(store.Open(b.Context(), config))
	service, stop := serve(b, s)
	id := "20260101-000000-abcdefgh"
	onWorkers := spec(tasks)
	onWorkers.Shuffle = model.Shuffle_SHUFFLE_WORKERS
	testkit.Must(service.Submit(b.Context(), &model.SubmitRequest{Job: id, Spec: onWorkers}))
	began := time.Now()
	w := newCaller("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1000)
	w.self.Name = "worker-123.example"
	w.self.Location = &model.Location{ShuffleDir: "ZYXWVUTSRQPONMLKJIHGFEDCBA", Address: "10.100.100.123:7402"}
	var finished []*model.Outcome
	for more := true; more; {
		reply := testkit.Must(service.Sync(b.Context(), w.request(finished...)))
		w.self.Lease = reply.Lease
		finished = nil
		for _, claim := range reply.Claims {
			if claim.Task < tasks-1 {
				finished = append(finished, typicalWinner(claim))
			}
		}
		more = len(finished) > 0 || len(reply.Claims) == 0
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(tasks)/time.Since(began).Seconds(), "tasks/s")
	used, _ := s.Space()
	b.ReportMetric(float64(used)/(1<<20), "store-MiB")
	b.ReportMetric(heapMiB(), "first-leader-heap-MiB")
	stop()
	s.Close()

	began = time.Now()
	s = testkit.Must(store.Open(b.Context(), config))
	defer s.Close()
	b.ReportMetric(time.Since(began).Seconds(), "restart-s")
	began = time.Now()
	service, stop = serve(b, s)
	defer stop()
	status := testkit.Must(service.Watch(b.Context(), &model.WatchRequest{Job: id})).Status
	b.ReportMetric(time.Since(began).Seconds(), "load-s")
	if done := status.Stages[0].Done; done != int64(tasks-1) {
		b.Fatalf("%d tasks are done", done)
	}
	b.ReportMetric(heapMiB(), "heap-MiB")
}

func heapMiB() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc) / (1 << 20)
}

func serve(b *testing.B, s *store.Store) (modelconnect.CoordinatorServiceHandler, func()) {
	c := coord.New(coord.Config{Store: s, Lease: time.Hour})
	ctx, cancel := context.WithCancel(b.Context())
	done := make(chan error)
	go func() { done <- c.Run(ctx) }()
	return c.Service(), func() {
		cancel()
		if err := <-done; err != nil {
			b.Error(err)
		}
	}
}

// typicalWinner has read 128 MiB, kept two counters and written nothing to stderr.
func typicalWinner(claim *model.Claim) *model.Outcome {
	digest := rand.Uint64()
	return &model.Outcome{Claim: claim, StartedAt: claim.ClaimedAt, EndedAt: claim.ClaimedAt + int64(time.Second), Result: &model.Result{
		Size: 64 << 20, Digest: digest, Counters: map[string]int64{"log.requests": 1_000_000, "log.malformed": 12},
		InputDigest: digest, Fingerprint: make([]byte, len(model.Fingerprint{})), InputStamp: digest, TaskId: rand.Int64(),
		Stats: &model.Stats{
			BytesIn: 128 << 20, BytesOut: 64 << 20, RecordsIn: 1_000_000, RecordsOut: 1_000_000,
			CodeTime: 7e8, SortTime: 2e8, StorageTime: 1e8, PeakMemory: 100 << 20,
		},
	}}
}
