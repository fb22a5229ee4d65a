package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A Cluster is real coordinators and workers on loopback or, if its sandbox is on a Host, on the hosts of their names.
// They are killed when the test ends, and if it has failed, their logs are shown.
type Cluster struct {
	// Names are the coordinators' names: c1, c2 and so on.
	Names []string
	// ClientFile is the path of client.yaml.
	ClientFile string
	// Client is the sandbox that made the cluster, with SHEAF_CLUSTER set to ClientFile.
	Client *Sandbox
	// LogDir, if set, gets the logs instead, whether or not the test fails: a file for each process.
	LogDir string

	t testing.TB
	// servers is where coordinators and workers run, away from the client's directory and home.
	servers      *Sandbox
	firstPort    int
	started      int
	coordinators map[string]*Process
}

// StartCluster starts a new cluster with no workers, and waits until every coordinator is healthy.
func (s *Sandbox) StartCluster(coordinators int) *Cluster {
	s.t.Helper()
	c := s.InitCluster(coordinators)
	c.StartCoordinators()
	return c
}

// InitCluster writes a cluster's files, and starts nothing.
func (s *Sandbox) InitCluster(coordinators int) *Cluster {
	s.t.Helper()
	c := &Cluster{t: s.t, servers: New(s.t), coordinators: map[string]*Process{}}
	if s.host == nil {
		c.firstPort = Ports(s.t)
	}
	c.ClientFile = c.File("client")
	c.Client = s.On(s.host)
	c.Client.Env = append(c.Client.Env, "SHEAF_CLUSTER="+c.ClientFile)
	args := []string{"cluster", "init", "conf"}
	for i := range coordinators {
		name := fmt.Sprintf("c%d", i+1)
		c.Names = append(c.Names, name)
		args = append(args, name+"="+c.Address(name))
	}
	c.servers.Sheaf(args...)
	return c
}

// AddEnv sets variables for the clients, coordinators and workers that start from now on.
func (c *Cluster) AddEnv(variables ...string) {
	c.Client.Env, c.servers.Env = append(c.Client.Env, variables...), append(c.servers.Env, variables...)
}

// File is the path of the cluster file of a coordinator, or of "worker", "client" or "admin".
func (c *Cluster) File(name string) string { return c.servers.Path("conf/" + name + ".yaml") }

// DataDir is the path of a coordinator's data directory.
func (c *Cluster) DataDir(name string) string { return c.servers.Path("data/" + name) }

// Address is where a coordinator serves calls. Raft has the next port up.
func (c *Cluster) Address(name string) string {
	if c.Client.host != nil {
		return name + ":7070"
	}
	return Loopback(c.firstPort + 2*slices.Index(c.Names, name))
}

// StartCoordinator starts or restarts a coordinator, and does not wait for it.
func (c *Cluster) StartCoordinator(name string, args ...string) *Process {
	c.t.Helper()
	args = append([]string{"coordinator", "--cluster", c.File(name), "--data-dir", c.DataDir(name)}, args...)
	c.coordinators[name] = c.logged(name, c.on(name).Start(args...))
	return c.coordinators[name]
}

// StartCoordinators starts each coordinator that is not running, and waits until all are healthy.
func (c *Cluster) StartCoordinators() {
	c.t.Helper()
	for _, name := range c.Names {
		if p := c.coordinators[name]; p == nil || p.Ended() {
			c.StartCoordinator(name)
		}
	}
	c.Await("every coordinator is healthy", func(status ClusterStatus) bool {
		for _, p := range c.coordinators {
			p.mustRun("every coordinator is healthy")
		}
		return len(status.Healthy()) == len(c.Names)
	})
}

// Coordinator is the latest process of a coordinator.
func (c *Cluster) Coordinator(name string) *Process { return c.coordinators[name] }

// Kill is kill -9 for these coordinators, all at once. It returns when they are gone.
func (c *Cluster) Kill(names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.coordinators[name].Signal(syscall.SIGKILL)
	}
	for _, name := range names {
		c.coordinators[name].Wait(Killed)
	}
}

// StartWorker starts a worker with these flags, and does not wait for it to join.
func (c *Cluster) StartWorker(args ...string) *Process {
	c.t.Helper()
	return c.startWorker("worker", c.servers.On(c.Client.host), args)
}

// JoinWorkers starts a cluster's first n workers with these flags, and waits until all have joined.
func (c *Cluster) JoinWorkers(n int, args ...string) {
	c.t.Helper()
	for range n {
		c.StartWorker(args...)
	}
	c.AwaitWorkers(n)
}

// StartWorkerOn starts a worker of this name.
func (c *Cluster) StartWorkerOn(name string, args ...string) *Process {
	c.t.Helper()
	return c.startWorker(name, c.on(name), append([]string{"--name", name}, args...))
}

func (c *Cluster) startWorker(name string, s *Sandbox, args []string) *Process {
	c.t.Helper()
	return c.logged(name, s.Start(append([]string{"worker", "--cluster", c.File("worker")}, args...)...))
}

func (c *Cluster) on(name string) *Sandbox {
	if c.Client.host == nil {
		return c.servers
	}
	return c.servers.On(c.Client.host.network.Host(name))
}

// StartClient starts a command of sheaf in Client.
func (c *Cluster) StartClient(args ...string) *Process {
	c.t.Helper()
	return c.logged("client", c.Client.Start(args...))
}

// Connect returns a client in this process, for what must not wait for a process to start.
func (c *Cluster) Connect() *rpc.ClusterClient {
	c.t.Helper()
	if c.Client.host != nil {
		c.t.Fatal("this process is not on the cluster's network")
	}
	file, err := clusterfile.Load(c.ClientFile)
	testkit.Check(c.t, err)
	connection := rpc.NewClusterClient(file, nil)
	c.t.Cleanup(connection.Close)
	return connection
}

func (c *Cluster) logged(name string, p *Process) *Process {
	c.started++
	file := fmt.Sprintf("%s.%03d.log", name, c.started)
	c.t.Cleanup(func() {
		<-p.ended
		text := fmt.Sprintf("%.200q (%v) wrote:\n%s", p.cmd.Args[1:], p.cmd.ProcessState, p.Stderr())
		if c.LogDir != "" {
			testkit.Check(c.t, os.WriteFile(filepath.Join(c.LogDir, file), []byte(text), 0o666))
		} else if c.t.Failed() {
			c.t.Log(text)
		}
	})
	return p
}
