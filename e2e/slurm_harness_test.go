package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A slurmUser is on the login node of scripts/with-slurm. Tests run at once, so each keeps to nodes of its own.
type slurmUser struct {
	*harness.Sandbox
	t *testing.T
	// cluster is the script's directory, and home the user's.
	cluster, home string
}

func onSlurm(t *testing.T) slurmUser {
	cluster := os.Getenv("SHEAF_TEST_SLURM")
	if cluster == "" {
		t.Skip("needs scripts/with-slurm")
	}
	t.Parallel()
	u := slurmUser{Sandbox: harness.New(t), t: t, cluster: cluster}
	u.Env = append(u.Env, "SLURM_CONF="+os.Getenv("SLURM_CONF"))
	u.home = u.sh(`echo "$HOME"`)
	return u
}

func (u slurmUser) sh(script string) string {
	u.t.Helper()
	return strings.TrimSpace(u.Bash(script).Stdout)
}

// A batch is one sbatch.
type batch struct {
	slurmUser
	id string
}

func (u slurmUser) sbatch(options, command string) batch {
	u.t.Helper()
	args := append(strings.Fields(options), "--parsable", "--open-mode=append", "--wrap", command)
	b := batch{u, strings.TrimSpace(u.StartProgram("sbatch", args...).Wait(0).Stdout)}
	u.t.Cleanup(func() {
		if u.t.Failed() {
			u.t.Logf("Slurm job %s printed:\n%s", b.id, b.output())
			log, _ := filepath.Glob(filepath.Join(u.home, "state/sheaf/*/log"))
			for _, path := range log {
				u.t.Logf("%s:\n%s", path, testkit.Must(os.ReadFile(path)))
			}
		}
	})
	return b
}

func (b batch) output() string {
	text, _ := os.ReadFile(b.Path("slurm-" + b.id + ".out"))
	return string(text)
}

func (b batch) state() string { return b.sh("sleep 0.2; squeue -h -t all -o %T -j " + b.id) }

// ends waits for the job's end in this state, and returns what it has printed.
func (b batch) ends(want string) string {
	b.t.Helper()
	var state string
	testkit.Await(b.t, "Slurm job "+b.id+" has ended", func() bool {
		state = b.state()
		return !slices.Contains([]string{"PENDING", "RUNNING", "COMPLETING"}, state)
	})
	testkit.Equal(b.t, state, want)
	return b.output()
}

// await fails at once if the job does.
func (b batch) await(what string, holds func() bool) {
	b.t.Helper()
	testkit.Await(b.t, what, func() bool {
		if state := b.state(); state == "FAILED" {
			b.t.Fatalf("Slurm job %s has failed before %s", b.id, what)
		}
		return holds()
	})
}

// powerOff kills all of a node's processes at once. Slurm would take minutes to notice, so it is told.
func (u slurmUser) powerOff(node string) {
	u.t.Helper()
	u.sh(fmt.Sprintf(`cd %q; touch %[2]s.off; kill -9 "$(cat %[2]s.pid)"`, u.cluster, node))
	testkit.Await(u.t, node+" is off", func() bool { return len(u.processes("SLURMD_NODENAME="+node)) == 0 })
	u.sh("scontrol update state=down reason=test nodename=" + node)
}

func (u slurmUser) powerOn(node string) {
	u.sh(fmt.Sprintf("rm %q/%[2]s.off; scontrol update state=resume nodename=%[2]s", u.cluster, node))
}

// processes returns those of this user's processes in allocations that have all of these arguments or variables.
func (u slurmUser) processes(words ...string) (pids []int) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		args, _ := os.ReadFile(dir + "/cmdline")
		env, _ := os.ReadFile(dir + "/environ")
		has := strings.Split(string(args)+string(env), "\x00")
		lacks := func(word string) bool { return !slices.Contains(has, word) }
		if !lacks("HOME="+u.home) && strings.Contains(string(env), "SLURMD_NODENAME=") && !slices.ContainsFunc(words, lacks) {
			pids = append(pids, testkit.Must(strconv.Atoi(filepath.Base(dir))))
		}
	}
	return pids
}

// kill9 kills the one process that has these words.
func (u slurmUser) kill9(words ...string) {
	u.t.Helper()
	pids := u.processes(words...)
	if len(pids) != 1 {
		u.t.Fatalf("%d processes have %q", len(pids), words)
	}
	testkit.Check(u.t, syscall.Kill(pids[0], syscall.SIGKILL))
}

// stateDir is that of the user's one job.
func (u slurmUser) stateDir() string { return u.sh(`echo "$XDG_STATE_HOME"/sheaf/[0-9]*`) }

// heldJob makes a job of six maps, and returns its command. The first two finish. The others wait for release.
// Each notes its start, with variables that differ between allocations.
func (u slurmUser) heldJob() (command string) {
	for i := range 6 {
		u.Write(fmt.Sprint("in/", i), fmt.Sprintln(i))
	}
	u.Write("signs/started", "")
	u.Env = append(u.Env, "SIGNS="+u.Path("signs"))
	u.Write("map.sh", `read -r n
echo "$n $SLURMD_NODENAME $SLURM_JOB_ID $SLURM_NTASKS $SLURM_CPUS_ON_NODE" >>"$SIGNS/started"
echo "map $n speaks" >&2
sleep 0.1 # After quicker tasks, a worker would be given more than it has slots for.
until [ "$n" -lt 2 ] || ls "$SIGNS" | grep -q released; do sleep 0.2; done
echo "$n"`)
	return "sheaf run --slurm -i in -o out --split-size 2B --reducers 1 --no-backups --mapper 'sh map.sh'"
}

// starts returns the nodes on which each map of heldJob has started.
func (u slurmUser) starts() (nodes [6][]string, count int) {
	for line := range strings.Lines(u.Read("signs/started")) {
		fields := strings.Fields(line)
		n := testkit.Must(strconv.Atoi(fields[0]))
		nodes[n] = append(nodes[n], fields[1])
		count++
	}
	return nodes, count
}

// awaitStarts waits until maps have started so often, and the first two are stored as done.
func (b batch) awaitStarts(want int) {
	b.t.Helper()
	b.await(fmt.Sprint("maps have started ", want, " times"), func() bool {
		_, count := b.starts()
		return count >= want && b.Status("status", "out").Stage("map").Done == 2
	})
}

// finish releases heldJob, checks its result and that its first two maps ran once, and returns what it has printed.
func (b batch) finish() string {
	b.t.Helper()
	b.Write("signs/released", "")
	output := b.ends("COMPLETED")
	testkit.Equal(b.t, b.Parts("out"), []string{"0\n1\n2\n3\n4\n5\n"})
	if nodes, _ := b.starts(); len(nodes[0]) != 1 || len(nodes[1]) != 1 {
		b.t.Errorf("a finished map ran again: %v", nodes)
	}
	testkit.Equal(b.t, b.processes(), nil)
	return output
}
