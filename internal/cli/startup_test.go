package cli

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Every command and every child pays for the packages' initialisers. One regular expression with a counted or a Unicode
// class can take milliseconds, so such a one belongs in a sync.OnceValue.
func TestNoPackageIsCostlyToInitialise(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), testkit.Must(os.Executable()), "-test.run=^$")
	cmd.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace := testkit.Must(cmd.CombinedOutput())
	packages := regexp.MustCompile(`(?m)^init (github.com/sheaf-mr/\S+) .* (\d+) bytes`).FindAllSubmatch(trace, -1)
	if len(packages) == 0 {
		t.Fatalf("no initialiser is named in:\n%s", trace)
	}
	for _, found := range packages {
		if bytes := testkit.Must(strconv.Atoi(string(found[2]))); bytes > 256<<10 {
			t.Errorf("%s allocates %d bytes as it initialises", found[1], bytes)
		}
	}
}
