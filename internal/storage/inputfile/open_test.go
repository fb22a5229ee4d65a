package inputfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestInputThatChangesIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		change func(path string) error
		class  model.Problem_Class
	}{
		"grown":     {func(p string) error { return os.Truncate(p, 100) }, model.Problem_CLASS_PERMANENT},
		"rewritten": {func(p string) error { return os.Chtimes(p, time.Time{}, time.Unix(1, 0)) }, model.Problem_CLASS_PERMANENT},
		"removed":   {os.Remove, model.Problem_CLASS_PERMANENT},
		"a pipe":    {func(p string) error { return errors.Join(os.Remove(p), syscall.Mkfifo(p, 0o666)) }, model.Problem_CLASS_PERMANENT},
		"unmounted": {func(p string) error { return os.RemoveAll(filepath.Dir(p)) }, model.Problem_CLASS_UNFIT},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			storagetest.Create(t, dir, "in/x.log")
			files, err := List(t.Context(), []string{dir}, "")
			testkit.Check(t, err)
			head, err := format.Head(func(offset, length int64) (io.ReadCloser, error) { return Read(t.Context(), files[0], offset, length) }, files[0], 4)
			testkit.Check(t, errors.Join(err, Opener{Local: true}.Unchanged(t.Context(), files[0])))
			testkit.Equal(t, string(head), "in/x")

			testkit.Check(t, c.change(files[0].Path))
			_, openErr := Open(files[0])
			for _, err := range []error{openErr, Opener{Local: true}.Unchanged(t.Context(), files[0])} {
				storagetest.WantClass(t, err, c.class)
				storagetest.WantError(t, err, files[0].Path)
			}
		})
	}
}
