package dircommit

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// watchOpens returns a function that reports whether all of these directories were opened since its last call.
// That is all that a local disk shows of what makes an NFS client ask its server.
func watchOpens(t *testing.T, dirs ...string) (allOpened func() bool) {
	fd := testkit.Must(unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC))
	t.Cleanup(func() { unix.Close(fd) })
	var watches []int
	for _, dir := range dirs {
		watches = append(watches, testkit.Must(unix.InotifyAddWatch(fd, dir, unix.IN_OPEN)))
	}
	return func() bool {
		unopened := slices.Clone(watches)
		events := make([]byte, 64<<10)
		n, _ := unix.Read(fd, events)
		for events = events[:max(n, 0)]; len(events) > 0; {
			watch, nameLength := int(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[12:])
			if nameLength == 0 {
				unopened = slices.DeleteFunc(unopened, func(w int) bool { return w == watch })
			}
			events = events[unix.SizeofInotifyEvent+nameLength:]
		}
		return len(unopened) == 0
	}
}

func TestACommitRevalidatesItsFenceForEachChange(t *testing.T) {
	output := filepath.Join(t.TempDir(), "out")
	start(t, output, "old", "", 3).finish(t, "2-1")
	job := start(t, output, "new", "", 2)
	allOpened := watchOpens(t, filepath.Dir(job.dir()), job.dir())
	renames := 0
	testkit.Check(t, job.on(disk{intercept: func(op, path string, act func() error) error {
		if op != "rename" {
			return act()
		}
		renames++
		allOpened()
		err := act()
		if !allOpened() {
			t.Errorf("%s was renamed by a path that may be cached", path)
		}
		return err
	}}).commit("2-1"))
	testkit.Equal(t, renames, 6) // the fence; the old _SUCCESS and one old part; two parts and _SUCCESS
}

func TestAWorkerRevalidatesThePathToANewJob(t *testing.T) {
	output := filepath.Join(t.TempDir(), "out")
	job := start(t, output, "job", "", 0)
	allOpened := watchOpens(t, filepath.Dir(output), output, filepath.Dir(job.dir()), job.dir())
	testkit.Must(New(output).ForJob(t.Context(), "job"))
	testkit.Equal(t, allOpened(), true)
}

func TestOnlyAJobInAnAllocationSyncsItsMapOutput(t *testing.T) {
	for inAllocation, want := range map[bool][]string{false: nil, true: {"sync file", "sync ."}} {
		output := filepath.Join(t.TempDir(), "out")
		owner := &model.Owner{Format: model.SpecFormat, Job: "job", StateDir: "/state", InAllocation: inAllocation}
		testkit.Check(t, New(output).Take(t.Context(), owner, "", nil))
		var log []string
		shuffle := forJob(output, "job").inDir(storage.ShuffleName)
		job := testkit.Must(outputDir{output, record(shuffle, &log)}.ForJob(t.Context(), "job"))
		claim := &model.Claim{Attempt: "1-1"}
		sink := testkit.Must(job.Shuffle().Create(t.Context(), claim))
		testkit.Must(sink.Finish())
		testkit.Check(t, sink.Close())
		if inAllocation {
			want[0] = "sync " + storage.AttemptFileName(claim)
		}
		testkit.Equal(t, log, want)
		testkit.Equal(t, job.Local(), !inAllocation)
	}
}
