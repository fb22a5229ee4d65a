package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

func TestEachIsKilledHalfway(t *testing.T) {
	t.Parallel()
	need(t, "ps")
	// Each returns the variables that the script needs for that place.
	places := map[string]func(t *testing.T) []string{
		"locally": func(*testing.T) []string { return nil },
		"on a cluster": func(t *testing.T) []string {
			c := harness.New(t).StartCluster(1)
			c.JoinWorkers(2, "--slots", "2")
			return []string{"SHEAF_CLUSTER=" + c.ClientFile}
		},
		"on S3": func(t *testing.T) []string {
			bucket := s3test.New(t)
			return append(bucket.Env(), "STORE="+bucket.URL("store"))
		},
	}
	for name, prepare := range places {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			harness.Root(t) // A failed build must be reported here, not from within the script.
			variables := prepare(t)
			testscript.Run(t, testscript.Params{
				Files:               []string{"testdata/each_killed.txt"},
				RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					home := filepath.Join(env.WorkDir, ".home")
					env.Setenv("STORE", env.WorkDir)
					env.Vars = append(env.Vars, harness.Env(t, home)...)
					env.Vars = append(env.Vars, variables...)
					return os.Mkdir(home, 0o700)
				},
			})
		})
	}
}

// Each command waits until four have begun, so the job ends only if four slots had work at once.
func TestEachKeepsEverySlotBusyWithAFewSmallFiles(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Bash(`mkdir in begun; touch in/{10..33}`)
	s.Sheaf("each", `touch "$BOX/${1##*/}"; until [[ $(ls "$BOX" | wc -l) -ge 4 ]]; do sleep 0.05; done`,
		"-i", "in", "-o", "out", "--slots", "4", "--env", "BOX="+s.Path("begun"))
	if ran := len(s.List("begun")); ran != 24 {
		t.Errorf("%d files ran", ran)
	}
}
