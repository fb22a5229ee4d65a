package dircommit

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestProtocolAgainstASuccessor(t *testing.T) { storagetest.AgainstASuccessor(t, kinds()) }

func TestProtocolAgainstASecondJob(t *testing.T) { storagetest.AgainstASecondJob(t, kinds()) }

func TestProtocolAgainstASecondJobThatFreezesToo(t *testing.T) {
	storagetest.AgainstASecondJobThatFreezesToo(t, kinds())
}

func TestProtocolWithFiles(t *testing.T) { storagetest.WithFiles(t, kinds()) }

func TestProtocolWithReuse(t *testing.T) { storagetest.WithReuse(t, kinds()) }

func kinds() []storagetest.Kind {
	return []storagetest.Kind{{
		Name: "directory", SetUp: setUpDisk,
		Strides: storagetest.Strides{First: 1, Second: 1}, StridesWithFiles: storagetest.Strides{First: 1, Second: 211},
	}}
}

func setUpDisk(t *testing.T) func() storagetest.Medium {
	parent := inMemory(t)
	return func() storagetest.Medium { return &onDisk{t: t, output: filepath.Join(parent, "out")} }
}

// onDisk looks at the output again only after an operation that may have changed it, since looking is most of a test's work.
type onDisk struct {
	t      *testing.T
	output string
	// texts and owners are nil until they are needed again.
	texts  map[string]string
	owners []string
}

func (d *onDisk) Connect(pause func(string)) storage.Output {
	return outputDir{d.output, before(func(op, path string) error {
		if op == "sync" {
			return nil
		}
		pause(op + " " + filepath.Base(path))
		if op == "stat" || op == "list" || op == "open" || op == "read" {
			return nil
		}
		d.owners = nil
		if op == "rename" || !strings.HasPrefix(filepath.Clean(path), d.output+"/"+storage.JobsDirName) {
			d.texts = nil
		}
		return nil
	})}
}

func (d *onDisk) FencesParts() bool { return true }
func (d *onDisk) Remove()           { testkit.Check(d.t, os.RemoveAll(d.output)) }

func (d *onDisk) list(dir string) []os.DirEntry {
	entries, err := os.ReadDir(filepath.Join(d.output, dir))
	testkit.Check(d.t, storage.Ignore(err, os.ErrNotExist))
	return entries
}

func (d *onDisk) Write(name, text string) {
	storagetest.Site{T: d.t, Root: d.output}.Write(name, text)
	d.texts = nil
}

// scan returns the result's files below dir, and as litter the kept files, the protocol's directories and any that are empty.
func (d *onDisk) scan(dir string, texts map[string]string) (litter []string) {
	entries := d.list(dir)
	if len(entries) == 0 && dir != "" {
		return []string{dir}
	}
	for _, entry := range entries {
		switch name := filepath.Join(dir, entry.Name()); {
		case dir == storage.KeptDirName, entry.IsDir() && storage.MarksOutput(name):
			litter = append(litter, name)
		case entry.IsDir():
			litter = append(litter, d.scan(name, texts)...)
		default:
			texts[name] = string(testkit.Must(os.ReadFile(filepath.Join(d.output, name))))
		}
	}
	return litter
}

func (d *onDisk) Result() map[string]string {
	if d.texts == nil {
		d.texts = map[string]string{}
		d.scan("", d.texts)
	}
	return maps.Clone(d.texts)
}

func (d *onDisk) Owners() []string {
	if d.owners == nil {
		d.owners = []string{}
		for _, entry := range d.list(storage.JobsDirName) {
			d.owners = append(d.owners, entry.Name())
		}
	}
	return d.owners
}

// Litter also makes sure that no change has gone unseen.
func (d *onDisk) Litter() []string {
	texts := map[string]string{}
	litter := d.scan("", texts)
	testkit.Equal(d.t, texts, d.Result())
	return litter
}
