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
func (p *Python) checkPackages(ctx context.Context, want *model.PythonEnv) error {
	if len(want.Packages) == 0 {
		return nil
	}
	packages, err := json.Marshal(want.Packages)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fitTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := p.Command(ctx, "fit", string(packages))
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
	if !want.Locked {
		reason += "; a dependencies header gives every machine the same packages"
	}
	return fmt.Errorf("%s does not fit the job: %s", p.path, reason)
}
