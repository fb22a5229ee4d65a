package env

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// OwnDir is the directory of a task's that holds what Sheaf adds to a Python job's files, and LockName is the lock there.
const (
	OwnDir   = ".sheaf"
	LockName = OwnDir + "/pylock.toml"
)

// A Request says which job is to be planned.
type Request struct {
	// File is the job's, and Python is --python or "".
	File, Python string
	// Env is --env, which the job's file also sees while it is planned.
	Env       map[string]string
	OnCluster bool
	// Relock takes the newest versions that the job's header allows, and not those that it got before.
	Relock bool
	// Note, unless it is nil, is told of a wait that the user would wonder about.
	Note func(message string)
}

func (r Request) note(message string) {
	if r.Note != nil {
		r.Note(message)
	}
}

// Planning is the Python in which a job is planned.
type Planning struct {
	Python
	// Env is for each of the job's PythonSteps.
	Env *model.PythonEnv
	// Release is the interpreter's whole version, as in "3.12.4".
	Release string
	// Source is the job's file as it was read.
	Source []byte
	// Lock is empty unless Env.Locked is set. It has no credentials.
	Lock []byte
}

// ShippedSource is Source without the credentials in its header.
func (p *Planning) ShippedSource() []byte { return withoutHeaderCredentials(p.Source) }

// ForPlanning finds the job's interpreter and, if the job has a dependencies header, locks and builds them.
func ForPlanning(ctx context.Context, r Request) (*Planning, error) {
	source, err := os.ReadFile(r.File)
	if err != nil {
		return nil, err
	}
	h := headerOf(source)
	found, err := chooseInterpreter(ctx, r, h)
	if err != nil {
		return nil, err
	}
	p := &Planning{Python: Python{path: found.path, variables: pairs(r.Env)}, Release: found.release(), Source: source}
	if h.hasDependencies() {
		found = found.base()
		lock, err := lockDependencies(ctx, r, h, found)
		if err != nil {
			return nil, err
		}
		p.Lock = []byte(withoutCredentials(lock))
		p.path, err = buildEnvironment(ctx, found, lock, h, func() { r.note("Building the job's environment with uv.") })
		if err != nil {
			return nil, err
		}
	}
	p.Env = &model.PythonEnv{Interpreter: found.path, Version: found.version(), Locked: h.hasDependencies(), OnCluster: r.OnCluster}
	if r.OnCluster && (r.Python == "" || p.Env.Locked) {
		p.Env.Interpreter = ""
	}
	p.sheaf, err = unpack()
	return p, err
}

// chooseInterpreter lets uv look further only for a job that needs uv anyway, and whose user has named no interpreter.
func chooseInterpreter(ctx context.Context, r Request, h header) (interpreter, error) {
	required := h.requiresPython()
	found, err := findInterpreter(ctx, cmp.Or(r.Python, defaultInterpreter))
	fits, malformed := found.satisfies(required)
	switch {
	case malformed != nil:
		return found, fmt.Errorf("%s: %w", r.File, malformed)
	case err == nil && fits:
		return found, nil
	case err == nil:
		err = fmt.Errorf("%s is Python %s, and %s requires %s", found.path, found.release(), r.File, required)
	}
	if r.Python == "" && h.hasDependencies() {
		other, uvErr := findWithUV(ctx, fmt.Sprintf(">=3.%d,%s", oldestMinor, cmp.Or(required, "<4")))
		if uvErr == nil {
			return other, nil
		}
	}
	return found, fmt.Errorf("%w; --python names the interpreter to use", err)
}

func pairs(variables map[string]string) (list []string) {
	for name, value := range variables {
		list = append(list, name+"="+value)
	}
	return list
}
