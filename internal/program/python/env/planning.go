package env

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Request says which job is to be planned.
type Request struct {
	// File is the job's, and Python is --python or "".
	File, Python string
	// Env is --env, which the job's file also sees while it is planned.
	Env       map[string]string
	OnCluster bool
	// Note, unless it is nil, is told of a wait that the user would wonder about.
	Note func(message string)
}

// Planning is the Python in which a job is planned.
type Planning struct {
	Python
	// Env is for each of the job's PythonSteps.
	Env *model.PythonEnv
}

// ForPlanning finds the job's interpreter and, if the job has a dependencies header, locks and builds them.
func ForPlanning(ctx context.Context, r Request) (*Planning, error) {
	found, err := findInterpreter(ctx, cmp.Or(r.Python, defaultInterpreter))
	if err != nil {
		return nil, fmt.Errorf("%w; --python names the interpreter to use", err)
	}
	p := &Planning{Env: &model.PythonEnv{Interpreter: found.path, Version: found.version(), OnCluster: r.OnCluster}}
	if r.OnCluster && r.Python == "" {
		p.Env.Interpreter = ""
	}
	p.path, p.variables = found.path, pairs(r.Env)
	p.sheaf, err = unpack()
	return p, err
}

func pairs(variables map[string]string) (list []string) {
	for name, value := range variables {
		list = append(list, name+"="+value)
	}
	return list
}
