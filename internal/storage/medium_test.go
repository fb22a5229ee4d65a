package storage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A medium is one new output on some kind of storage. It is all that the protocol's tests know of that kind.
type medium interface {
	// connect gives one process its access. It calls pause before each operation that another process could tell
	// from the next, and on the goroutine that asked for it.
	connect(pause func(op string)) access
	// result returns the text of the parts and of _SUCCESS, by name.
	result() map[string]string
	// owners returns the jobs that the output's marker names.
	owners() []string
	// litter returns the names of all else that is there.
	litter() []string
	// fencesParts says that a commit which has been outrun cannot even put a winner's part in place.
	fencesParts() bool
}

// An access is what clients and workers do with an output.
type access interface {
	inspect() (OutputState, error)
	take(job, replace string) error
	attach(job string) oldBackend
}

type kindOfMedium struct {
	open func(*testing.T) (_ medium, remove func())
	// Without -every, the first and the second process are stopped only at every so many operations.
	firstStride, secondStride int
}

var media = map[string]kindOfMedium{
	"like-minio": {openPrefix("like-minio"), 2, 17},
	"gofakes3":   {openPrefix("gofakes3"), 7, 23},
	"minio":      {openPrefix("minio"), 17, 43},
	"seaweedfs":  {openPrefix("seaweedfs"), 29, 53},

	"like-open-seaweedfs": {openPrefix("like-open-seaweedfs"), 5, 23},
	"open-seaweedfs":      {openPrefix("open-seaweedfs"), 29, 53},

	"directory": {firstStride: 1, secondStride: 1, open: func(t *testing.T) (medium, func()) {
		// Thousands of outputs come and go, which costs several times less in memory than on a disk.
		parent, err := os.MkdirTemp("/dev/shm", "sheaf-protocol") //nolint:usetesting // see above
		if err != nil {
			parent = t.TempDir()
		}
		testkit.Check(t, err)
		return onDisk{t: t, output: filepath.Join(parent, "out")}, func() { testkit.Check(t, os.RemoveAll(parent)) }
	}},
}

type onDisk struct {
	t      *testing.T
	output string
	disk   disk
}

func (d onDisk) connect(pause func(string)) access {
	d.disk = before(func(op, path string) error {
		if op != "sync" {
			pause(op + " " + filepath.Base(path))
		}
		return nil
	})
	return d
}

func (d onDisk) inspect() (OutputState, error) { return d.disk.inspect(d.output) }

func (d onDisk) take(job, replace string) error {
	return ForJob(d.output, job).on(d.disk).take(&model.Owner{Job: job}, replace, nil)
}

func (d onDisk) attach(job string) oldBackend { return directory{ForJob(d.output, job).on(d.disk)} }

func (d onDisk) fencesParts() bool { return true }

func (d onDisk) list(dir string) []os.DirEntry {
	entries, err := os.ReadDir(filepath.Join(d.output, dir))
	testkit.Check(d.t, ignore(err, os.ErrNotExist))
	return entries
}

func (d onDisk) result() map[string]string {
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

func (d onDisk) owners() (jobs []string) {
	for _, entry := range d.list(markerName) {
		jobs = append(jobs, entry.Name())
	}
	return jobs
}

func (d onDisk) litter() (names []string) {
	for _, entry := range d.list("") {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}
