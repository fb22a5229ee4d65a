package env

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/sheaf-mr/sheaf/python"
)

// launcher lies beside the unpacked package. Python runs it when it is given their directory, which it then puts first on
// sys.path in place of the current one. So this copy wins over an installed sheaf, and no other module is hidden.
const launcher = "import runpy\n\nrunpy.run_module('sheaf', run_name='__main__')\n"

// cacheDir returns a directory of the user's cache. A service's account often has no home, and then gets a temporary one.
func cacheDir(name string) (string, error) {
	home, homeErr := os.UserCacheDir()
	dir := filepath.Join(home, "sheaf", "python")
	if homeErr == nil {
		homeErr = makePrivate(dir)
	}
	if homeErr != nil {
		dir = filepath.Join(os.TempDir(), "sheaf-python-"+strconv.Itoa(os.Geteuid()))
		if err := makePrivate(dir); err != nil {
			return "", fmt.Errorf("no directory to keep Python's files in (XDG_CACHE_HOME can name one): %w", errors.Join(homeErr, err))
		}
	}
	dir = filepath.Join(dir, name)
	return dir, os.MkdirAll(dir, 0o700)
}

// makePrivate makes a directory, or checks that nobody else can have put code in the one that is there.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode()&0o022 != 0 {
		return fmt.Errorf("%s is not a directory that only this user can write to", dir)
	}
	return nil
}

// digest names a cache's entry after all that decides its contents.
func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}

// unpack returns the directory that has this binary's copy of the sheaf package, and Python's bytecode for it. It
// compares every file each time, which is cheap, and mends what a crash or a cleaner of old files has left.
func unpack() (string, error) {
	files := map[string][]byte{"__main__.py": []byte(launcher)}
	names, _ := fs.Glob(python.Source, "sheaf/*") // The pattern is well formed.
	for _, name := range names {
		files[name], _ = python.Source.ReadFile(name)
	}
	var contents []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		contents = append(contents, name, string(files[name]))
	}
	dir, err := cacheDir(filepath.Join("packages", digest(contents...)))
	if err != nil {
		return "", err
	}
	for name, want := range files {
		path := filepath.Join(dir, name)
		have, err := os.ReadFile(path)
		if err == nil && bytes.Equal(have, want) {
			continue
		}
		if err := replaceFile(path, want); err != nil {
			return "", fmt.Errorf("cannot unpack the sheaf package: %w", err)
		}
	}
	return dir, nil
}

// replaceFile never shows another process half a file. It does not sync, since unpack mends a file that a crash has cut.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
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
