package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// The test binary is its own child. Its argument says how it misbehaves before it serves.
func TestMain(m *testing.M) {
	if !Launched() {
		goleak.VerifyTestMain(m)
	}
	switch os.Args[1] {
	case "slow-start":
		holdPipe(os.Args[2])
	case "late":
		testkit.Must(os.ReadFile(os.Args[2]))
	}
	if hello := otherVersions[os.Args[1]]; hello != nil {
		parent.send(&model.FromChild{Message: &model.FromChild_Hello{Hello: hello}})
		time.Sleep(time.Hour)
	}
	Serve(scriptedProgram{})
}

var otherVersions = map[string]*model.Hello{
	"newer":        {Protocol: model.ChildProtocol + 1, Format: model.SpecFormat},
	"older":        {Protocol: model.ChildProtocol - 1, Format: model.SpecFormat},
	"newer-format": {Protocol: model.ChildProtocol, Format: model.SpecFormat + 1},
	"older-format": {Protocol: model.ChildProtocol, Format: model.SpecFormat - 1},
}

// holdPipe opens a named pipe, shares it with a grandchild, and hangs. The pipe ends when both are dead.
func holdPipe(path string) {
	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		panic(err)
	}
	grandchild := exec.Command("sh", "-c", "echo; exec sleep 600")
	grandchild.Stdout = pipe
	panic(grandchild.Run())
}

// A scriptedProgram does what its step's mapper says.
type scriptedProgram struct{}

func (scriptedProgram) Describe(step *model.Step) (*model.Description, error) {
	if step.Mapper == "refuse" {
		return nil, errors.New("no such setting")
	}
	return &model.Description{Name: "scripted"}, nil
}

func (scriptedProgram) Run(_ context.Context, task *model.Task, host Host) (*model.Result, error) {
	verb, argument, _ := strings.Cut(task.Spec.Steps[0].Mapper, " ")
	switch verb {
	case "copy":
		in, _, err := host.Open(&model.Open{What: model.Open_WHAT_FILE, Offset: 2})
		if err != nil {
			return nil, fmt.Errorf("opening: %w", err)
		}
		defer in.Close()
		out, err := host.Create(false)
		if err != nil {
			return nil, err
		}
		n, err := io.Copy(out, in)
		host.Report(&model.Progress{BytesIn: n})
		return &model.Result{Size: n}, errors.Join(err, out.Close())
	case "read": // so many pieces, and then it dies or ends
		count, end, _ := strings.Cut(argument, " ")
		n, _ := strconv.Atoi(count)
		for _, piece := range task.Pieces[:n] {
			in, _, err := host.Open(&model.Open{What: model.Open_WHAT_FILE, Index: piece.File, Offset: piece.Offset - 1})
			if err != nil {
				return nil, err
			}
			_, _ = io.Copy(os.Stdout, in)
			in.Close()
		}
		if end == "die" {
			os.Exit(3)
		}
		return &model.Result{}, nil
	case "open": // each FILE:OFFSET, and then it dies
		for request := range strings.FieldsSeq(argument) {
			var file int32
			var offset int64
			testkit.Must(fmt.Sscanf(request, "%d:%d", &file, &offset))
			if _, _, err := host.Open(&model.Open{What: model.Open_WHAT_FILE, Index: file, Offset: offset}); err != nil {
				return nil, err
			}
		}
		os.Exit(3)
	case "sh":
		cmd := exec.Command("sh", "-c", argument)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return &model.Result{}, cmd.Run()
	case "hold":
		holdPipe(argument)
	case "garble":
		_, _ = parent.wire.out.Write([]byte("plain text"))
		time.Sleep(time.Hour)
	}
	panic(verb)
}

// files is a Provider that gives three bytes of the file in to read, and the file out to write.
type files struct {
	in, out  string
	progress *model.Progress
}

func (f *files) Report(p *model.Progress) { f.progress = p }

func (f *files) Open(request *model.Open, give func(*os.File, int64)) error {
	path, flags := f.in, os.O_RDONLY
	if request.What == model.Open_WHAT_OUTPUT {
		path, flags = f.out, os.O_WRONLY|os.O_CREATE
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return model.Problemf(model.Problem_CLASS_PERMANENT, "%v", err)
	}
	defer file.Close()
	_, err = file.Seek(request.Offset, io.SeekStart)
	give(file, 3)
	return err
}

func argv(t *testing.T, args ...string) []string {
	self, err := os.Executable()
	testkit.Check(t, err)
	return append([]string{self}, args...)
}

func start(t *testing.T, args ...string) *Process {
	p, err := Start(argv(t, args...))
	testkit.Check(t, err)
	t.Cleanup(p.Close)
	return p
}

func taskTo(t *testing.T, do string) *model.Task {
	return &model.Task{
		Claim: &model.Claim{}, Directory: t.TempDir(),
		Spec: &model.Spec{Steps: []*model.Step{{Mapper: do}}, Stages: []*model.Stage{{}}},
	}
}

func TestChildWorksOnTheWorkersDescriptors(t *testing.T) {
	dir, p := t.TempDir(), start(t, "serve")
	f := &files{in: filepath.Join(dir, "in"), out: filepath.Join(dir, "out")}

	refused, err := p.Run(t.Context(), taskTo(t, "copy"), f)
	testkit.Check(t, err)
	if got := refused.Problem; got.GetClass() != model.Problem_CLASS_PERMANENT || !strings.HasPrefix(got.Message, "opening: ") {
		t.Errorf("a refusal came back as %v", refused)
	}

	testkit.Check(t, os.WriteFile(f.in, []byte("abcdefg"), 0o600))
	task := taskTo(t, "copy")
	task.Files = []*model.File{{Path: strings.Repeat("x", 4<<20)}} // More than the socket holds.
	finished, err := p.Run(t.Context(), task, f)
	testkit.Check(t, err)
	got, err := os.ReadFile(f.out)
	testkit.Check(t, err)
	if string(got) != "cde" || finished.Result.GetSize() != 3 || f.progress.GetBytesIn() != 3 {
		t.Errorf("wrote %q, with result %v and progress %v", got, finished, f.progress)
	}
}

func TestEachTaskHasItsOwnSpecAndItsCommandsNoSocket(t *testing.T) {
	p := start(t, "serve")
	first, second := taskTo(t, "sh printf a"), taskTo(t, "sh printf b; [ ! -S /dev/fd/3 ] && [ ! -S /dev/fd/4 ]")
	var got string
	for _, task := range []*model.Task{first, first, second, second, first} {
		finished, err := p.Run(t.Context(), task, &files{})
		if err != nil || finished.Problem != nil {
			t.Fatal(finished, err)
		}
		got += p.Stderr().Text
	}
	testkit.Equal(t, got, "aabba")
}

func TestPrefetchedFilesReachOnlyTheirOwnRequests(t *testing.T) {
	const text = "abcdefghijklmnopqrstuvwxyz0123456789"
	p, f := start(t, "serve"), &files{in: filepath.Join(t.TempDir(), "in")}
	read := func(how string) error {
		task := taskTo(t, "read "+how)
		for i := range int32(len(text) / 3) {
			task.Files = append(task.Files, &model.File{Path: fmt.Sprint("file", i)})
			task.Pieces = append(task.Pieces, &model.Piece{File: i, Offset: int64(3*i + 1), Length: 3})
		}
		_, err := p.Run(t.Context(), task, f)
		return err
	}
	for _, pieces := range []int{0, 2, 12, 5, 12} {
		// A new file, so that a descriptor left over from the last attempt would show.
		content := fmt.Sprint(pieces, text)
		testkit.Check(t, errors.Join(os.RemoveAll(f.in), os.WriteFile(f.in, []byte(content), 0o600)))
		testkit.Check(t, read(strconv.Itoa(pieces)))
		if got := p.Stderr().Text; got != content[:3*pieces] {
			t.Errorf("%d pieces gave %q", pieces, got)
		}
	}
	if problem, _ := errors.AsType[*model.Problem](read("3 die")); !strings.HasPrefix(problem.GetInput(), "file2,") {
		t.Errorf("a death in the third piece came back as %v, in %q", problem, problem.GetInput())
	}
}

func TestADeathNamesThePieceBeingRead(t *testing.T) {
	for requests, want := range map[string]string{
		"0:0 0:9":                  "a, bytes 10-20", // the header, and then the piece
		"0:0 0:9 0:0 0:29":         "a, bytes 30-40",
		"0:9 0:29 1:0 1:0":         "b", // a check for corruption, and then the piece
		"0:9 0:29 1:0 1:0 2:0":     "c, bytes 5-10",
		"0:9 0:29 1:0 2:0 2:4 2:0": "c, bytes 5-10",
	} {
		task := taskTo(t, "open "+requests)
		task.Files = []*model.File{{Path: "a", Size: 50}, {Path: "b", Size: 10}, {Path: "c", Size: 10}}
		task.Pieces = []*model.Piece{
			{Offset: 10, Length: 10}, {Offset: 30, Length: 10}, {File: 1, Length: 10}, {File: 2, Offset: 5, Length: 5},
		}
		_, err := start(t, "serve").Run(t.Context(), task, &files{in: argv(t)[0]})
		if problem, _ := errors.AsType[*model.Problem](err); problem.GetInput() != want {
			t.Errorf("after %s: %v, in %q; want %q", requests, err, problem.GetInput(), want)
		}
	}
}

func TestAFullDiskMakesTheWorkerUnfit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	finished, err := start(t, "serve").Run(t.Context(), taskTo(t, "copy"), &files{in: argv(t)[0], out: "/dev/full"})
	testkit.Check(t, err)
	if got := finished.Problem; got.GetClass() != model.Problem_CLASS_UNFIT || !strings.Contains(got.Message, "/dev/full: no space") {
		t.Errorf("got %v", finished)
	}
}

func TestEachAttemptHasItsOwnEnvironmentAndStderr(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "not for children")
	t.Setenv("SHEAF_CLUSTER", "nor this")
	p := start(t, "serve")
	for _, value := range []string{"set", ""} {
		task := taskTo(t, `sh echo "$PWD,$MINE,$AWS_SECRET_ACCESS_KEY$SHEAF_CLUSTER$`+socketVariable+`"`)
		if value != "" {
			task.Spec.Steps[0].Env = map[string]string{"MINE": value}
		}
		_, err := p.Run(t.Context(), task, nil)
		testkit.Check(t, err)
		if got, want := p.Stderr().Text, task.Directory+","+value+",\n"; got != want {
			t.Errorf("printed %q, want %q", got, want)
		}
	}
}

func TestStderrKeepsItsLastWholeLines(t *testing.T) {
	p := start(t, "serve")
	_, err := p.Run(t.Context(), taskTo(t, "sh seq 100000 400000 >&2"), nil)
	testkit.Check(t, err)
	got := p.Stderr()
	if len(got.Text) != model.MaxStderr/7*7 || !strings.HasSuffix(got.Text, "\n400000\n") || got.End() != 300_001*7 {
		t.Errorf("kept %d bytes from %d on: %q", len(got.Text), got.Offset, got.Text)
	}
}

func TestAChildThatGivesNoAnswerIsEndedAndExplained(t *testing.T) {
	for _, c := range []struct {
		mode, do, message, stderr string
		class                     model.Problem_Class
	}{
		{"serve", "boom", "exit status 2", "panic: boom", model.Problem_CLASS_FAILED},
		{"serve", "sh kill -9 $PPID", "out of memory", "", model.Problem_CLASS_FAILED},
		{"serve", "garble", "broke Sheaf's protocol", "", model.Problem_CLASS_FAILED},
		{"newer", "copy", "upgrade sheaf", "", model.Problem_CLASS_UNFIT},
		{"newer-format", "copy", "upgrade sheaf", "", model.Problem_CLASS_UNFIT},
		{"older", "copy", "build the job again", "", model.Problem_CLASS_UNFIT},
		{"older-format", "copy", "build the job again", "", model.Problem_CLASS_UNFIT},
	} {
		p := start(t, c.mode)
		_, err := p.Run(t.Context(), taskTo(t, c.do), nil)
		problem, _ := errors.AsType[*model.Problem](err)
		stderr := p.Stderr().Text
		if problem.GetClass() != c.class || !strings.Contains(problem.Message, c.message) || !strings.Contains(stderr, c.stderr) || p.Alive() {
			t.Errorf("%s %s: error %v, stderr %q, alive %v", c.mode, c.do, err, stderr, p.Alive())
		}
	}
}

// awaitGroupExit calls end once a grandchild holds the pipe, and waits until nothing does.
func awaitGroupExit(t *testing.T, path string, end func()) {
	pipe, err := os.Open(path)
	testkit.Check(t, err)
	defer pipe.Close()
	_, err = pipe.Read(make([]byte, 1))
	testkit.Check(t, err)
	end()
	_, err = io.ReadAll(pipe)
	testkit.Check(t, err)
}

func namedPipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	testkit.Check(t, syscall.Mkfifo(path, 0o600))
	return path
}

func TestCancellingKillsTheWholeGroup(t *testing.T) {
	pipe, p := namedPipe(t), start(t, "serve")
	ctx, cancel := context.WithCancel(t.Context())
	task, ended := taskTo(t, "hold "+pipe), make(chan error)
	go func() {
		_, err := p.Run(ctx, task, nil)
		ended <- err
	}()
	awaitGroupExit(t, pipe, cancel)
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("Run returned %v", err)
	}
}

func TestAChildThatHasNotReachedServeDiesWithItsWorker(t *testing.T) {
	pipe := namedPipe(t)
	p := start(t, "slow-start", pipe)
	awaitGroupExit(t, pipe, p.wire.close)
}

func TestAJobHasLongerToStartThanAnotherProgram(t *testing.T) {
	t.Parallel()
	pipe, described := namedPipe(t), make(chan error, 1)
	late := argv(t, "late", pipe)
	go func() {
		_, err := Describe(t.Context(), late, &model.Step{})
		described <- err
	}()
	gate := testkit.Must(os.OpenFile(pipe, os.O_WRONLY, 0))
	_, err := Describe(t.Context(), []string{"/bin/sleep", "600"}, &model.Step{})
	if !strings.Contains(fmt.Sprint(err), "no answer within 5s") {
		t.Errorf("got %v", err)
	}
	gate.Close()
	testkit.Check(t, <-described)
}

func TestDescribe(t *testing.T) {
	description, err := Describe(t.Context(), argv(t, "serve"), &model.Step{})
	if err != nil || description.Name != "scripted" {
		t.Errorf("got %v, %v", description, err)
	}
	for want, command := range map[string][]string{
		"no such setting": argv(t, "serve"),
		"is not a Sheaf job (a Go program that calls mr.Main): the job's process ended with exit status 3; it printed:\nusage": {
			"/bin/sh", "-c", "echo usage; exit 3",
		},
		"built with an older":  argv(t, "older"),
		"cannot start the job": {filepath.Join(t.TempDir(), "absent")},
	} {
		if _, err := Describe(t.Context(), command, &model.Step{Mapper: "refuse"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
