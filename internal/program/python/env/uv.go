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
