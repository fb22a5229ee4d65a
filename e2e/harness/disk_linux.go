package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

const ownMountsVariable = "SHEAF_E2E_OWN_MOUNTS"

var errNoMounts = errors.New("TestMain has not called OwnMounts")

// OwnMounts comes first in the TestMain of a package that makes disks. If it has the privilege, it starts the program
// over with mounts of its own, which the machine never sees and which cannot outlast it.
func OwnMounts() {
	pid := strconv.Itoa(os.Getpid())
	if os.Getenv(ownMountsVariable) == pid {
		// Hosts see the disks that are made after them.
		errNoMounts = syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, "")
		return
	}
	if err := leave(0); err != nil {
		errNoMounts = fmt.Errorf("mounts need root: %w", err)
		return
	}
	panic(syscall.Exec("/proc/self/exe", os.Args, append(os.Environ(), ownMountsVariable+"="+pid)))
}

// CanMount says why NewDisk would skip, if it would.
func CanMount() error { return errNoMounts }

// A Disk is a small file system in memory.
type Disk struct {
	t   testing.TB
	dir string
}

// NewDisk mounts one at dir, until the test ends.
func NewDisk(t testing.TB, dir string) *Disk {
	t.Helper()
	if err := CanMount(); err != nil {
		t.Skip(err)
	}
	testkit.Check(t, os.MkdirAll(dir, 0o700))
	// etcd maps a sparse file of 16 MiB when it starts again, which in memory takes all of that.
	testkit.Check(t, syscall.Mount("sheaf-e2e", dir, "tmpfs", 0, "size=32m,nr_inodes=512,mode=700"))
	t.Cleanup(func() { testkit.Check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return &Disk{t, dir}
}

// Fill leaves no room for another byte, and with inodes, for another file. Until free, deleting makes no room either.
func (d *Disk) Fill(inodes bool) (free func()) {
	d.t.Helper()
	var held []*os.File
	_ = filepath.WalkDir(d.dir, func(path string, _ fs.DirEntry, _ error) error {
		if file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil { // it may have gone since
			held = append(held, file)
		}
		return nil
	})
	// The ballast has no name, so nobody trips over it.
	create := func() (*os.File, error) {
		file, err := os.OpenFile(d.dir, os.O_WRONLY|unix.O_TMPFILE, 0o600)
		if err == nil {
			held = append(held, file)
		}
		return file, err
	}
	ballast, err := create()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	for more := inodes; more; more = err == nil {
		_, err = create()
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling %s: %v", d.dir, err)
	}
	free = func() {
		for _, file := range held {
			file.Close()
		}
	}
	d.t.Cleanup(free)
	return free
}
