package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
)

// TestPytest runs the tests of the Python package, with this checkout's binary on the PATH.
func TestPytest(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), peers.PytestPath(t), "-q")
	cmd.Dir = filepath.Join(harness.Clone(t).Dir, "python")
	cmd.Env = harness.Env(t, t.TempDir())
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("pytest: %v\n%s", err, output)
	}
}
