package local_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/local"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// The test binary is also sheaf, for children, detached jobs and runs that are killed.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		cli.Main()
	}
	os.Exit(m.Run())
}

// A fixture has a job of three map tasks, a, b and c, that run in turn and leave a trace.
// Task b waits while the file "hold" exists, and fails if "fail" does.
type fixture struct {
	*testing.T
	*client.Client
	ctx            context.Context
	machine        *local.Machine
	dir, out, self string
	maxAttempts    int32
}

func newFixture(t *testing.T) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, dir: t.TempDir(), maxAttempts: 1}
	f.out, f.self = f.path("out"), testkit.Must(os.Executable())
	f.useState(strings.Repeat("deep", 30))
	for _, name := range []string{"a", "b", "c"} {
		f.write("in/"+name, name+"\n")
	}
	return f
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func (f *fixture) useState(name string) {
	f.Setenv("XDG_STATE_HOME", f.path(name))
	f.machine = testkit.Must(local.New(local.Config{Slots: 1, Self: f.self}))
	f.Client = client.New(f.machine)
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) state(id string) string { return f.machine.NewOwner(id).StateDir }

func (f *fixture) write(name, text string) {
	check(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	check(os.WriteFile(f.path(name), []byte(text), 0o600))
}

func (f *fixture) remove(name string) { check(os.RemoveAll(f.path(name))) }

func (f *fixture) trace() string {
	text, _ := os.ReadFile(f.path("trace"))
	return string(text)
}

// mapper's jobs differ by tag, which ends each line of their result.
func (f *fixture) mapper(tag string) string {
	return fmt.Sprintf(`read -r x; cd '%s'; printf $x >>trace; if [ $x = b ]; then `+
		`while [ -e hold ]; do sleep 0.01; done; if [ -e fail ]; then exit 3; fi; fi; echo ${x}%s`, f.dir, tag)
}

func (f *fixture) plan(tag string) *plan.Planned {
	planned := testkit.Must(f.Plan(f.ctx, plan.Request{
		Steps: []plan.Step{{
			Inputs: []plan.Input{{Paths: []string{f.path("in")}}}, Settings: &model.Step{Mapper: f.mapper(tag)}, Reducers: new(0),
		}},
		Output: f.out, SplitSize: 2, Policy: &model.Policy{MaxAttempts: f.maxAttempts},
	}))
	f.Cleanup(func() { planned.Close() })
	return planned
}

// command is the same job as plan's, in a process of its own.
func (f *fixture) command(tag string) *exec.Cmd {
	cmd := exec.CommandContext(f.ctx, f.self, "run", "--quiet", "--slots=1", "--split-size=2B", "--reducers=0",
		"--max-attempts=1", "-i", f.path("in"), "-o", f.out, "--mapper", f.mapper(tag))
	cmd.Stderr = f.Output()
	return cmd
}

// got checks a job's Action.
func (f *fixture) got(want client.Action) func(*client.Handle, error) *client.Handle {
	return func(job *client.Handle, err error) *client.Handle {
		f.Helper()
		if err != nil {
			f.Fatal(err)
		}
		f.Cleanup(job.Close)
		if job.Action != want {
			f.Fatalf("Action is %d, want %d; reuse: %+v", job.Action, want, job.Reuse)
		}
		return job
	}
}

func (f *fixture) refused(want string) func(*client.Handle, error) {
	return func(job *client.Handle, err error) {
		f.Helper()
		if err == nil {
			job.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			f.Fatalf("got error %v, want one with %q", err, want)
		}
	}
}

func (f *fixture) start(tag string) (*client.Handle, error) {
	return f.Start(f.ctx, f.plan(tag), client.Options{})
}

func (f *fixture) retry(name string) (*client.Handle, error) {
	return f.Retry(f.ctx, name, client.Options{})
}

// blockedInB returns a job that is running task b.
func (f *fixture) blockedInB(tag string) *client.Handle {
	f.Helper()
	f.write("hold", "")
	job := f.got(client.Submitted)(f.start(tag))
	f.awaitB(job)
	return job
}

func (f *fixture) awaitB(job *client.Handle) {
	f.Helper()
	f.until("task b runs", func() bool { return f.trace() == "ab" && testkit.Must(job.Status(f.ctx)).Stages[0].Done == 1 })
}

// interrupted returns the id of a job that has finished task a.
func (f *fixture) interrupted(tag string) string {
	f.Helper()
	job := f.blockedInB(tag)
	job.Close()
	f.remove("hold")
	return job.ID
}

func (f *fixture) until(what string, done func() bool) {
	f.Helper()
	for !done() {
		if f.ctx.Err() != nil {
			f.Fatalf("gave up waiting until %s; the trace is %q", what, f.trace())
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (f *fixture) ends(job *client.Handle, want model.State) *model.Status {
	f.Helper()
	status, err := job.Wait(f.ctx, func(*model.Status) {})
	if err != nil || status.State != want {
		f.Fatalf("the job ended with %v, %v; want %v", status, err, want)
	}
	return status
}

// finishes checks that the output is the tag's result and nothing else, and which tasks have ever run.
func (f *fixture) finishes(job *client.Handle, tag, trace string) {
	f.Helper()
	f.ends(job, model.State_STATE_SUCCEEDED)
	got := ""
	for _, entry := range testkit.Must(os.ReadDir(f.out)) {
		text, _ := os.ReadFile(filepath.Join(f.out, entry.Name()))
		got += entry.Name() + ":" + string(text)
	}
	want := fmt.Sprintf("_SUCCESS:part-00000:a%[1]s\npart-00001:b%[1]s\npart-00002:c%[1]s\n", tag)
	if got != want || f.trace() != trace {
		f.Fatalf("output %q after tasks %q; want %q after %q", got, f.trace(), want, trace)
	}
}
