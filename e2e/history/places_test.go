package history

import (
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

// A place is a directory or a bucket.
type place interface {
	Write(name, text string)
	Remove(name string)
	// Contents returns the text of every file below a name that ends with a slash.
	Contents(dir string) map[string]string
	// writeAt gives a file the modification time that a number stands for, if the place has such times.
	writeAt(name, text string, modified int)
	has(name string) bool
	// locate returns the name under which Sheaf finds it.
	locate(name string) string
}

type directory struct {
	*harness.Sandbox
	t *testing.T
}

func (d directory) Contents(dir string) map[string]string {
	texts := map[string]string{}
	err := fs.WalkDir(os.DirFS(d.Path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			texts[name] = d.Read(dir + name)
		}
		return err
	})
	if err != nil {
		d.t.Fatal(err)
	}
	return texts
}

func (d directory) writeAt(name, text string, modified int) {
	d.Write(name, text)
	if err := os.Chtimes(d.Path(name), time.Time{}, time.Unix(1e9+int64(modified), 0)); err != nil {
		d.t.Fatal(err)
	}
}

func (d directory) has(name string) bool {
	_, err := os.Stat(d.Path(name))
	return err == nil
}

func (d directory) locate(name string) string { return name }

type bucket struct{ *s3test.Server }

func (b bucket) writeAt(name, text string, _ int) { b.Write(name, text) }

func (b bucket) has(name string) bool {
	_, exists := b.Read(name)
	return exists
}

func (b bucket) locate(name string) string { return b.URL(name) }
