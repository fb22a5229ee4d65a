package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A testCluster is one job's maps on some workers, and a leader's knowledge of those.
type testCluster struct {
	t         *testing.T
	authority *pki.Authority
	fetcher   *Fetcher
	winners   []*model.Outcome
	// values holds each map's value of its one key in partition 1.
	values []string
	// reducers is for the Request.
	reducers int32
	// leases maps the id of each shuffle directory whose worker has a lease to its address.
	leases sync.Map
}

func newTestCluster(t *testing.T) *testCluster {
	t.Parallel()
	w := &testCluster{t: t, authority: testkit.Must(pki.NewAuthority("test", "calls", time.Now().Add(time.Hour)))}
	w.fetcher = w.fetcherFor(w.issue(pki.Worker))
	return w
}

func (w *testCluster) issue(role pki.Role) *pki.Credentials {
	return testkit.Must(w.authority.Issue("someone", role, time.Now().Add(time.Hour)))
}

func (w *testCluster) fetcherFor(credentials *pki.Credentials) *Fetcher {
	f := NewFetcher(credentials)
	w.t.Cleanup(f.Close)
	return f
}

type worker struct {
	*ShuffleDir
	at   *model.Location
	stop func()
	// log may be read after stop.
	log strings.Builder
}

func (w *testCluster) startWorker() *worker { return w.serve(OpenShuffleDir(w.t.TempDir())) }

func (w *testCluster) serve(dir *ShuffleDir) *worker {
	e := testkit.Must(Listen(Config{Credentials: w.issue(pki.Worker), Coordinators: []string{"127.0.0.1:1"}}))
	h := &worker{ShuffleDir: dir, at: &model.Location{ShuffleDir: dir.ID, Address: testkit.Must(e.Address(w.t.Context()))}}
	h.stop = sync.OnceFunc(e.Serve(dir, hclog.New(&hclog.LoggerOptions{Output: &h.log})))
	w.t.Cleanup(h.stop)
	w.leases.Store(dir.ID, h.at.Address)
	return h
}

// advertise makes everyone look for the worker somewhere else.
func (w *testCluster) advertise(h *worker, address string) {
	h.at.Address = address
	w.leases.Store(h.ID, address)
}

// runMaps has the workers take turns at n maps, whose values have about this size.
func (w *testCluster) runMaps(n, size int, workers ...*worker) {
	for i := range n {
		h, task := workers[i%len(workers)], len(w.winners)
		claim := &model.Claim{Job: "job", Task: int32(task), Attempt: model.AttemptName(1, int64(task))}
		value := strings.Repeat(fmt.Sprintf("%04d", task), size/4)
		sorter := shuffle.NewSorter(shuffle.Config{
			Partitions: 2, Memory: 8 << 20, Scratch: w.t.TempDir(), Partition: func(key []byte) int { return int(key[0] - '0') },
		})
		sorter.Add([]byte("0"), []byte("another reducer's"))
		if size > 0 {
			sorter.Add([]byte("1"), []byte(value))
			w.values = append(w.values, value)
		}
		file := testkit.Must(h.Create(claim.Job, claim.Attempt))
		summary := testkit.Must(sorter.Finish(file))
		sorter.Close()
		file.Close()
		w.winners = append(w.winners, &model.Outcome{Claim: claim, Location: h.at, Result: &model.Result{Size: summary.Size}})
	}
}

type destination struct {
	*os.File
	end atomic.Int64
}

func (d *destination) Reserve(length int64) int64 { return d.end.Add(length) - length }

// fetch checks what it gets, if it gets everything.
func (w *testCluster) fetch() *model.Problem {
	w.t.Helper()
	into := &destination{File: testkit.Must(os.Create(filepath.Join(w.t.TempDir(), "fetched")))}
	defer into.Close()
	extents, err := w.fetcher.Fetch(w.t.Context(), Request{
		Spec: &model.Spec{Stages: []*model.Stage{{Name: "map"}}}, Winners: w.winners, Partition: 1, Into: into, OnProgress: func() {},
		Reducers: w.reducers,
		LookUpAddress: func(_ context.Context, id string) (string, error) {
			found, _ := w.leases.Load(id)
			address, _ := found.(string)
			return address, nil
		},
	})
	if problem, ok := errors.AsType[*model.Problem](err); ok {
		return problem
	}
	extents = slices.DeleteFunc(testkit.Must(extents, err), func(e Extent) bool { return e.Length == 0 })
	merged := testkit.Must(shuffle.Merge(shuffle.Config{Memory: 8 << 20, Scratch: w.t.TempDir()}, len(extents), func(i int) (io.ReadCloser, int64, error) {
		return io.NopCloser(io.NewSectionReader(into, extents[i].Offset, extents[i].Length)), extents[i].Length, nil
	}))
	defer merged.Close()
	for task, want := range w.values {
		if !merged.Next() || string(merged.Value()) != want {
			w.t.Fatalf("map %d gave %.20q, %v", task, merged.Value(), merged.Err())
		}
	}
	return nil
}

func (w *testCluster) succeeds() {
	w.t.Helper()
	if problem := w.fetch(); problem != nil {
		w.t.Fatal(problem)
	}
}

// fails wants a problem of this class that names these tasks, as in "[0 2]".
func (w *testCluster) fails(class model.Problem_Class, tasks string, says ...string) (unreachable bool) {
	w.t.Helper()
	problem := w.fetch()
	var named []int32
	for _, c := range append([]*model.Claim{problem.GetLostSource()}, problem.GetOtherLostSources()...) {
		if c != nil {
			named = append(named, c.Task)
		}
	}
	if problem.GetClass() != class || fmt.Sprint(named) != tasks {
		w.t.Fatalf("got %v of the tasks %v (%s), want %v of %s", problem.GetClass(), named, problem.GetMessage(), class, tasks)
	}
	for _, part := range says {
		if !strings.Contains(problem.Message, part) {
			w.t.Errorf("%q does not mention %q", problem.Message, part)
		}
	}
	return problem.Unreachable
}

// flaky puts a proxy before a worker, each of whose connections passes so many bytes of reply, and then breaks or hangs.
func (w *testCluster) flaky(h *worker, bytes int64, hangs bool) (connections *atomic.Int64) {
	listener, target := testkit.Must(net.Listen("tcp", "127.0.0.1:0")), h.at.Address
	w.t.Cleanup(func() { listener.Close() })
	w.advertise(h, listener.Addr().String())
	connections = new(atomic.Int64)
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			connections.Add(1)
			server, err := net.Dial("tcp", target)
			if err != nil {
				caller.Close()
				continue
			}
			go func() {
				_, _ = io.Copy(server, caller)
				server.Close()
				caller.Close()
			}()
			go func() {
				_, _ = io.CopyN(caller, server, bytes)
				if !hangs {
					caller.Close()
				}
			}()
		}
	}()
	return connections
}
