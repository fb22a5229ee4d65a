package env

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// longestMessage is how much of the end of uv's stderr goes into an error, which a coordinator may have to store.
const longestMessage = 4 << 10

// A uvRun is one run of uv.
type uvRun struct {
	// purpose completes "uv cannot …".
	purpose   string
	args      []string
	variables []string
	// lock, unless it is nil, stays locked for as long as uv runs, even if this process is killed.
	lock *os.File
}

func (r uvRun) output(ctx context.Context) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "uv", append(r.args, "--no-python-downloads", "--no-progress", "--color=never")...)
	cmd.Env = append(os.Environ(), r.variables...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if r.lock != nil {
		cmd.ExtraFiles = []*os.File{r.lock}
	}
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("the job has a dependencies header, and there is no uv on the PATH to install them")
	case err != nil:
		message := strings.TrimSpace(withoutCredentials(stderr.String()))
		return "", fmt.Errorf("uv cannot %s:\n%s", r.purpose, cmp.Or(message[max(len(message)-longestMessage, 0):], err.Error()))
	}
	return stdout.String(), nil
}

// findWithUV returns an installed Python of some version, such as "3.12" or ">=3.11", which need not be on the PATH.
func findWithUV(ctx context.Context, version string) (interpreter, error) {
	path, err := uvRun{purpose: "find Python " + version, args: []string{"python", "find", "--system", "--no-project", version}}.output(ctx)
	if err != nil {
		return interpreter{}, err
	}
	return findInterpreter(ctx, strings.TrimSpace(path))
}

// lockPoll is how often a process that waits for another looks again. A blocking flock could not be cancelled.
const lockPoll = 25 * time.Millisecond

// lockFile waits until no other process has locked a path. Closing the result, or dying, unlocks it.
func lockFile(ctx context.Context, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(lockPoll):
				continue
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		file.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
}
