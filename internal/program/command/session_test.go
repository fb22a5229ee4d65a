package command

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// hostVariable makes the test binary run a command, so that a test can kill the process that runs it.
const hostVariable = "SHEAF_TEST_COMMAND"

func TestMain(m *testing.M) {
	if text := os.Getenv(hostVariable); text != "" {
		c, err := New(text, nil)
		if err == nil {
			err = c.Run(context.Background(), Run{Stderr: os.Stderr})
		}
		panic(err)
	}
	os.Exit(m.Run())
}

// sleeper writes to the pipe named "alive", and holds it open for as long as it lives.
const sleeper = `sh -c 'trap "" HUP TERM; echo >&3; exec sleep 600' 3>alive`

// forEachSleeper tries ways to start a sleeper, in the shell's process group and outside it.
// Each call of started waits until the sleeper runs, and the sleeper must be gone after the test.
func forEachSleeper(t *testing.T, test func(t *testing.T, dir, text string, started func())) {
	ways := map[string]string{"plain": sleeper, "grandchild": "(" + sleeper + " & wait) | cat"}
	if runtime.GOOS == "linux" {
		ways["timeout"] = "timeout 600 " + sleeper + " | cat"
		ways["no inherited pipe"] = "timeout 600 " + sleeper + " 19>&-"
		ways["job control"] = "{ set -m; " + sleeper + " & wait; }"
	}
	for name, text := range ways {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "alive")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			running, gone := make(chan struct{}), make(chan error, 1)
			go func() {
				alive, err := os.Open(path)
				if err == nil {
					defer alive.Close()
					if _, err = alive.Read(make([]byte, 1)); err == nil {
						close(running)
						_, err = io.ReadAll(alive)
					}
				}
				gone <- err
			}()
			test(t, dir, text, func() {
				select {
				case <-running:
				case <-time.After(time.Minute):
					t.Error("the sleeper did not start")
				}
			})
			select {
			case err := <-gone:
				if err != nil {
					t.Error(err)
				}
			case <-time.After(time.Minute):
				t.Error("the sleeper lives on")
			}
		})
	}
}

func TestNothingOutlivesItsCommand(t *testing.T) {
	forEachSleeper(t, func(t *testing.T, dir, text string, started func()) {
		r := Run{Dir: dir, Feed: func(io.Writer) error { started(); return nil }}
		if err := mustParse(t, text+" & cat").Run(t.Context(), r); err != nil {
			t.Error(err)
		}
	})
}

func TestNothingOutlivesCancellation(t *testing.T) {
	forEachSleeper(t, func(t *testing.T, dir, text string, started func()) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r := Run{Dir: dir, Feed: func(io.Writer) error { started(); cancel(); return nil }}
		if err := mustParse(t, text).Run(ctx, r); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	forEachSleeper(t, func(t *testing.T, dir, text string, started func()) {
		host := exec.Command(self)
		host.Dir, host.Env, host.Stderr = dir, append(os.Environ(), hostVariable+"="+text), os.Stderr
		host.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := host.Start(); err != nil {
			t.Fatal(err)
		}
		started()
		// A worker kills its child's whole group.
		if err := syscall.Kill(-host.Process.Pid, syscall.SIGKILL); err != nil {
			t.Error(err)
		}
		if err := host.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
			t.Errorf("the host ended with %v", err)
		}
	})
}

func TestDaemonThatHoldsThePipesDelaysNothing(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	var daemon int
	escaped := make(chan struct{})
	err := mustParse(t, `setsid sh -c 'echo $$; exec sleep 600' & cat`).Run(t.Context(), Run{
		Feed: func(io.Writer) error { <-escaped; return nil },
		Drain: func(stdout io.Reader) (err error) {
			defer close(escaped)
			line, _ := bufio.NewReader(stdout).ReadString('\n')
			daemon, err = strconv.Atoi(strings.TrimSpace(line))
			return err
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(daemon, syscall.SIGKILL); err != nil {
		t.Errorf("the daemon did not outlast the command: %v", err)
	}
}

func TestAWatchdogThatWasKilledFailsTheRunAndIsReplaced(t *testing.T) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	idleWatchdogs.Lock()
	idleWatchdogs.list = append(idleWatchdogs.list, &watchdog{pipe: writeEnd})
	idleWatchdogs.Unlock()
	cat := mustParse(t, "cat")
	err = cat.Run(t.Context(), Run{Feed: func(io.Writer) error { return readEnd.Close() }})
	if err == nil || !strings.Contains(err.Error(), "watches the command") {
		t.Errorf("got %v", err)
	}
	if err := cat.Run(t.Context(), Run{}); err != nil {
		t.Error(err)
	}
}
