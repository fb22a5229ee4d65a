package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// noted begins a command that notes each of its starts, and the id of its shell.
const noted = `echo "$SHEAF_TASK $$" >>"$BOX/starts"; `

// fourMaps writes the input of a job with four map tasks and one reducer, and returns its command line.
func fourMaps(s *harness.Sandbox, mapper string, more ...string) []string {
	s.Write("in", "a\nb\nc\nd\n")
	s.Write("starts", "")
	return append([]string{
		"run", "-i", "in", "-o", "out", "--split-size", "2B", "--reducers", "1", "--env", "BOX=" + s.Dir, "--mapper", noted + mapper,
	}, more...)
}

// shellsOf returns the shell of each start of a task.
func shellsOf(s *harness.Sandbox, task string) (shells []int) {
	for line := range strings.Lines(s.Read("starts")) {
		var shell int
		if _, err := fmt.Sscanf(line, task+" %d\n", &shell); err == nil {
			shells = append(shells, shell)
		}
	}
	return shells
}

func wantMapStarts(t *testing.T, s *harness.Sandbox, want ...int) {
	t.Helper()
	var got []int
	for task := range want {
		got = append(got, len(shellsOf(s, fmt.Sprint("map/", task))))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the maps started %v times, want %v", got, want)
	}
}

// mapFiles returns the paths of the shuffle files of the map tasks that match a pattern.
func mapFiles(s *harness.Sandbox, task string) []string {
	paths, _ := filepath.Glob(s.Path("out/_sheaf/*/shuffle/0." + task + ".*"))
	return paths
}

func TestAStalledAttemptIsKilledAndTriedAgain(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	// Map 1 spins once, and writes what is no status. Map 2 outlasts the time-out, and says so.
	run := s.Start(fourMaps(s, `
		if [ $SHEAF_TASK = map/1 ] && mkdir "$BOX/once" 2>&-; then while :; do echo going round >&2; sleep 0.2; done; fi
		if [ $SHEAF_TASK = map/2 ]; then until [ -e "$BOX/go" ]; do echo reporter:status:busy >&2; sleep 0.2; done; fi
		cat`, "--stall-timeout", "5s", "--no-backups", "--slots", "4")...)
	run.Await("map/1 has started again", func() bool { return len(shellsOf(s, "map/1")) > 1 })
	testkit.Await(t, "the stalled command is dead", func() bool { return !harness.Alive(shellsOf(s, "map/1")[0]) })
	s.Write("go", "")
	mentions(t, run.Wait(0).Stderr, "Retried after 1 failed attempt")
	sameText(t, "the output", s.Parts("out")[0], s.Read("in"))
	wantMapStarts(t, s, 1, 2, 1, 1)
	mentions(t, s.Sheaf("logs", "out", "map/1").Stdout, "failed", "stalled", "--stall-timeout", "reporter:status:", "going round")
}

func TestTimeInWhichSheafIsFrozenIsNoStall(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	run := s.Start(fourMaps(s, `until [ -e "$BOX/go" ]; do echo reporter:status:busy >&2; sleep 0.2; done; cat`,
		"--stall-timeout", "5s", "--no-backups", "--slots", "1", "--max-attempts", "1")...)
	run.Await("map/0 has started", func() bool { return len(shellsOf(s, "map/0")) > 0 })
	wake := freeze(t, run.Pid(), shellsOf(s, "map/0")[0])
	s.Bash("sleep 7")
	wake()
	s.Write("go", "")
	run.Wait(0)
	wantMapStarts(t, s, 1, 1, 1, 1)
}

func TestAStragglersBackupWinsAndTheLoserIsKilled(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	s := c.Client
	c.JoinWorkers(2, "--slots", "3")
	// With no reducers the loser has a part staged. Maps 2 and 3 hold the job back, to show what is left before
	// clean-up. So only map 0 has won before the backup, and no worker can seem too slow to be given it.
	run := c.StartClient(fourMaps(s, `
		if [ $SHEAF_TASK = map/1 ] && mkdir "$BOX/once" 2>&-; then seq 100000; sleep 600; fi
		case $SHEAF_TASK in map/[23]) until [ -e "$BOX/go" ]; do sleep 0.2; done; esac
		cat`, "--reducers", "0", "--max-attempts", "1")...)
	run.Await("two maps have won", func() bool {
		return len(shellsOf(s, "map/1")) > 1 && s.Status("status", "out").Stage("map").Done == 2
	})
	run.Await("the loser and its file are gone", func() bool {
		staged, _ := filepath.Glob(s.Path("out/_sheaf/*/staging-/0.1.*"))
		return len(staged) == 1 && !slices.ContainsFunc(shellsOf(s, "map/1"), harness.Alive)
	})
	s.Write("go", "")
	run.Wait(0)
	sameText(t, "the output", strings.Join(s.Parts("out"), ""), s.Read("in"))
	mentions(t, s.Sheaf("logs", "out", "map/1").Stdout, ": outrun after ", "another attempt finished first")
}

func TestABackupThatLosesIsOutrun(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	s := c.Client
	c.JoinWorkers(2, "--slots", "3")
	// As above, only map 0 wins before the backup. The first attempt at map 1 ends once its backup has started.
	c.StartClient(fourMaps(s, `
		if [ $SHEAF_TASK = map/1 ] && ! mkdir "$BOX/once" 2>&-; then touch "$BOX/go"; sleep 600; fi
		[ $SHEAF_TASK = map/0 ] || until [ -e "$BOX/go" ]; do sleep 0.2; done
		cat`, "--reducers", "0", "--max-attempts", "1")...).Wait(0)
	mentions(t, s.Sheaf("logs", "out", "map/1").Stdout, ": succeeded after ", ": outrun after ")
}

func TestOnlyMapsWhoseFilesAreDamagedRunAgain(t *testing.T) {
	t.Parallel()
	flip := func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		data[0] ^= 1
		return os.WriteFile(path, data, 0o666)
	}
	for name, c := range map[string]struct {
		tasks  string
		damage func(string) error
		starts []int
	}{
		"one is deleted":    {"1", os.Remove, []int{1, 2, 1, 1}},
		"a bit is flipped":  {"1", flip, []int{1, 2, 1, 1}},
		"three are deleted": {"[012]", os.Remove, []int{2, 2, 2, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			run := s.Start(fourMaps(s, `if [ $SHEAF_TASK = map/3 ]; then until [ -e "$BOX/go" ]; do sleep 0.1; done; fi; cat`,
				"--no-backups", "--slots", "1", "--max-attempts", "1")...)
			run.Await("the last map has started", func() bool { return len(shellsOf(s, "map/3")) > 0 })
			for _, path := range mapFiles(s, c.tasks) {
				if err := c.damage(path); err != nil {
					t.Fatal(err)
				}
			}
			s.Write("go", "")
			run.Wait(0)
			sameText(t, "the output", s.Parts("out")[0], s.Read("in"))
			wantMapStarts(t, s, c.starts...)
			if attempts := s.Status("status", "out").Stage("reduce").Attempts; attempts != 2 {
				t.Errorf("the reducer took %d attempts, want one to find the damage and one to succeed", attempts)
			}
		})
	}
}

func TestAMapThatAnswersDifferentlyVoidsWhatWasMadeFromIt(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	// Map 0 gives every part its attempt's name. Once the first reducer has its input, it deletes that map's file,
	// which is too large for the worker to have cached.
	s.Sheaf(fourMaps(s, `if [ $SHEAF_TASK = map/0 ]; then seq 20000 | sed "s/$/ $SHEAF_ATTEMPT/"; fi`,
		"--reducer", noted+`cut -d' ' -f2 | uniq; if mkdir "$BOX/once" 2>&-; then rm "$BOX"/out/_sheaf/*/shuffle/0.0.*; fi`,
		"--reducers", "2", "--no-backups", "--slots", "1", "--max-attempts", "1")...)
	wantMapStarts(t, s, 2, 1, 1, 1)
	if parts, runs := s.Parts("out"), len(shellsOf(s, "reduce/0")); parts[0] == "" || parts[0] != parts[1] || runs != 2 {
		t.Errorf("the parts were made from %q, and the first reducer ran %d times", parts, runs)
	}
}

func TestABadWorkerRestsWhileTheJobFinishesOnAnother(t *testing.T) {
	t.Parallel()
	// With no bash to be found, a worker is unfit.
	for verdict, flaw := range map[string]string{"failed": "BROKEN=1", "lost": "PATH=/nowhere"} {
		t.Run(verdict, func(t *testing.T) {
			t.Parallel()
			const tasks = 40
			c := harness.New(t).StartCluster(1)
			s, machine := c.Client, harness.New(t)
			machine.Env = append(machine.Env, flaw)
			bad := machine.Start("worker", "--cluster", c.File("worker"), "--name", "bad", "--slots", "1")
			setbacks := func() int { return strings.Count(bad.Stderr(), "did not succeed") }
			c.StartWorker("--slots", "1")
			c.AwaitWorkers(2)
			s.Write("in", strings.Repeat("x\n", tasks))
			run := c.StartClient("run", "-i", "in", "-o", "out", "--split-size", "2B", "--reducers", "0", "--max-attempts", "2", "--no-backups",
				"--env", "GO="+s.Path("go"), "--mapper", `[ -z "$BROKEN" ] || exit 1; until sleep 0.05; [ -e "$GO" ]; do :; done; cat`)
			run.Await("an attempt has gone wrong", func() bool { return setbacks() > 0 })
			s.Write("go", "")
			run.Wait(0)
			sameText(t, "the output", strings.Join(s.Parts("out"), ""), s.Read("in"))
			mentions(t, s.Sheaf("logs", "out").Stdout, ": "+verdict, "on bad")
			// Without a back-off it would spoil nearly every task, since it is done with each at once.
			if n := setbacks(); n > tasks/2 {
				t.Errorf("%d attempts went wrong on the bad worker", n)
			}
		})
	}
}
