package child

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A worker sets socketVariable for its child, which then finds its sockets at outFD and inFD.
const (
	socketVariable = "SHEAF_CHILD_SOCKET"
	outFD, inFD    = 3, 4
)

// parent is the connection to the worker, or nil if no worker started this process. It is set up before the user's main
// runs, so that no process which the user's code starts inherits a socket, and so that a program that is slow to call
// Serve still dies with its worker.
var parent = connect()

func connect() *server {
	if os.Getenv(socketVariable) == "" {
		return nil
	}
	os.Unsetenv(socketVariable)
	syscall.CloseOnExec(outFD)
	w, err := newWire(os.NewFile(inFD, "the worker's socket"), os.NewFile(outFD, "the worker's socket"), true)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", os.Args[0], err)
		os.Exit(2)
	}
	// Otherwise a write to a dead worker's pipe could end this process before it has ended its group.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	s := &server{wire: w, requests: make(chan *model.ToChild, 1), opened: make(chan openedFile, maxPrefetched+1)}
	go s.listen()
	return s
}

// Launched reports whether a worker or a planner started this process as its child.
func Launched() bool { return parent != nil }

// Serve runs the program for the process that started this one. It never returns: when that process closes the
// socket or dies, this one's whole process group is killed.
func Serve(program Program) {
	s := parent
	if s == nil {
		fmt.Fprintf(os.Stderr, "%s: only `sheaf run` can start this\n", os.Args[0])
		os.Exit(2)
	}
	s.send(&model.FromChild{Message: &model.FromChild_Hello{Hello: &model.Hello{Protocol: model.ChildProtocol, Format: model.SpecFormat}}})
	var spec *model.Spec
	for {
		m := <-s.requests
		switch request := m.Message.(type) {
		case *model.ToChild_Describe:
			s.send(describe(program, request.Describe))
		case *model.ToChild_Run:
			if request.Run.Spec != nil { // The worker leaves it out when it has not changed.
				spec = request.Run.Spec
			}
			request.Run.Spec = spec
			s.send(finished(s.run(program, request.Run, m.First.GetRequest())))
		default:
			s.send(finished(nil, errors.New("this program was built with an older Sheaf than the worker needs")))
		}
	}
}

// A server is the child's end of the protocol. The worker sends one request at a time, and at most one file more than
// maxPrefetched, so listen never blocks on these channels.
type server struct {
	wire     *wire
	requests chan *model.ToChild
	opened   chan openedFile
}

// An openedFile is the worker's answer to a request for a file. file is nil if no descriptor came with it.
type openedFile struct {
	*model.Opened
	file *os.File
}

// listen never stops reading, so that it sees the worker's death whatever the program is doing.
func (s *server) listen() {
	for {
		m := new(model.ToChild)
		if err := s.wire.receive(m); err != nil {
			die(err)
		}
		if opened := m.GetOpened(); opened != nil {
			s.opened <- openedFile{opened, s.wire.takeFile(opened.Name)}
			continue
		}
		for len(s.opened) > 0 { // These were prefetched for the last attempt, which did not use them.
			unused := <-s.opened
			unused.file.Close()
		}
		if m.First != nil {
			s.opened <- openedFile{m.First, s.wire.takeFile(m.First.Name)}
		}
		s.requests <- m
	}
}

func (s *server) send(m *model.FromChild) {
	if err := s.wire.send(m, nil); err != nil {
		die(err)
	}
}

// die ends this process and all that it started.
func die(cause error) {
	if errors.Is(cause, errGarbled) { // Otherwise the worker is gone, and nobody would read it.
		fmt.Fprintln(os.Stderr, cause)
	}
	_ = syscall.Kill(0, syscall.SIGKILL)
	os.Exit(1)
}

func describe(program Program, step *model.Step) *model.FromChild {
	description, err := program.Describe(step)
	if err != nil {
		return finished(nil, err)
	}
	return &model.FromChild{Message: &model.FromChild_Description{Description: description}}
}

func finished(result *model.Result, err error) *model.FromChild {
	f := &model.Finished{Result: result}
	if err != nil {
		f = &model.Finished{Problem: model.AsProblem(err, model.Problem_CLASS_FAILED)}
	}
	return &model.FromChild{Message: &model.FromChild_Finished{Finished: f}}
}

func (s *server) run(program Program, task *model.Task, answered *model.Open) (*model.Result, error) {
	if err := os.Chdir(task.Directory); err != nil {
		return nil, model.AsProblem(err, model.Problem_CLASS_UNFIT)
	}
	env := map[string]string{"PWD": task.Directory}
	maps.Copy(env, task.Spec.Steps[task.Spec.Stages[task.Claim.Stage].Step].Env)
	for name, value := range env {
		if old, ok := os.LookupEnv(name); ok {
			defer os.Setenv(name, old)
		} else {
			defer os.Unsetenv(name)
		}
		if err := os.Setenv(name, value); err != nil {
			return nil, model.Problemf(model.Problem_CLASS_PERMANENT, "cannot set the variable %q: %v", name, err)
		}
	}
	host := newRemoteHost(s, task, answered)
	defer host.end()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	return program.Run(ctx, task, host)
}
