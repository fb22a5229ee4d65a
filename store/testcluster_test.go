package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A testCluster runs the members c0, c1 and so on in this process.
type testCluster struct {
	t         *testing.T
	dir       string
	authority *pki.Authority
	members   []*model.Member
	runs      map[int]*memberRun
}

// A memberRun is one start of a member. Once opened is closed, it has a store or an error.
type memberRun struct {
	opened chan struct{}
	store  *Store
	err    error
	stop   func()

	mu    sync.Mutex
	waits string
}

func newTestCluster(t *testing.T, size int) *testCluster {
	c := &testCluster{t: t, dir: t.TempDir(), runs: map[int]*memberRun{}}
	c.authority = testkit.Must(pki.NewAuthority("k", "Raft", time.Now().Add(time.Hour)))
	base := harness.Ports(t)
	for i := range size {
		c.members = append(c.members, &model.Member{Name: fmt.Sprint("c", i), Address: harness.Loopback(base + 2*i)})
	}
	return c
}

func (c *testCluster) issue(name string) *pki.Credentials {
	return testkit.Must(c.authority.Issue(name, pki.Coordinator, time.Now().Add(time.Hour)))
}

// member returns a founder's settings, with a new certificate.
func (c *testCluster) member(i int) *Cluster {
	m := c.members[i]
	return &Cluster{ID: "k", Name: m.Name, Members: c.members, Listen: m.Address, Credentials: c.issue(m.Name)}
}

func (c *testCluster) dataDir(i int) string { return filepath.Join(c.dir, c.members[i].Name) }

func (c *testCluster) start(members ...int) {
	for _, i := range members {
		c.startAs(i, c.member(i))
	}
}

func (c *testCluster) startAs(i int, member *Cluster) {
	ctx, cancel := context.WithCancel(context.Background())
	run := &memberRun{opened: make(chan struct{})}
	run.stop = sync.OnceFunc(func() {
		cancel()
		<-run.opened
		if run.store != nil {
			run.store.Close()
		}
	})
	c.runs[i] = run
	c.t.Cleanup(run.stop)
	go func() {
		defer close(run.opened)
		run.store, run.err = Open(ctx, Config{Dir: c.dataDir(i), Cluster: member, Waiting: func(why error) {
			run.mu.Lock()
			defer run.mu.Unlock()
			run.waits = why.Error()
		}})
	}()
}

func (c *testCluster) stop(members ...int) {
	for _, i := range members {
		c.runs[i].stop()
	}
}

func (c *testCluster) wipe(i int) { testkit.Check(c.t, os.RemoveAll(c.dataDir(i))) }

func (c *testCluster) awaitOpen(i int) *memberRun {
	c.t.Helper()
	select {
	case <-c.runs[i].opened:
	case <-time.After(testkit.Patience):
		c.t.Fatalf("c%d has neither opened nor failed", i)
	}
	return c.runs[i]
}

func (c *testCluster) store(i int) *Store {
	c.t.Helper()
	run := c.awaitOpen(i)
	testkit.Check(c.t, run.err)
	return run.store
}

func (c *testCluster) wantRefused(i int, why string) {
	c.t.Helper()
	if err := c.awaitOpen(i).err; !strings.Contains(fmt.Sprint(err), why) {
		c.t.Fatalf("c%d got %v, want %q", i, err, why)
	}
}

func (c *testCluster) wantWaiting(i int, why string) {
	c.t.Helper()
	run := c.runs[i]
	testkit.Await(c.t, fmt.Sprintf("c%d waits, and says %q", i, why), func() bool {
		select {
		case <-run.opened:
			c.t.Fatalf("c%d did not wait (%v)", i, run.err)
		default:
		}
		run.mu.Lock()
		defer run.mu.Unlock()
		return strings.Contains(run.waits, why)
	})
}

// eventually repeats a call that an election may fail.
func (c *testCluster) eventually(call func(context.Context) error) {
	c.t.Helper()
	var err error
	if !testkit.Eventually(func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		err = call(ctx)
		return err == nil
	}) {
		c.t.Fatal(err)
	}
}

func (c *testCluster) put(i int, key string) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		_, err := c.store(i).client.Put(ctx, root+key, "value")
		return err
	})
}

func (c *testCluster) wantKey(i int, key string) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		found, err := c.store(i).client.Get(ctx, root+key)
		if err == nil && len(found.Kvs) == 0 {
			c.t.Fatalf("c%d has lost %q", i, key)
		}
		return err
	})
}

// startAll returns once each member has its data.
func (c *testCluster) startAll() {
	c.t.Helper()
	for i := range c.members {
		c.start(i)
	}
	for i := range c.members {
		c.put(i, "started")
	}
}

// leader waits until one of these members leads.
func (c *testCluster) leader(among ...int) (leader *Store) {
	c.t.Helper()
	testkit.Await(c.t, "one leads", func() bool {
		for _, i := range among {
			if c.store(i).leadsRaft() {
				leader = c.store(i)
			}
		}
		return leader != nil
	})
	return leader
}
