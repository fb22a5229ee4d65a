package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestSlurmOutsideAnAllocationGivesTheLineToType(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	wantText(t, s.Start("run", "--slurm", "-i", "in", "--mapper", "wc -l").Wait(2).Stderr,
		`sbatch -N 4 --exclusive --no-kill --wrap '`, `sheaf run --slurm -i in --mapper '\''wc -l'\'''`)
	for flag, why := range map[string]string{
		"--detach": "--detach", "--slots=2": "from Slurm", "--cluster=c.yaml": "of its own", "--shuffle=workers": "beside the output",
	} {
		wantText(t, s.Start("run", "--slurm", "sort", "-i", "in", "-o", "out", flag).Wait(2).Stderr, why)
	}
}

func TestSlurmGivesEachNodeItsOwnCoresAndGPUs(t *testing.T) {
	u := onSlurm(t)
	// Each command waits until all have started, so there must be a slot and a GPU for each.
	u.Write("meet.sh", `touch "$MEET/$SHEAF_ATTEMPT"; until [ "$(ls "$MEET" | wc -l)" -ge "$ALL" ]; do sleep 0.1; done
echo "$SLURMD_NODENAME:$CUDA_VISIBLE_DEVICES"`)
	for i, c := range []struct{ options, needs, want string }{
		{"-n3 --gpus-per-task=1 --mem-per-cpu=300", "gpu=1", "n1:0 n1:1 n2:0"},
		{"--gres=gpu:1 -c2 --mem=1G", "gpu=1,cores=2,memory=1GiB", "n1:0 n2:0"},
		{"--exclusive --mem=0", "memory=900MiB", "n1: n1: n1: n1: n2: n2:"},
	} {
		want := strings.Fields(c.want)
		for task := range want {
			u.Write(fmt.Sprintf("in%d/%d", i, task), "x")
		}
		command := fmt.Sprintf("MEET=%s ALL=%d sheaf each --slurm 'sh meet.sh \"$1\"' -i in%d -o out%[3]d --split-size 1B --needs %s",
			t.TempDir(), len(want), i, c.needs)
		u.StartProgram("salloc", append(strings.Fields("-w n1,n2 "+c.options), "sh", "-c", command)...).Wait(0)
		testkit.Equal(t, strings.Fields(sortedLines(u.Parts(fmt.Sprint("out", i))...)), want)
	}

	const run = "sheaf run --slurm --mapper cat -i in0 -o refused"
	wantText(t, u.sbatch("-w n1,n2 -n3 --gpus-per-task=1 --mem-per-cpu=300", run+" --needs gpu=3").ends("FAILED"),
		"needs gpu=3, and no node has that (the most of each is memory=600MiB,cores=2,gpu=2)")
	wantText(t, u.sbatch("-w n1", run+" --needs ssd").ends("FAILED"), "needs ssd, and Slurm's nodes offer no labels", "--constraint")
	wantText(t, u.sbatch("-w n1,n2", "srun "+run).ends("FAILED"), "once for each task", "--wrap '", run+"'")
	if slices.Contains(u.List("."), "refused") {
		t.Error("a job that was refused has taken its output")
	}
}

func TestSlurmJobGoesOnElsewhereAfterScancel(t *testing.T) {
	u := onSlurm(t)
	run := u.heldJob()
	// With one attempt, a task that is blamed for the SIGTERM would fail the job.
	first := u.sbatch("-w n3,n4 -c1", run+" --max-attempts 1")
	first.awaitStarts(4)
	wantText(t, u.Sheaf("logs", "out", "map/0").Stdout, "map 0 speaks")
	wantText(t, u.Sheaf("jobs").Stdout, "running")

	// Neither a lock nor a heartbeat now says that the first allocation is alive.
	u.sh(fmt.Sprintf("scontrol suspend %s; rm %q/lock %[2]q/runner.v1", first.id, u.stateDir()))
	held := "is held by Slurm job " + first.id + ", which is SUSPENDED"
	wantText(t, u.sbatch("-w n5", run).ends("FAILED"), held)
	wantText(t, u.Start("status", "out").Wait(2).Stderr, held, "`scancel "+first.id+"`")

	u.sh(fmt.Sprintf("scontrol resume %s; scancel %[1]s", first.id))
	first.ends("CANCELLED")
	testkit.Equal(t, u.processes(), nil)
	wantText(t, u.Sheaf("status", "out").Stdout, "interrupted")

	second := u.sbatch("-w n5,n6 -n4", run+" --max-attempts 1")
	second.awaitStarts(8)
	wantText(t, second.finish(), "Resuming")
}

func TestSlurmRequeuesAJobWhoseCoordinatorLostPower(t *testing.T) {
	u := onSlurm(t)
	job := u.sbatch("-w n7,n8 -c2 --requeue", u.heldJob())
	job.awaitStarts(6)
	u.powerOff("n7")
	defer u.powerOn("n7")
	// A file server keeps the locks of a client that has died.
	for _, name := range []string{"lock", "store/member/snap/db"} {
		file := testkit.Must(os.Open(filepath.Join(u.stateDir(), name)))
		defer file.Close()
		testkit.Check(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	}
	job.await("it is requeued", func() bool { return job.state() == "PENDING" })
	u.sh("scontrol update reqnodelist=n9,n10 starttime=now jobid=" + job.id)
	job.await("the four maps have started again", func() bool {
		_, count := u.starts()
		return count == 10
	})
	wantText(t, job.finish(), "Resuming")
}

func TestSlurmJobOutlivesAWorkerAndANode(t *testing.T) {
	u := onSlurm(t)
	job := u.sbatch("-w n11,n12,n13 -c2 --no-kill", u.heldJob())
	job.awaitStarts(6)
	before, _ := u.starts()
	running := slices.Concat(before[2:]...)
	// Four maps run in six slots, so at least one of these two nodes has some.
	lost, restarted := "n12", "n13"
	if !slices.Contains(running, lost) {
		lost, restarted = restarted, lost
	}
	u.kill9("slurm-worker", "SLURM_STEP_NODELIST="+restarted)
	u.powerOff(lost)
	defer u.powerOn(lost)
	job.await("the node is given up", func() bool { return strings.Contains(job.output(), "no worker starts on "+lost) })
	// Without the worker that was started again, there would be only two slots for them.
	job.awaitStarts(6 + len(slices.DeleteFunc(running, func(node string) bool { return node == "n11" })))
	wantText(t, job.finish(), "the worker on "+restarted+" has ended, and is started again")
	// The next worker on a node removes what a killed one left. None has come to the node that is off.
	left := u.sh(`cd "$TMPDIR"; ls -d sheaf-slurm-* | cut -d- -f3`)
	testkit.Equal(t, left, lost)
}

func TestSlurmLeavesNothingRunningAfterKill9(t *testing.T) {
	u := onSlurm(t)
	// The allocation outlasts each command, so it is not Slurm that cleans up.
	run := u.heldJob()
	job := u.sbatch("-w n14 -c2", fmt.Sprintf("for i in 1 2 3 4; do %s; echo ended $i; until [ -e next$i ]; do sleep 0.2; done; done", run))
	for i := 1; i <= 3; i++ {
		job.awaitStarts(2 + 2*i)
		if u.processes("srun") == nil || len(u.processes("map.sh", "SLURM_STEP_NODELIST=n14")) < 2 {
			t.Fatal("the srun and the tasks that must end are not found")
		}
		u.kill9("sheaf", "--slurm")
		job.await("no srun, worker or task is left", func() bool {
			return u.processes("srun") == nil && u.processes("SLURM_STEP_NODELIST=n14") == nil
		})
		u.Write(fmt.Sprint("next", i), "")
	}
	// Had those three deaths counted, the two maps would now be suspects, and run one at a time.
	job.awaitStarts(10)
	testkit.Equal(t, u.Status("status", "out").Stage("map").Running, 2)
	u.Sheaf("cancel", "out")
	u.Write("next4", "")
	wantText(t, job.ends("COMPLETED"), "was cancelled; resume it with `sheaf retry out --slurm`")
	u.sbatch("-w n14 -c2", "sheaf retry out --slurm").finish()
}

func TestSlurmJobSaysWhyNoWorkerStarts(t *testing.T) {
	u := onSlurm(t)
	u.Write("in", "a\n")
	const fromDeletedCopy = `cp "$(command -v sheaf)" copy; exec 9<copy; rm copy; /proc/self/fd/9`
	wantText(t, u.sbatch("-w n15", fromDeletedCopy+" run --slurm wordcount -i in -o out").ends("FAILED"),
		"no worker starts on n15", "copy: No such file or directory", "no node is left")
	testkit.Equal(t, u.sbatch("-w n15", "sheaf run --slurm -q wordcount -i in").ends("COMPLETED"), "a\t1\n")
}

func TestSlurmKeepsOtherUsersOut(t *testing.T) {
	u := onSlurm(t)
	need(t, "openssl")
	u.sh(`chmod 755 .. . ~; cp "$(command -v sheaf)" .`)
	job := u.sbatch("-w n16 -c2", "umask 000; "+u.heldJob())
	job.awaitStarts(4)
	const asNobody = "setpriv --reuid=nobody --regid=nogroup --clear-groups "

	// Even root finds a private key, as PEM or in JSON's base64, in only one place.
	u.Write("key-marks", "BEGIN PRIVATE KEY\nLS0tLS1CRUdJTiBQUklWQVRF\n")
	u.sh("scontrol -d show job " + job.id + " >shown; scontrol show step >>shown")
	places := fmt.Sprintf("shown slurm-*.out %q %q/*.log %[2]q/state %[2]q/n16.spool", u.home, u.cluster)
	for _, pid := range u.processes() {
		places += fmt.Sprintf(" /proc/%d/cmdline /proc/%[1]d/environ", pid)
	}
	search := "grep -rlsFf key-marks " + places + " || :"
	testkit.Equal(t, u.sh(search), u.stateDir()+"/allocation.v1/client.json")
	testkit.Equal(t, u.sh(asNobody+search), "")
	testkit.Equal(t, u.sh(asNobody+"find ~ out -type f -readable 2>&- || :"), "")

	// Besides srun's, which are Slurm's to guard, there is one port.
	var ports []string
	for line := range strings.Lines(u.sh("ss -Hltnp")) {
		if slices.ContainsFunc(u.processes(), func(pid int) bool { return strings.Contains(line, fmt.Sprintf(`"sheaf",pid=%d,`, pid)) }) {
			ports = append(ports, strings.Fields(line)[3])
		}
	}
	testkit.Equal(t, len(ports), 1)
	// With -ign_eof it waits for the server, which in TLS 1.3 refuses only after the client has finished its handshake.
	wantText(t, u.sh("! "+asNobody+"openssl s_client -ign_eof -connect "+ports[0]+" 2>&1"), "certificate required")
	u.sh("mkdir -m 777 other; " + asNobody + "./sheaf cluster init other/conf c1=" + ports[0])
	wantText(t, u.sh("! "+asNobody+"./sheaf worker --cluster other/conf/worker.yaml --scratch other/scratch 2>&1"), "refuse this worker")

	job.finish()
	testkit.Equal(t, u.sh("grep -rlsFf key-marks ~ || :"), "")
}
