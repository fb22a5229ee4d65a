package plan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/dataset"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/env"
)

// PythonJobOf takes apart a program such as clean.py or jobs.py:clean. name is "" for the file's only job.
func PythonJobOf(program string) (file, name string, ok bool) {
	if strings.HasSuffix(program, ".py") {
		return program, "", true
	}
	if i := strings.LastIndex(program, ".py:"); i >= 0 && !strings.Contains(program[i:], "/") {
		return program[:i+len(".py")], program[i+len(".py:"):], true
	}
	return "", "", false
}

func (s Step) isPython() bool {
	_, _, ok := PythonJobOf(s.Program)
	return ok
}

// A pythonJob is the design of a request whose one step is a Python file.
type pythonJob struct {
	*dataset.Job
	// file is absolute.
	file      string
	python    *env.Planning
	described *model.PythonJob
	options   dataset.Options
	built     *dataset.Built
}

// designPython asks the job's file for its graph, and then finds and inspects the inputs that it has.
func (p *Planned) designPython(ctx context.Context, r Request, target Target) (design, []*input, error) {
	j, err := describePython(ctx, r, target)
	if err != nil {
		return nil, nil, err
	}
	p.python = j
	if j.Job, err = dataset.Parse(j.described); err != nil {
		return nil, nil, err
	}
	if err := j.checkRequest(r); err != nil {
		return nil, nil, err
	}
	inputs, err := p.findPythonInputs(ctx, r, j)
	if err != nil {
		return nil, nil, err
	}
	return j, inputs, j.setOptions(r, inputs[0])
}

// describePython imports the job's file, and calls its function.
func describePython(ctx context.Context, r Request, target Target) (_ *pythonJob, err error) {
	step := r.Steps[0]
	file, name, _ := PythonJobOf(step.Program)
	j := &pythonJob{described: &model.PythonJob{}}
	if j.file, err = filepath.Abs(file); err != nil {
		return nil, err
	}
	if info, err := os.Stat(j.file); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("there is no Python file %s", file)
	}
	j.python, err = env.ForPlanning(ctx, env.Request{
		File: j.file, Python: r.Python, Env: step.Settings.Env, OnCluster: target.OnCluster, Relock: r.Rerun.Fresh, Note: r.Note,
	})
	if err != nil {
		return nil, err
	}
	// The graph has a file of its own, so that the job may print.
	answer, err := os.CreateTemp("", "sheaf-graph-")
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	_ = os.Remove(answer.Name()) // It lasts while it is open.
	args := []string{"describe", "--fd", "3", "--job", name}
	for param, value := range step.Settings.Params {
		args = append(args, "--param", param+"="+value)
	}
	cmd := j.python.Command(ctx, append(args, j.file)...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = &stderr, []*os.File{answer}, time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot plan %s:\n%s", file, cmp.Or(strings.TrimSpace(stderr.String()), err.Error())))
	}
	text, err := io.ReadAll(fromStart(answer))
	if err == nil {
		err = protojson.Unmarshal(text, j.described)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the graph of %s: %w", file, err)
	}
	return j, nil
}

// checkRequest refuses the flags that this job has no use for.
func (j *pythonJob) checkRequest(r Request) error {
	results := j.described.Results
	readsRows := slices.ContainsFunc(j.Inputs, func(in *dataset.Input) bool { return in.Rows })
	printed := r.Output == "" && !r.DryRun
	switch reading := r.Reading; {
	case printed && len(results) > 1:
		return fmt.Errorf("%s() returns %d results, so it needs -o: each gets a directory there", j.described.Name, len(results))
	case printed && len(results[0].PartitionBy) > 0:
		return errors.New("output(partition_by=) needs -o, since it makes directories")
	case r.Steps[0].Reducers != nil && !j.Shuffles():
		return fmt.Errorf("--reducers is for a job that groups, sorts or joins, and %s() does not: --split-size sets the number of its parts", j.described.Name)
	case readsRows && reading.GetFormats() == model.Reading_FORMATS_NONE:
		return errors.New("sheaf.Rows reads rows, so it cannot go with --raw")
	case !readsRows && (reading.GetInputFormat()+reading.GetDelimiter()+reading.GetEncoding() != "" || reading.GetDecimalComma()):
		return fmt.Errorf("--input-format, --delimiter, --encoding and --decimal-comma are for tables, and %s() has no input of type sheaf.Rows", j.described.Name)
	}
	if printed {
		results[0].Name = ""
	}
	return nil
}

func (j *pythonJob) setOptions(r Request, first *input) (err error) {
	step := r.Steps[0]
	settings := proto.CloneOf(step.Settings)
	settings.Builtin = "python"
	settings.Python = &model.PythonStep{File: filepath.Base(j.file), Job: j.described.Name, Digest: j.described.Digest, Env: j.python.Env}
	j.options = dataset.Options{Settings: settings, Reducers: step.Reducers, Printed: r.Excerpt > 0}
	o := &j.options.Output
	o.Format, o.Writing = format.TableNamed(dataset.AnyRows).Info(), r.Writing
	if first.table != nil || r.Writing.GetFormat() != "" {
		o.Format = r.outputFormat(first)
	}
	o.PartitionBy, err = graph.ParseNames("--partition-by", step.Output.PartitionBy)
	return err
}

func (j *pythonJob) name() string { return j.described.Name }

func (j *pythonJob) build(b *graph.Builder) (_ *graph.Graph, err error) {
	if j.built, err = j.Build(b, j.options); err != nil {
		return nil, err
	}
	return j.built.Graph, nil
}

func (j *pythonJob) nameStages(stages []*model.Stage) { j.built.NameStages(stages) }
