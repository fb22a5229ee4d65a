package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// MemoryCgroup makes a cgroup inside this process's own, and returns a shell command that enters it.
// It skips the test where that is not allowed.
func MemoryCgroup(t testing.TB, bytes int64) (enter string) {
	t.Helper()
	parent, limitFile := ownMemoryCgroup()
	if parent == "" {
		t.Skip("this system has no cgroups")
	}
	dir, err := os.MkdirTemp(parent, "sheaf-test-") //nolint:usetesting // only a directory in parent is a cgroup
	if err != nil {
		t.Skipf("cannot make a cgroup: %v", err)
	}
	t.Cleanup(func() { testkit.Await(t, "the cgroup is empty", func() bool { return os.Remove(dir) == nil }) })
	if _, err := os.Stat(filepath.Join(dir, limitFile)); err != nil {
		t.Skipf("this cgroup's children cannot have a memory limit: %v", err)
	}
	testkit.Check(t, os.WriteFile(filepath.Join(dir, limitFile), strconv.AppendInt(nil, bytes, 10), 0))
	return fmt.Sprintf("echo $$ >%q", filepath.Join(dir, "cgroup.procs"))
}

func ownMemoryCgroup() (dir, limitFile string) {
	text, _ := os.ReadFile("/proc/self/cgroup") // Only Linux has it.
	for line := range strings.FieldsSeq(string(text)) {
		if _, path, v1 := strings.Cut(line, ":memory:"); v1 {
			return "/sys/fs/cgroup/memory" + path, "memory.limit_in_bytes"
		}
		if path, v2 := strings.CutPrefix(line, "0::"); v2 {
			dir = "/sys/fs/cgroup" + path
		}
	}
	return dir, "memory.max"
}

// SlowSyncs makes each of a process's syncs of one file take longer, until stop is called.
// It skips the test unless strace is installed and may attach.
func (s *Sandbox) SlowSyncs(p *Process, file string, by time.Duration) (stop func()) {
	s.t.Helper()
	if _, err := exec.LookPath("strace"); err != nil {
		s.t.Skip("slow syncs need strace")
	}
	strace := s.StartProgram("strace", "-f", "-p", strconv.Itoa(p.Pid()), "-o", os.DevNull, "-P", file, "-e", "trace=fdatasync",
		"-e", fmt.Sprintf("inject=fdatasync:delay_exit=%d", by.Microseconds()))
	testkit.Await(s.t, "strace has attached", func() bool { return strace.Ended() || strings.Contains(strace.Stderr(), "attached") })
	if strace.Ended() {
		s.t.Skipf("strace cannot attach: %s", strace.Stderr())
	}
	return func() {
		_ = strace.cmd.Process.Signal(syscall.SIGTERM) // It ends by itself with the process.
		strace.ExitStatus()
	}
}
