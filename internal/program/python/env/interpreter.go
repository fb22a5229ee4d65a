package env

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	defaultInterpreter = "python3"
	oldestMinor        = 10
	// probeTimeout is generous, since a Python on a busy network file system starts slowly.
	probeTimeout = 2 * time.Minute
)

// probeScript runs in any Python, so that an old one is told from a broken one.
const probeScript = `import sys; sys.stdout.write("\nsheaf-probe %d %d %d %s" % (sys.version_info[:3] + (sys.executable,)))`

// An interpreter is a Python that has been seen to start.
type interpreter struct {
	// path is absolute. Its links are not followed, or a virtual environment would be lost.
	path                string
	major, minor, patch int
}

func (i interpreter) version() string { return fmt.Sprintf("%d.%d", i.major, i.minor) }
func (i interpreter) release() string { return fmt.Sprintf("%s.%d", i.version(), i.patch) }

// base leaves any virtual environment, which means nothing to a job that has its own.
func (i interpreter) base() interpreter {
	if path, err := filepath.EvalSymlinks(i.path); err == nil {
		i.path = path
	}
	return i
}

// findInterpreter takes a path, or a name on the PATH.
func findInterpreter(ctx context.Context, name string) (found interpreter, err error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrNotFound) {
		return found, fmt.Errorf("there is no %s on the PATH", name)
	}
	if err != nil {
		return found, fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err))
	}
	if found.path, err = filepath.Abs(path); err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, found.path, "-S", "-c", probeScript)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return found, fmt.Errorf("%s does not start as Python does: %s", found.path, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	_, answer, _ := strings.Cut(string(out), "\nsheaf-probe ")
	_, err = fmt.Sscan(answer, &found.major, &found.minor, &found.patch)
	fields := strings.SplitN(answer, " ", 4)
	if err != nil || len(fields) < 4 {
		return found, fmt.Errorf("%s is not Python", found.path)
	}
	if found.major < 3 || found.major == 3 && found.minor < oldestMinor {
		return found, fmt.Errorf("%s is Python %s, and a job needs 3.%d or later", found.path, found.release(), oldestMinor)
	}
	// The shims of pyenv and its like are slow, and choose by the current directory. Any other wrapper stays, since it
	// may set up what its Python needs.
	if filepath.Base(filepath.Dir(found.path)) == "shims" {
		found.path = fields[3]
	}
	return found, nil
}
