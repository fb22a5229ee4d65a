//go:build linux

package chaos

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

const noSpace = "no space left on device"

// A node is a coordinator or a worker, across its restarts.
type node struct {
	name string
	// dir is its data or its scratch, and lies on disk.
	dir     string
	disk    *harness.Disk
	start   func() *harness.Process
	process *harness.Process
	killed  bool
	// afflicted counts the faults that are aimed at it, and keptDown those under which it is not started again.
	afflicted, keptDown int
	// wiped says that a coordinator has lost its disk, and replaced that it has been removed and added since.
	wiped, replaced bool
	replacement     *replacement
}

func (r *run) newNode(name, dir string, start func() *harness.Process) *node {
	return &node{name: name, dir: dir, disk: r.disk(dir), start: start}
}

func (r *run) nodes() []*node { return slices.Concat(r.coordinators, r.workers) }

func (n *node) well() bool {
	return n.afflicted == 0 && n.process != nil && !n.killed && !n.process.Ended()
}

func names(nodes []*node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.name)
	}
	return names
}

// supervise is systemd's part. Only a full or lost disk may end a coordinator, or keep a worker from starting, and they must say so.
func (r *run) supervise(n *node) {
	if p := n.process; p != nil {
		if !p.Ended() || n.keptDown > 0 {
			return
		}
		says := p.Stderr()
		gaveUp := strings.Contains(says, noSpace) && !strings.Contains(says, "\ngoroutine ") &&
			(slices.Contains(r.coordinators, n) || !joined.MatchString(says))
		if n.wiped && strings.Contains(says, hasRunBefore) {
			if !r.replace(n) {
				return
			}
		} else if !gaveUp && (!n.killed || p.ExitStatus() != harness.Killed) {
			r.t.Fatalf("%s ended by itself with status %d:\n%s", n.name, p.ExitStatus(), says)
		}
	}
	r.note("start %s", n.name)
	n.process, n.killed = n.start(), false
}

var leading = regexp.MustCompile(`leading.* fence=(\d+)`)

// leader returns the coordinator that has logged the latest fence, unless it has been restarted since.
func (r *run) leader() (leader *node) {
	for _, n := range r.coordinators {
		for _, match := range leading.FindAllStringSubmatch(n.process.Stderr(), -1) {
			if fence, _ := strconv.ParseInt(match[1], 10, 64); fence >= r.fence {
				leader, r.fence = n, fence
			}
		}
	}
	return leader
}

// stopCluster first checks that everyone has come back. The coordinators stop in order, so that their files are whole.
func (r *run) stopCluster() {
	r.cluster.Await("every coordinator and worker is back", func(status harness.ClusterStatus) bool {
		r.step()
		listed := map[string]bool{}
		for _, w := range status.Workers {
			listed[w.Name] = true
		}
		return len(status.Healthy()) == len(r.coordinators) && len(listed) == len(r.workers)
	})
	for _, n := range r.workers {
		n.process.Signal(syscall.SIGKILL)
	}
	for _, n := range r.coordinators {
		n.process.Signal(syscall.SIGTERM)
	}
	for _, n := range r.coordinators {
		n.process.Wait(0)
	}
	if !testkit.Eventually(func() bool { return len(r.processes()) == 0 }) {
		r.t.Fatalf("the processes %v have outlived the cluster", r.processes())
	}
}

// processes lists all that the run has started, at whatever remove: each has its HOME or, lacking one, its
// current directory in the test's.
func (r *run) processes() (pids []int) {
	entries, err := os.ReadDir("/proc")
	r.must(err)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && r.started(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (r *run) started(pid int) bool {
	root, proc := filepath.Dir(r.s.Dir)+"/", "/proc/"+strconv.Itoa(pid)
	// A process that has ended has neither.
	environment, _ := os.ReadFile(proc + "/environ")
	dir, _ := os.Readlink(proc + "/cwd")
	return bytes.Contains(environment, []byte("HOME="+root)) || strings.HasPrefix(dir, root)
}

// signal reaches those of the processes that are still the run's.
func (r *run) signal(signal syscall.Signal, pids ...int) {
	for _, pid := range pids {
		if r.started(pid) {
			_ = syscall.Kill(pid, signal) // it may have ended since
		}
	}
}
