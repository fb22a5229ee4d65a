package lab_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func (r *rig) command(dir string, argv ...string) *exec.Cmd {
	if r.form == oldForm {
		argv = append([]string{"unshare", "-rm", "sh", "-c", `mount --bind "$0" /var/tmp && exec "$@"`, r.varTmp}, argv...)
	}
	cmd := exec.CommandContext(r.t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "TMPDIR="+r.tmp, "GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(r.reports, "race"))
	if r.quick {
		cmd.Env = append(cmd.Env, "LAB_QUICK=1")
	}
	return cmd
}

type process struct {
	*exec.Cmd
	t *testing.T
	// printed may be read once ended is closed.
	printed bytes.Buffer
	ended   chan struct{}
}

// start runs a program, which is killed when the test ends.
func (r *rig) start(dir, program string, args ...string) *process {
	p := &process{Cmd: r.command(dir, append([]string{filepath.Join(bin, program)}, args...)...), t: r.t, ended: make(chan struct{})}
	p.Stdout, p.Stderr = &p.printed, &p.printed
	err := p.Start()
	r.running.Go(func() {
		defer close(p.ended)
		if err == nil {
			err = p.Wait()
		}
		if program != "mrsequential" {
			r.exitOnce.Do(func() { close(r.firstExit) })
		}
		r.t.Logf("%s ended (%v), having printed:\n%s", program, err, &p.printed)
	})
	return p
}

func await(t *testing.T, what string, event <-chan struct{}) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(testkit.Patience):
		t.Fatalf("gave up waiting until %s", what)
	}
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// exits waits for a status, and for a part of what the process has printed.
func (p *process) exits(status int, message string) {
	p.t.Helper()
	await(p.t, fmt.Sprint(p.Args, " ends"), p.ended)
	if p.ProcessState.ExitCode() != status || !strings.Contains(p.printed.String(), message) {
		p.t.Fatalf("%s ended with %v, want status %d and %q", p.Args, p.ProcessState, status, message)
	}
}
