// Package storagetest holds what the tests of both commit protocols share: a Site, on which a test plays client and
// worker, and the scenarios that stop one process before each of its operations while a rival runs.
package storagetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// WantError fails the test unless the error holds the text.
func WantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// WantClass fails the test unless the error is a problem of this class.
func WantClass(t *testing.T, err error, class model.Problem_Class) {
	t.Helper()
	if got := model.AsProblem(err, model.Problem_CLASS_UNSPECIFIED).GetClass(); got != class {
		t.Fatalf("got %v (%v), want %v", got, err, class)
	}
}

// Create makes files that hold their own names. "a/" is a directory, and "a -> b" a link.
func Create(t testing.TB, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		name, target, link := strings.Cut(name, " -> ")
		path := filepath.Join(dir, name)
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		switch {
		case link:
			testkit.Check(t, os.Symlink(target, path))
		case strings.HasSuffix(name, "/"):
			testkit.Check(t, os.MkdirAll(path, 0o777))
		default:
			testkit.Check(t, os.WriteFile(path, []byte(name), 0o666))
		}
	}
}

// Contents maps each entry of dir to its text, or to "/" for a directory.
func Contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testkit.Check(t, err)
	all := map[string]string{}
	for _, entry := range entries {
		all[entry.Name()] = "/"
		if !entry.IsDir() {
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			testkit.Check(t, err)
			all[entry.Name()] = string(data)
		}
	}
	return all
}
