package proctree

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

const mib = 1 << 20

// start runs a Python script, and returns its tree once it has printed a line. The script ends with its stdin.
func start(t *testing.T, script string) *Tree {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	mark := NewMark()
	cmd := exec.Command("python3", "-u", "-c", "import fcntl, mmap, os, sys\n"+script+"\nsys.stdin.read()")
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), string(mark))
	cmd.Stderr = os.Stderr
	stdin, stdout := testkit.Must(cmd.StdinPipe()), testkit.Must(cmd.StdoutPipe())
	testkit.Check(t, cmd.Start())
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	_, err := bufio.NewReader(stdout).ReadString('\n')
	testkit.Check(t, err)
	return New(cmd.Process.Pid, mark)
}

func TestMemoryIsCountedOnce(t *testing.T) {
	const forkThrice = "\nfor _ in range(3):\n  if os.fork() == 0: sys.stdin.read(); os._exit(0)\nprint()"
	for name, script := range map[string]string{
		"alone":  "held = b'x' * (48 << 20); print()",
		"forked": "held = b'x' * (48 << 20)" + forkThrice,
		"shared memory": `held = mmap.mmap(-1, 48 << 20)
def touch():
  for i in range(0, len(held), 4096): held[i] = 1
touch()
if os.fork() == 0: touch(); print()`,
		"beside a mapped file": `held = b'x' * (48 << 20)
mapped = [mmap.mmap(os.open(sys.executable, os.O_RDONLY), 0, prot=mmap.PROT_READ) for _ in range(1 + (64 << 20) // os.path.getsize(sys.executable))]
for m in mapped: m[::4096]
print()`,
		"in a grandchild of a thread": `import subprocess, threading
inner = "import sys; held = b'x' * (48 << 20); print(flush=True); sys.stdin.read()"
threading.Thread(target=subprocess.run, args=[["sh", "-c", '"$0" -c "$1"; true', sys.executable, inner]], kwargs={"env": {}}).start()`,
		"in a daemon": `if os.fork() == 0:
  if os.fork(): os._exit(0)
  os.setsid(); held = b'x' * (48 << 20); print()`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tree := start(t, script)
			var peak int64
			testkit.Await(t, "the memory is found", func() bool {
				peak = tree.Peak(peak, 1)
				return peak >= 48*mib
			})
			if peak > 72*mib {
				t.Errorf("%d MiB, for 48 and an interpreter or two", peak/mib)
			}
		})
	}
}

func TestEndWaitsUntilADaemonHasClosedItsFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "device")
	// A process gives up its memory before its files, so this one holds its lock for a while after it is killed.
	tree := start(t, `if os.fork() == 0:
  if os.fork(): os._exit(0)
  os.setsid(); device = open("`+path+`", "w"); fcntl.flock(device, fcntl.LOCK_EX); held = b'x' * (128 << 20); print()`)
	device := testkit.Must(os.Open(path))
	defer device.Close()
	lock := func() error { return syscall.Flock(int(device.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
	if lock() == nil {
		t.Fatal("the daemon holds nothing")
	}
	tree.End()
	testkit.Check(t, lock())
}
