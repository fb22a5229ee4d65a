package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/internal/testing/wheels"
)

// startWorkerWith starts a worker that has a home of its own, and these variables.
func startWorkerWith(t *testing.T, c *harness.Cluster, name string, variables ...string) {
	s := harness.New(t)
	s.Env = append(s.Env, variables...)
	s.Start("worker", "--cluster", c.File("worker"), "--name", name, "--slots", "2")
}

func TestPythonWorkGoesToAWorkerThatFits(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	path := "PATH=" + filepath.Dir(peers.PythonPath(t))
	for name, text := range map[string]string{
		"good/early.py": "", "good/early-1.dist-info/METADATA": "", "good/late.py": "V = 'late'", "good/late-1.dist-info/METADATA": "",
		"newer/early.py": "", "newer/early-2.dist-info/METADATA": "",
		"partial/early.py": "", "partial/early-1.dist-info/METADATA": "",
		"minor/python3": "#!/bin/sh\nprintf '\\nsheaf-probe 3 99 0 /python'",
		"in":            "a\n",
		"job.py": "import sheaf, early\ndef f(line):\n  import late\n  return line + late.V\n" +
			"@sheaf.job\ndef job(lines: sheaf.Lines): return lines.map(f)",
	} {
		s.Write(name, text)
	}
	testkit.Check(t, os.Chmod(s.Path("minor/python3"), 0o755))
	good := []string{path, "PYTHONPATH=" + s.Path("good")}
	s.Env = append(s.Env, good...)
	c := s.StartCluster(1)
	misfits := []struct {
		name      string
		variables []string
		says      string
	}{
		{"none", []string{"PATH=" + s.Path("empty")}, "there is no python3 on the PATH"},
		{"minor", []string{"PATH=" + s.Path("minor")}, "is Python 3.99, and the job was planned with 3."},
		{"bare", []string{path}, "it cannot import early (ModuleNotFoundError"},
		{"newer", []string{path, "PYTHONPATH=" + s.Path("newer")}, "it has early 2, and the job was planned with 1"},
		{"partial", []string{path, "PYTHONPATH=" + s.Path("partial")}, "No module named 'late'"},
	}
	for _, misfit := range misfits {
		startWorkerWith(t, c, misfit.name, misfit.variables...)
	}
	c.AwaitWorkers(len(misfits))

	// Were any of this taken for the job's fault, it would fail at once, or set its one record aside.
	client := c.StartClient("run", "job.py", "-i", "in", "-o", "out", "--max-attempts", "1", "--max-bad-records", "9")
	for _, misfit := range misfits {
		client.Await("the worker "+misfit.name+" is named", func() bool {
			lines := strings.Split(client.Stderr(), "\n")
			return slices.ContainsFunc(lines, func(line string) bool {
				return strings.Contains(line, misfit.name) && strings.Contains(line, misfit.says)
			})
		})
	}
	startWorkerWith(t, c, "good", good...)
	client.Wait(0)
	testkit.Equal(t, s.Read("out/part-00000"), "alate\n")
}

func TestAPythonJobFailsIfNoWorkerFits(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Write("in", "a\n")
	s.Write("job.py", "import sheaf\n@sheaf.job\ndef job(lines: sheaf.Lines): return lines.map(str.upper)")
	c := s.StartCluster(1)
	startWorkerWith(t, c, "bare-7", "PATH="+s.Path("empty"))
	c.AwaitWorkers(1)
	stderr := c.StartClient("run", "job.py", "-i", "in", "-o", "out").Wait(1).Stderr
	_, failure, _ := strings.Cut(stderr, "job failed")
	if !strings.Contains(failure, "bare-7") || !strings.Contains(failure, "there is no python3 on the PATH") {
		t.Error(stderr)
	}
}

func TestAWorkerBuildsAPythonJobsEnvironmentOnce(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	wheels.Write(t, s.Path("wheels"), "greet", "1.0")
	// The worker's first build is killed, and its second takes longer than the stall time-out.
	s.Write("slow/uv", "#!/bin/sh\necho $1 >>"+s.Path("uv.log")+"\n"+
		"if [ $1 = pip ]; then mkdir "+s.Path("killed")+" && kill -9 $PPID $$; sleep 3; fi\nexec "+peers.UVPath(t)+` "$@"`)
	testkit.Check(t, os.Chmod(s.Path("slow/uv"), 0o755))
	path := filepath.Dir(peers.PythonPath(t)) + ":" + filepath.Dir(peers.UVPath(t)) + ":/usr/bin:/bin"
	s.Env = append(s.Env, "PATH="+path, "UV_OFFLINE=1")
	s.Write("in", "a\nb\nc\nd\n")
	job := `# /// script
# dependencies = ["greet"]  # from https://ann:hunter2@127.0.0.1
# [tool.uv]
# no-index = true
# find-links = ["wheels"]
# ///
import greet, sheaf
def first(line): return {"version": greet.VERSION}
def last(key, rows): yield f"{key} {1 // 0}"
@sheaf.job
def job(lines: sheaf.Lines): return lines.map(first).group_by("version").reduce(last)
`
	s.Write("job.py", job)
	c := s.StartCluster(1)
	startWorkerWith(t, c, "w", "PATH="+s.Path("slow")+":"+path, "UV_OFFLINE=1")
	c.AwaitWorkers(1)
	run := []string{"run", "job.py", "-i", "in", "-o", "out", "--split-size", "2", "--stall-timeout", "2s", "--max-attempts", "2", "--no-backups"}
	stderr := c.StartClient(run...).Wait(1).Stderr
	if !strings.Contains(stderr, "ZeroDivisionError") || strings.Contains(stderr, "stalled") {
		t.Fatal(stderr)
	}
	s.Bash("grep -rq greet out; if grep -r hunter2 out; then exit 1; fi")

	wheels.Write(t, s.Path("wheels"), "greet", "2.0")
	s.Write("job.py", strings.Replace(job, "1 // 0", "len(list(rows))", 1))
	stderr = c.StartClient(run...).Wait(0).Stderr
	if !strings.Contains(stderr, "changed  last in job.py\n  keeps    first\n") {
		t.Error(stderr)
	}
	testkit.Equal(t, strings.Join(s.Parts("out"), ""), "1.0 4\n")
	testkit.Equal(t, s.Read("uv.log"), "venv\npip\nvenv\npip\n")
}
