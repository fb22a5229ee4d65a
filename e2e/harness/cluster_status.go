package harness

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// ClusterStatus is what `sheaf cluster status --json` promises, as a user's script would read it.
type ClusterStatus struct {
	Leader       string
	Coordinators []struct {
		Name, Address, Version string
		Healthy                bool
	}
	Workers []struct {
		ID, Name, Version string
		Slots, Running    int
		Draining          bool
	}
}

// Healthy returns the names of the healthy coordinators.
func (s ClusterStatus) Healthy() (names []string) {
	for _, coordinator := range s.Coordinators {
		if coordinator.Healthy {
			names = append(names, coordinator.Name)
		}
	}
	return names
}

// Await returns the first status that meets a condition. While no leader answers, the condition sees the zero status.
func (c *Cluster) Await(what string, holds func(ClusterStatus) bool) (status ClusterStatus) {
	c.t.Helper()
	var last *Process
	if !testkit.Eventually(func() bool {
		if last != nil {
			time.Sleep(100 * time.Millisecond) // each look costs a process
		}
		last, status = c.Client.Start("cluster", "status", "--json"), ClusterStatus{}
		if last.ExitStatus() == 0 {
			testkit.Check(c.t, json.Unmarshal([]byte(last.stdout.String()), &status))
		}
		return holds(status)
	}) {
		c.t.Fatalf("gave up waiting until %s; the last status was:\n%s%s", what, &last.stdout, &last.stderr)
	}
	return status
}

// Status waits for a leader, and returns its view.
func (c *Cluster) Status() ClusterStatus {
	c.t.Helper()
	return c.Await("a leader answers", func(status ClusterStatus) bool { return status.Leader != "" })
}

// Leader waits for a leader, and returns its name.
func (c *Cluster) Leader() string {
	c.t.Helper()
	return c.Status().Leader
}

// AwaitWorkers waits until a leader lists exactly n workers.
func (c *Cluster) AwaitWorkers(n int) ClusterStatus {
	c.t.Helper()
	return c.Await(fmt.Sprintf("%d workers are listed", n), func(status ClusterStatus) bool {
		return status.Leader != "" && len(status.Workers) == n
	})
}
