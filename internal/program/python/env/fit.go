package env

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// fitTimeout bounds the imports of a check, which count as progress. Large packages take a minute on a network file system.
const fitTimeout = 10 * time.Minute

// findLike returns an interpreter of the planned minor version. Another could give other bytes: versions differ in how they
// hash strings, sum floats and class characters.
func findLike(ctx context.Context, want *model.PythonEnv) (interpreter, error) {
	found, err := findInterpreter(ctx, cmp.Or(want.Interpreter, defaultInterpreter))
	if err == nil && found.version() == want.Version {
		return found, nil
	}
	if err == nil {
		err = fmt.Errorf("%s is Python %s, and the job was planned with %s", found.path, found.version(), want.Version)
	}
	if want.Interpreter != "" {
		return found, err
	}
	other, otherErr := findInterpreter(ctx, "python"+want.Version)
	if otherErr != nil && want.Locked {
		other, otherErr = findWithUV(ctx, want.Version)
	}
	if otherErr == nil && other.version() == want.Version {
		return other, nil
	}
	return found, err
}

// checkPackages has another process import what the job's file will, so that a failure is this machine's and not the job's.
func (r *Running) checkPackages(ctx context.Context) error {
	if len(r.want.Packages) == 0 {
		return nil
	}
	packages, err := json.Marshal(r.want.Packages)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fitTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := r.Command(ctx, "fit", string(packages))
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	err = cmd.Run()
	if err == nil {
		return nil
	}
	text := strings.TrimSpace(stderr.String())
	reason := text[strings.LastIndexByte(text, '\n')+1:]
	if cmd.ProcessState.ExitCode() != 1 {
		reason = fmt.Sprintf("importing the job's packages ends it (%v)", err)
	}
	return r.unfit(reason)
}

// Misfit returns nil, unless an exception has come of importing a package that the planner's machine has. A function may
// import one late, or never, so checkPackages cannot insist on it.
func (r *Running) Misfit(importing []string, exception string) error {
	for _, module := range importing {
		if r.want.GetPackages()[module] != nil {
			return r.unfit(fmt.Sprintf("it cannot import %s: %s", module, exception))
		}
	}
	return nil
}

func (r *Running) unfit(reason string) error {
	if !r.want.Locked {
		reason += "; a dependencies header gives every machine the same packages"
	}
	return model.Problemf(model.Problem_CLASS_UNFIT, "%s does not fit the job: %s", r.path, reason)
}
