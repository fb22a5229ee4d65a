package env

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// readyName is made last in an environment. One without it is what a killed build has left, and the next build deletes it.
// A rename would not do, since an environment's scripts hold its path.
const readyName = ".sheaf-ready"

// buildEnvironment returns the Python of a virtual environment that has exactly what a lock lists. One process on a
// machine builds it, and the others wait. It calls starting, unless the environment is there.
func buildEnvironment(ctx context.Context, base interpreter, lock string, h header, starting func()) (string, error) {
	all, err := cacheDir("environments")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(all, digest(base.path, base.release(), withoutCredentials(lock)))
	python := filepath.Join(dir, "bin", "python")
	if isReady(dir) {
		return python, nil
	}
	starting()
	mutex, err := lockFile(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer mutex.Close()
	if isReady(dir) {
		return python, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := install(ctx, dir, base, lock, h, mutex); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return python, os.WriteFile(filepath.Join(dir, readyName), nil, 0o600)
}

func isReady(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, readyName))
	return err == nil
}

func install(ctx context.Context, dir string, base interpreter, lock string, h header, mutex *os.File) error {
	run := uvRun{
		purpose: "build the job's environment",
		args:    []string{"venv", "--quiet", "--no-project", "--python", base.path, dir},
		lock:    mutex,
	}
	if _, err := run.output(ctx); err != nil {
		return err
	}
	lockPath := filepath.Join(dir, "pylock.toml")
	if err := os.WriteFile(lockPath, []byte(lock), 0o600); err != nil {
		return err
	}
	// Other users can read a process's arguments, and not its variables.
	if indexes := h.indexes(); len(indexes) > 0 {
		run.variables = []string{"UV_INDEX=" + strings.Join(append(indexes, strings.Fields(os.Getenv("UV_INDEX"))...), " ")}
	}
	run.args = []string{"pip", "sync", "--quiet", "--allow-empty-requirements", "--python", filepath.Join(dir, "bin", "python"), lockPath}
	_, err := run.output(ctx)
	return err
}
