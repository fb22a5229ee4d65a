package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// TestScripts runs the stories in testdata/script. Beyond testscript's own commands they have:
//
//	exits STATUS PROGRAM ARGS…   run a program, which must end with exactly this status
//	await REGEXP PROGRAM ARGS…   run a program again and again, until its stdout matches
//	parts DIR                    check that DIR is a finished output, and put its joined parts on stdout
//	unpublished DIR              check that DIR, if it exists, holds no part and no _SUCCESS
//	dead FILE                    wait for the end of the processes whose ids are in FILE
//	[tmpfs]                      holds if a test may mount a tmpfs in a namespace of its own
//
// $CLONE is the root of the checkout.
func TestScripts(t *testing.T) {
	t.Parallel()
	root := harness.Root(t) // a failed build must be reported here, not from within a script
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Vars = append(env.Vars, harness.Env(t, home)...)
			env.Setenv("CLONE", root)
			return os.Mkdir(home, 0o700)
		},
		Condition: func(name string) (bool, error) {
			if name != "tmpfs" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).Run() == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": command(2, exits), "await": command(2, await), "parts": command(1, parts),
			"unpublished": command(1, unpublished), "dead": command(1, dead),
		},
	})
}

func command(leastArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command takes no ! and at least %d arguments", leastArgs)
		}
		run(ts, args)
	}
}

func exits(ts *testscript.TestScript, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func await(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	if !testkit.Eventually(func() bool {
		return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	}) {
		ts.Fatalf("stdout never matched")
	}
}

func parts(ts *testscript.TestScript, args []string) {
	entries, err := os.ReadDir(ts.MkAbs(args[0]))
	ts.Check(err)
	if len(entries) < 2 || entries[0].Name() != "_SUCCESS" || ts.ReadFile(filepath.Join(args[0], "_SUCCESS")) != "" {
		ts.Fatalf("want an empty _SUCCESS and parts, got %v", entries)
	}
	for i, entry := range entries[1:] {
		if want := fmt.Sprintf("part-%05d", i); entry.Name() != want {
			ts.Fatalf("found %s, want %s", entry.Name(), want)
		}
		fmt.Fprint(ts.Stdout(), ts.ReadFile(filepath.Join(args[0], entry.Name())))
	}
}

func unpublished(ts *testscript.TestScript, args []string) {
	entries, err := os.ReadDir(ts.MkAbs(args[0]))
	if !errors.Is(err, os.ErrNotExist) {
		ts.Check(err)
	}
	for _, entry := range entries {
		// A process that dies while it takes the output leaves its draft, which the next job removes.
		if entry.Name() != "_sheaf" && !strings.HasPrefix(entry.Name(), "_sheaf.new-") {
			ts.Fatalf("%s holds %s", args[0], entry.Name())
		}
	}
}

func dead(ts *testscript.TestScript, args []string) {
	ids := strings.Fields(ts.ReadFile(args[0]))
	if len(ids) == 0 {
		ts.Fatalf("%s names no process", args[0])
	}
	for _, id := range ids {
		pid, err := strconv.Atoi(id)
		ts.Check(err)
		if !testkit.Eventually(func() bool { return !harness.Alive(pid) }) {
			ts.Fatalf("process %d lives on", pid)
		}
	}
}
