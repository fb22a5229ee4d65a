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

func kinds() []storagetest.Kind {
	return []storagetest.Kind{{Name: "directory", SetUp: setUpDisk, FirstStride: 1, SecondStride: 1}}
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

func (d onDisk) Result() map[string]string {
	texts := map[string]string{}
	for _, entry := range d.list("") {
		if !entry.IsDir() {
			data, err := os.ReadFile(filepath.Join(d.output, entry.Name()))
			testkit.Check(d.t, err)
			texts[entry.Name()] = string(data)
		}
	}
	return texts
}

func (d onDisk) Owners() (jobs []string) {
	for _, entry := range d.list(storage.JobsDirName) {
		jobs = append(jobs, entry.Name())
	}
	return jobs
}

func (d onDisk) Litter() (names []string) {
	for _, entry := range d.list("") {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}
