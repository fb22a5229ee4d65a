package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// failsInReduce leaves a shipped file and map output behind, until the file "fixed" exists in the home directory.
const failsInReduce = `sheaf run -i in --mapper 'cat - secret' --reducer 'ls ~ | grep -q fixed || exit 3; cat' --max-attempts 1 --reducers 1`

func withSecrets(t *testing.T) *harness.Sandbox {
	t.Parallel()
	s := harness.New(t)
	s.Bash("umask 077; echo data >in; echo password >secret")
	return s
}

// wantModes checks all that is under dir but what will be published, and returns how many files hold the password.
func wantModes(t *testing.T, dir string, dirs, files fs.FileMode) (copies int) {
	t.Helper()
	testkit.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || strings.HasPrefix(filepath.Base(filepath.Dir(path)), "staging-") {
			return err
		}
		want := dirs
		if !entry.IsDir() {
			want = files
			if strings.Contains(string(testkit.Must(os.ReadFile(path))), "password") {
				copies++
			}
		}
		if mode := testkit.Must(entry.Info()).Mode().Perm(); mode != want {
			t.Errorf("%s has mode %o, want %o", path, mode, want)
		}
		return nil
	}))
	return copies
}

func TestAJobsOwnFilesArePrivateAndItsResultFollowsTheUmask(t *testing.T) {
	for parent, want := range map[string]fs.FileMode{"755": 0o700, "775": 0o700, "2775": 0o770} {
		t.Run(parent, func(t *testing.T) {
			s := withSecrets(t)
			run := "umask 002; " + failsInReduce + " -o shared/out"
			s.Bash("mkdir -m " + parent + " shared; ! (" + run + ")")
			// The shipped file, and the map's output.
			testkit.Equal(t, wantModes(t, s.Path("shared/out/_sheaf"), want, want&^0o111), 2)

			s.Bash("touch ~/fixed; " + run)
			testkit.Equal(t, wantModes(t, s.Path("shared/out"), 0o775, 0o664), 1)
		})
	}
}

func TestNoOtherCopyIsOpenToOtherUsers(t *testing.T) {
	s := withSecrets(t)
	// open lists the files that others can reach and read. A task runs it, while scratch files and spools exist.
	s.Bash(`echo 'find "$HOME"/* ! -perm -o=x -type d -prune -o -type f -perm -o=r -print' >open.sh`)
	seen := s.Bash(`umask 000; cat in | sheaf run -i - --mapper 'cat - secret' --reducer 'cat; sh open.sh' --reducers 1`)
	testkit.Equal(t, seen.Stdout, "data\npassword\n")

	s.Bash("umask 000; ! " + failsInReduce + " -o out; ! sheaf replay out reduce/0 --save-input saved")
	testkit.Equal(t, wantModes(t, s.Path("saved"), 0, 0o600), 1)
}
