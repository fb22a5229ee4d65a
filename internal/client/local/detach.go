package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A detached process inherits the job's gate, so no other can come between it and its parent.
// gateVariable names that job.
const (
	gateVariable = "SHEAF_INHERITED_GATE"
	gateFD       = 3
)

func inheritedGate(id string) *os.File {
	if os.Getenv(gateVariable) != id {
		return nil
	}
	os.Unsetenv(gateVariable)
	syscall.CloseOnExec(gateFD)
	return os.NewFile(gateFD, gateFile)
}

func (l *conn) Detach(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.release()
	if err := l.engine.record(ctx); err != nil {
		return err
	}
	if err := l.spawn(); err != nil {
		return fmt.Errorf("cannot start a process for job %s: %w", l.id, err)
	}
	l.release()
	// The gate opens again when the new process listens, or has ended.
	if err := l.connect(ctx); err != nil || l.peer != nil {
		return err
	}
	if err := l.engine.record(ctx); err != nil {
		return err
	}
	if l.engine.recorded.State == model.State_STATE_RUNNING {
		return fmt.Errorf("the process for job %s ended before the job did; see %s", l.id, l.path(logFile))
	}
	return nil
}

func (l *conn) spawn() error {
	cmd := exec.Command(l.machine.config.Self, "retry", l.id, "--quiet", "--slots", strconv.Itoa(l.machine.config.Slots))
	cmd.Env = append(os.Environ(), gateVariable+"="+l.id)
	cmd.ExtraFiles = []*os.File{l.gate}
	cmd.Stderr = l.engine.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // it is only reaped; the store says how the job ended
	return nil
}
