package env

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/system/lazy"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

// resolverVariables are those with which a user asks uv for other packages.
var resolverVariables = []string{"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_EXCLUDE_NEWER"}

var (
	localPath       = lazy.Regexp(`\bpath = ("(?:[^"\\]|\\.)*")`)
	sourceDirectory = lazy.Regexp(`(?m)^directory = \{ path = ("(?:[^"\\]|\\.)*")(.*)`)
)

// lockDependencies returns a pylock.toml (PEP 751), which names every file by its URL and hash. It is kept in the user's
// cache, so that the same command gets the same lock, and resumes its job, even after the index has moved on.
func lockDependencies(ctx context.Context, r Request, h header, python interpreter) (string, error) {
	script, err := filepath.Abs(r.File)
	if err != nil {
		return "", err
	}
	own, err := os.ReadFile(script + ".lock")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	// A token that is renewed every day is no reason to lock again.
	key := []string{filepath.Dir(script), withoutCredentials(string(h)), string(own), python.version()}
	for _, name := range resolverVariables {
		key = append(key, withoutCredentials(os.Getenv(name)))
	}
	dir, err := cacheDir("locks")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, digest(key...)+".toml")
	mutex, err := lockFile(ctx, path+".lock")
	if err != nil {
		return "", err
	}
	defer mutex.Close()
	kept, err := os.ReadFile(path)
	if err == nil && !r.Relock {
		return string(kept), nil
	}

	r.note("Locking the job's dependencies with uv.")
	export := uvRun{
		purpose: "lock the dependencies of " + r.File,
		args:    []string{"export", "--script", script, "--python", python.path, "--format", "pylock.toml", "--no-header"},
	}
	if own != nil {
		export.args = append(export.args, "--locked")
	}
	lock, err := export.output(ctx)
	if err != nil {
		return "", err
	}
	lock = withAbsolutePaths(lock)
	if err := refuseCopiedSource(lock); err != nil {
		return "", err
	}
	return lock, wholefile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, lock)
		return err
	})
}

// withAbsolutePaths mends the paths that uv writes relative to the current directory, and would read relative to the lock.
func withAbsolutePaths(lock string) string {
	return localPath().ReplaceAllStringFunc(lock, func(field string) string {
		path, err := strconv.Unquote(firstGroup(localPath(), field))
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			return field // uv then says that it cannot find it.
		}
		return "path = " + strconv.Quote(path)
	})
}

// refuseCopiedSource refuses a dependency that no hash pins, and whose later edits the built environment would miss.
func refuseCopiedSource(lock string) error {
	for _, match := range sourceDirectory().FindAllStringSubmatch(lock, -1) {
		if !strings.Contains(match[2], "editable = true") {
			return fmt.Errorf("the dependency in the directory %s would be installed once, and an edit to it would go unnoticed: "+
				"give it editable = true under [tool.uv.sources], or name a wheel of it", match[1])
		}
	}
	return nil
}
