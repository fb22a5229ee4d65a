package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/local"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// becomeHost stands for another machine, or a new container, with the same files.
func (f *fixture) becomeHost(name string) {
	f.machine = testkit.Must(local.New(local.Config{Slots: 1, Self: f.self}))
	f.machine.SetHost(name)
	f.Client = client.New(f.machine)
}

// dropLocks makes a running job look as it does from another machine whose locks are its own: unlocked, and with no
// socket that answers.
func (f *fixture) dropLocks(id string) {
	for _, name := range []string{"lock", "socket"} {
		check(os.Remove(filepath.Join(f.state(id), name)))
	}
}

// awaitHeartbeat fails if the job's heartbeat file does not change. A second machine would then open the store that the
// first has open, and the test would hang or crash instead of failing.
func (f *fixture) awaitHeartbeat(id string) {
	f.Helper()
	read := func() string { return string(testkit.Must(os.ReadFile(filepath.Join(f.state(id), "runner.v1")))) }
	first := read()
	deadline := time.Now().Add(10 * time.Second)
	f.until("the heartbeat changes", func() bool { return read() != first || time.Now().After(deadline) })
	if read() == first {
		f.Fatalf("the heartbeat stays at %s", first)
	}
}

func TestAJobResumesUnderAnotherHostName(t *testing.T) {
	f := newFixture(t)
	f.interrupted("1")
	f.becomeHost("renamed")
	f.finishes(f.got(client.Resumed)(f.start("1")), "1", "abbc")
}

func TestAJobThatRunsOnAnotherMachineIsNotRunTwice(t *testing.T) {
	f := newFixture(t)
	f.becomeHost("first")
	job := f.blockedInB("1")
	f.awaitHeartbeat(job.ID)
	f.dropLocks(job.ID)
	f.becomeHost("second")
	f.refused(`is running on host "first"`)(f.start("1"))
	f.refused(`is running on host "first"`)(f.retry(job.ID))
	f.remove("hold")
	f.finishes(job, "1", "abc")
}

func TestACopyOfTheStateIsNotResumedOnAnotherHostUnasked(t *testing.T) {
	f := newFixture(t)
	id := f.interrupted("1")
	check(os.CopyFS(f.path("copy/sheaf/"+id), os.DirFS(f.state(id))))
	f.useState("copy")
	f.becomeHost("second")
	f.refused("is a copy")(f.start("1"))
	f.finishes(f.got(client.Resumed)(f.retry(id)), "1", "abbc")
}

func TestAnotherMachinesSilentProcessIsReplacedOnlyIfItsLockIsFree(t *testing.T) {
	f := newFixture(t)
	local.ShortenHeartbeatTimeout(t, 300*time.Millisecond)
	id := f.interrupted("1")
	check(os.WriteFile(filepath.Join(f.state(id), "runner.v1"), []byte(`{"kernel":"far","host":"far","beat":7}`), 0o600))
	lock := testkit.Must(os.Open(filepath.Join(f.state(id), "lock")))
	check(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	f.refused(`is running on host "far"`)(f.start("1"))
	lock.Close()
	f.finishes(f.got(client.Resumed)(f.start("1")), "1", "abbc")
}

func TestAProcessThatWasTakenForDeadEnds(t *testing.T) {
	f := newFixture(t)
	ended := make(chan error, 1)
	f.machine = testkit.Must(local.New(local.Config{Slots: 1, Self: f.self, Fatal: func(err error) { ended <- err }}))
	f.Client = client.New(f.machine)
	job := f.blockedInB("1")
	f.until("it sees that another has its job", func() bool {
		check(os.WriteFile(filepath.Join(f.state(job.ID), "runner.v1"), []byte(`{"kernel":"far","host":"far"}`), 0o600))
		return len(ended) > 0
	})
	f.refused(fmt.Sprintf(`job %s is running on host "far"`, job.ID))(nil, <-ended)
}
