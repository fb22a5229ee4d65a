package child

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	module = "github.com/sheaf-mr/sheaf"
	// unknownProgramTimeout is how long Describe waits for a program that was not built with Sheaf. It is short, since
	// a user is waiting for the error.
	unknownProgramTimeout = 5 * time.Second
	// helloTimeout is how long a Sheaf job has to call Serve. It may have much to load, or its machine may be busy.
	helloTimeout = time.Minute
)

// A Provider is the worker's side of a Host: it opens the files that a child asks for. It is called from the goroutine
// that called Run.
type Provider interface {
	// Open either returns an error, or calls give once, with a file whose offset is where the child should begin and
	// the number of bytes to read. The child gets a copy of the descriptor, so the file stays the provider's to close.
	Open(request *model.Open, give func(file *os.File, length int64)) error
	Report(progress *model.Progress)
}

// Run has the child compute one attempt, and returns the child's answer.
// An error means that it gave none: it died, or was killed when ctx ended. The process is then closed.
func (p *Process) Run(ctx context.Context, task *model.Task, provider Provider) (answer *model.Finished, err error) {
	if p.gotHello {
		p.tail.take() // What it printed while idle belongs to no attempt.
	}
	p.tail.beginRun()
	spec := task.Spec
	if spec == p.spec { // The child keeps the last spec. Sending it again would be much of a short task's cost.
		task.Spec = nil
		defer func() { task.Spec = spec }()
	}
	p.spec = spec
	files := &prefetcher{wire: p.wire, provider: provider, prefetched: map[openKey]int{}, reading: readPosition{unread: task.Pieces}}
	err = p.call(ctx, func() error {
		err := files.begin(task)
		for err == nil && answer == nil {
			answer, err = p.serveOne(files)
		}
		return err
	})
	piece := files.reading.current
	problem, ok := errors.AsType[*model.Problem](err)
	if ok && piece != nil {
		problem = proto.CloneOf(problem) // It may be the context's cause, which others read.
		problem.Input = piece.Describe(task.Files[piece.File])
		return nil, problem
	}
	return answer, err
}

func (p *Process) serveOne(files *prefetcher) (*model.Finished, error) {
	var m model.FromChild
	if err := p.wire.receive(&m); err != nil {
		return nil, err
	}
	switch m := m.Message.(type) {
	case *model.FromChild_Finished:
		return m.Finished, nil
	case *model.FromChild_Progress:
		files.provider.Report(m.Progress)
		return nil, nil
	case *model.FromChild_Open:
		return nil, files.answer(keyOf(m.Open))
	}
	return nil, fmt.Errorf("%w: not one for a running task", errGarbled)
}

// call waits for the child's Hello if that has not come yet, and then calls talk. If either fails or ctx ends, it ends
// the child and returns an error that says why.
func (p *Process) call(ctx context.Context, talk func() error) error {
	stop := context.AfterFunc(ctx, p.kill)
	err := p.awaitHello()
	if err == nil {
		err = talk()
	}
	interrupted := !stop()
	if err == nil && !interrupted {
		return nil
	}
	p.Close()
	if problem, ok := errors.AsType[*model.Problem](err); ok {
		return problem
	}
	switch {
	case interrupted:
		return context.Cause(ctx)
	case errors.Is(err, errGarbled):
		return model.Problemf(model.Problem_CLASS_FAILED, "the job's process broke Sheaf's protocol: %v", err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return model.Problemf(model.Problem_CLASS_FAILED, "the job's process did not call mr.Main within %v", helloTimeout)
	}
	return model.Problemf(model.Problem_CLASS_FAILED, "the job's process ended with %s", p.exitReason())
}

func (p *Process) awaitHello() error {
	if p.gotHello {
		return nil
	}
	if err := p.wire.conn.SetReadDeadline(time.Now().Add(helloTimeout)); err != nil {
		return err
	}
	var m model.FromChild
	if err := p.wire.receive(&m); err != nil {
		return err
	}
	p.gotHello = m.GetHello() != nil
	if !p.gotHello {
		return fmt.Errorf("%w: no greeting", errGarbled)
	}
	if err := checkVersions(m.GetHello()); err != nil {
		return err
	}
	return p.wire.conn.SetReadDeadline(time.Time{})
}

// checkVersions refuses a child of another version, whose messages or files would otherwise be taken for damaged ones.
func checkVersions(hello *model.Hello) error {
	age, remedy := "an older", "build the job again with this version"
	switch {
	case hello.Protocol == model.ChildProtocol && hello.Format == model.SpecFormat:
		return nil
	case hello.Protocol > model.ChildProtocol || hello.Format > model.SpecFormat:
		age, remedy = "a newer", "upgrade sheaf"
	}
	return model.Problemf(model.Problem_CLASS_UNFIT,
		"the job was built with %s Sheaf (protocol %d and format %d, where this sheaf has %d and %d): %s",
		age, hello.Protocol, hello.Format, model.ChildProtocol, model.SpecFormat, remedy)
}

// Describe starts a child, asks what its program needs for a step, and ends it.
func Describe(ctx context.Context, argv []string, step *model.Step) (*model.Description, error) {
	p, err := Start(argv)
	if err != nil {
		return nil, fmt.Errorf("cannot start the job: %w", err)
	}
	defer p.Close()
	timeout := unknownProgramTimeout
	if linksSheaf(argv[0]) {
		timeout = helloTimeout
	}
	limited, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	var answer model.FromChild
	err = p.call(limited, func() error {
		if err := p.wire.send(&model.ToChild{Message: &model.ToChild_Describe{Describe: step}}, nil); err != nil {
			return err
		}
		return p.wire.receive(&answer)
	})
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && !p.gotHello:
		return nil, fmt.Errorf("%s is not a Sheaf job (a Go program that calls mr.Main): %w%s", argv[0], err, stderrSuffix(p))
	case err != nil:
		return nil, fmt.Errorf("%s: %w%s", argv[0], err, stderrSuffix(p))
	case answer.GetDescription() != nil:
		return answer.GetDescription(), nil
	case answer.GetFinished().GetProblem() != nil:
		return nil, answer.GetFinished().GetProblem()
	}
	return nil, fmt.Errorf("%s: %w: no description", argv[0], errGarbled)
}

// linksSheaf reports whether a program was built with Sheaf's module.
func linksSheaf(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && slices.ContainsFunc(append(info.Deps, &info.Main), func(m *debug.Module) bool { return m.Path == module })
}

func stderrSuffix(p *Process) string {
	if text := strings.TrimSpace(p.Stderr().Text); text != "" {
		return "; it printed:\n" + text
	}
	return ""
}
