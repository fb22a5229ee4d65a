//go:build linux

package chaos

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

const success, jobsDir = "_SUCCESS", "_sheaf"

func partName(i int) string { return fmt.Sprintf("part-%05d", i) }

// A watch gets every change to an output from the kernel, in order. So it sees a part that changes beside _SUCCESS
// however short the moment is.
type watch struct {
	fd     int
	stands bool
}

func newWatch(t *testing.T, dir string) *watch {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	if err == nil {
		t.Cleanup(func() { syscall.Close(fd) })
		_, err = syscall.InotifyAddWatch(fd, dir, syscall.IN_MOVE|syscall.IN_CREATE|syscall.IN_DELETE|syscall.IN_MODIFY)
	}
	if err != nil {
		t.Fatalf("watching %s: %v", dir, err)
	}
	_, err = os.Stat(filepath.Join(dir, success))
	return &watch{fd: fd, stands: err == nil}
}

// news says whether a new _SUCCESS stands, and whether the result has changed at all, since the last call.
func (w *watch) news() (arrived, changed bool, err error) {
	var buffer [4096]byte
	for {
		n, err := syscall.Read(w.fd, buffer[:])
		if errors.Is(err, syscall.EAGAIN) {
			return arrived, changed, nil
		} else if err != nil {
			return false, false, err
		}
		for events := buffer[:n]; len(events) > 0; {
			mask, end := binary.NativeEndian.Uint32(events[4:]), syscall.SizeofInotifyEvent+binary.NativeEndian.Uint32(events[12:])
			name := strings.TrimRight(string(events[syscall.SizeofInotifyEvent:end]), "\x00")
			events = events[end:]
			switch {
			case name == "":
				return false, false, errors.New("the directory itself has gone, or events were lost")
			case name == success:
				w.stands = mask&(syscall.IN_MOVED_FROM|syscall.IN_DELETE) == 0
				arrived, changed = w.stands, true
			case !strings.HasPrefix(name, jobsDir) && name != keptDir && w.stands:
				return false, false, fmt.Errorf("%s changed beside it", name)
			}
		}
	}
}

// A sandbox is the place that all machines mount.
type sandbox struct {
	*harness.Sandbox
	t *testing.T
}

func (s sandbox) locate(name string) string { return s.Path(name) }

// Contents leaves out what is removed while it reads, as a job's own files may be.
func (s sandbox) Contents(dir string) map[string]string {
	texts := map[string]string{}
	root := os.DirFS(s.Path(dir))
	_ = fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, _ error) error {
		if text, err := fs.ReadFile(root, name); err == nil {
			texts[name] = string(text)
		}
		return nil
	})
	return texts
}

func (s sandbox) watch(output string) watcher {
	if err := os.MkdirAll(s.Path(output), 0o777); err != nil {
		s.t.Fatal(err)
	}
	return newWatch(s.t, s.Path(output))
}

func (s sandbox) peek(output, suffix string) (parts []string) {
	for {
		text, err := os.ReadFile(filepath.Join(s.Path(output), partName(len(parts))+suffix))
		if err != nil {
			return parts
		}
		parts = append(parts, string(text))
	}
}

func TestTheWatchSeesAPartChangeBesideSuccess(t *testing.T) {
	for order, wrong := range map[string]bool{
		"part-00000 _SUCCESS":                      false,
		"_SUCCESS -_SUCCESS part-00000 _SUCCESS":   false,
		"_SUCCESS part-00000":                      true,
		"part-00000 _SUCCESS -part-00000 _SUCCESS": true,
	} {
		dir := t.TempDir()
		w := newWatch(t, dir)
		for name := range strings.FieldsSeq(order) {
			var err error
			if name, gone := strings.CutPrefix(name, "-"); gone {
				err = os.Remove(filepath.Join(dir, name))
			} else {
				err = os.WriteFile(filepath.Join(dir, name), nil, 0o666)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if arrived, _, err := w.news(); (err != nil) != wrong || arrived == wrong {
			t.Errorf("after %s: arrived %t, %v", order, arrived, err)
		}
	}
}
