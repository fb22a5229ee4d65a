package dircommit

import (
	"os"
	"path/filepath"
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

func kinds() []storagetest.Kind {
	return []storagetest.Kind{{
		Name: "directory", SetUp: setUpDisk,
		Strides: storagetest.Strides{First: 1, Second: 1}, StridesWithFiles: storagetest.Strides{First: 1, Second: 211},
	}}
}

func setUpDisk(t *testing.T) func() storagetest.Medium {
	// Thousands of outputs come and go, which costs several times less in memory than on a disk.
	parent, err := os.MkdirTemp("/dev/shm", "sheaf-protocol") //nolint:usetesting // see above
	if err != nil {
		parent = t.TempDir()
	}
	t.Cleanup(func() { testkit.Check(t, os.RemoveAll(parent)) })
	return func() storagetest.Medium { return onDisk{t: t, output: filepath.Join(parent, "out")} }
}

type onDisk struct {
	t      *testing.T
	output string
}

func (d onDisk) Connect(pause func(string)) storage.Output {
	return outputDir{d.output, before(func(op, path string) error {
		if op != "sync" {
			pause(op + " " + filepath.Base(path))
		}
		return nil
	})}
}

func (d onDisk) FencesParts() bool { return true }
func (d onDisk) Remove()           { testkit.Check(d.t, os.RemoveAll(d.output)) }

func (d onDisk) list(dir string) []os.DirEntry {
	entries, err := os.ReadDir(filepath.Join(d.output, dir))
	testkit.Check(d.t, storage.Ignore(err, os.ErrNotExist))
	return entries
}

func (d onDisk) Write(name, text string) {
	storagetest.Site{T: d.t, Root: d.output}.Write(name, text)
}

// scan returns the result's files below dir, and as litter the protocol's directories and any that are empty.
func (d onDisk) scan(dir string, texts map[string]string) (litter []string) {
	entries := d.list(dir)
	if len(entries) == 0 && dir != "" {
		return []string{dir}
	}
	for _, entry := range entries {
		switch name := filepath.Join(dir, entry.Name()); {
		case !entry.IsDir():
			texts[name] = string(testkit.Must(os.ReadFile(filepath.Join(d.output, name))))
		case storage.MarksOutput(name):
			litter = append(litter, name)
		default:
			litter = append(litter, d.scan(name, texts)...)
		}
	}
	return litter
}

func (d onDisk) Result() map[string]string {
	texts := map[string]string{}
	d.scan("", texts)
	return texts
}

func (d onDisk) Owners() (jobs []string) {
	for _, entry := range d.list(storage.JobsDirName) {
		jobs = append(jobs, entry.Name())
	}
	return jobs
}

func (d onDisk) Litter() []string { return d.scan("", map[string]string{}) }
