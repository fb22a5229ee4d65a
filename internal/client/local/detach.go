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

// A detached process inherits the job's connect lock, so that no other can take the job between it and its parent.
// lockVariable names that job.
const (
	lockVariable = "SHEAF_INHERITED_GATE"
	lockFD       = 3
)

func inheritedConnectLock(id string) *os.File {
	if os.Getenv(lockVariable) != id {
		return nil
	}
	os.Unsetenv(lockVariable)
	syscall.CloseOnExec(lockFD)
	return os.NewFile(lockFD, connectLockFile)
}

func (c *conn) Detach(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.release()
	if err := c.engine.saveSnapshot(ctx); err != nil {
		return err
	}
	if err := c.spawn(); err != nil {
		return fmt.Errorf("cannot start a process for job %s: %w", c.id, err)
	}
	c.release()
	// This waits for the connect lock, which the new process releases when it serves the job or exits.
	if err := c.connect(ctx); err != nil || c.peer != nil {
		return err
	}
	if err := c.engine.saveSnapshot(ctx); err != nil {
		return err
	}
	if c.engine.snapshot.State == model.State_STATE_RUNNING {
		return fmt.Errorf("the process for job %s ended before the job did; see %s", c.id, c.path(logFile))
	}
	return nil
}

func (c *conn) spawn() error {
	cmd := exec.Command(c.machine.config.Self, "retry", c.id, "--quiet", "--slots", strconv.Itoa(c.machine.config.Slots))
	if offers := c.machine.config.Offers; !offers.IsZero() {
		cmd.Args = append(cmd.Args, "--offers", offers.Text())
	}
	cmd.Env = append(os.Environ(), lockVariable+"="+c.id)
	cmd.ExtraFiles = []*os.File{c.connectLock}
	cmd.Stderr = c.engine.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // it is only reaped; the store says how the job ended
	return nil
}
