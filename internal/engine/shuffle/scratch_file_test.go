package shuffle

import (
	"errors"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestTroubleWithAScratchFileIsTheMachines(t *testing.T) {
	file := testkit.Must(NewScratchFile(t.TempDir()))
	testkit.Check(t, file.Close())
	_, writeErr := file.WriteAt([]byte("a"), 0)
	_, readErr := file.ReadAt(make([]byte, 1), 0)
	for _, err := range []error{writeErr, readErr} {
		if _, ok := errors.AsType[*ScratchError](err); !ok {
			t.Errorf("got %v, which would be blamed on the job", err)
		}
	}
}
