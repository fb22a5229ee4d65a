package python

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/sheaf-mr/sheaf/internal/child"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables"
	"github.com/sheaf-mr/sheaf/internal/engine/inmemory"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/python/env"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
)

// A job is one step that runs in a real Python, on JSON Lines, with this process as its child.
type job struct {
	// code comes before the job's function, and result is what that makes of `rows`.
	code, result string
	// files has the input of each map task.
	files      []string
	badRecords int64
	stall      time.Duration
}

// An outcome is what a job has left.
type outcome struct {
	// lines are those of all parts, and rejected those of the lists of bad records.
	lines, rejected []string
	counters        map[string]int64
	outputDir       string
	problem         *model.Problem
	log             string
}

const prelude = "import os, sys, time, sheaf\n"

func (j job) run(t *testing.T) outcome {
	t.Helper()
	dir := t.TempDir()
	shipped := filepath.Join(dir, "shipped")
	file := filepath.Join(shipped, "job.py")
	code := prelude + j.code + "\n@sheaf.job\ndef job(rows: sheaf.Rows):\n    return " + j.result + "\n"
	check(t, os.Mkdir(shipped, 0o700))
	check(t, os.WriteFile(file, []byte(code), 0o600))

	spec := &model.Spec{
		Steps: []*model.Step{planStep(t, file)}, Output: "memory", Memory: 1 << 20, MaxRecord: 1 << 20,
		Policy:  &model.Policy{StallTimeout: int64(j.stall), MaxBadRecords: j.badRecords},
		Writing: &model.Writing{Format: "jsonl"},
	}
	plan, input := &model.Plan{}, inmemory.Files{}
	for i, content := range j.files {
		name := "/in/" + string(rune('a'+i)) + ".jsonl"
		input[name] = content
		plan.Files = append(plan.Files, &model.File{Path: name, Size: int64(len(content))})
		plan.Splits = append(plan.Splits, &model.Split{Pieces: []*model.Piece{{File: int32(i), Length: int64(len(content))}}})
	}
	spec.Steps[0].Sources = []*model.Source{{Splits: int32(len(j.files)), Rows: &model.RowReading{AllColumns: true}}}
	spec.Stages = model.LayOut(spec.Steps, len(j.files), 1<<20)

	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	defer log.Close()
	stderr := os.Stderr
	os.Stderr = log
	defer func() { os.Stderr = stderr }()
	program, scratch := &Program{}, t.TempDir()
	defer program.Close()
	o := outcome{outputDir: t.TempDir(), counters: map[string]int64{}}
	stages, err := inmemory.Job{
		Spec: spec, Plan: plan, Input: input, Directory: shipped, OutputDir: o.outputDir,
		Program: func(*model.Step) child.Program { return withScratch{program, scratch} },
	}.Run(t.Context())
	o.problem = model.AsProblem(err, model.Problem_CLASS_FAILED)
	o.log = read(t, log.Name())
	if err != nil {
		return o
	}
	for _, output := range slices.Concat(stages...) {
		for name, n := range output.Result.Counters {
			o.counters[name] += n
		}
	}
	for _, part := range stages[len(stages)-1] {
		o.lines = append(o.lines, lines(string(part.Data))...)
	}
	lists, _ := filepath.Glob(filepath.Join(o.outputDir, model.RejectedDir, "*"))
	for _, list := range lists {
		o.rejected = append(o.rejected, lines(read(t, list))...)
	}
	return o
}

// withScratch keeps the scratch directory apart from the shipped files, as a worker does.
type withScratch struct {
	child.Program
	dir string
}

func (p withScratch) Run(ctx context.Context, t *model.Task, host child.Host) (*model.Result, error) {
	t.Scratch = p.dir
	return p.Program.Run(ctx, t, host)
}

// planStep puts the nodes up to a reduce in the map, and the others in the reduce.
func planStep(t *testing.T, file string) *model.Step {
	t.Helper()
	planning, err := env.ForPlanning(t.Context(), env.Request{File: file, Python: peers.PythonPath(t)})
	check(t, err)
	cmd := planning.Command(t.Context(), "describe", file)
	cmd.Stderr = t.Output()
	described, err := cmd.Output()
	check(t, err)
	graph := &model.PythonJob{}
	check(t, protojson.Unmarshal(described, graph))
	python := &model.PythonStep{File: "job.py", Job: graph.Name, Digest: graph.Digest, Env: planning.Env, Map: &model.PythonStage{}}
	step := &model.Step{Builtin: Name, Python: python, WritesRows: true}
	for i, node := range graph.Nodes {
		if node.Op == model.PythonNode_OP_REDUCE {
			python.Reduce = &model.PythonStage{}
			step.Reducers, step.Grouping = 1, &model.Grouping{}
			for _, name := range node.Columns {
				step.Grouping.Key = append(step.Grouping.Key, &model.SortColumn{Name: name})
			}
		}
		stage := cmp.Or(python.Reduce, python.Map)
		stage.Nodes = append(stage.Nodes, int32(i))
		stage.Results = []int32{int32(i)}
	}
	return step
}

// succeed returns the outcome of a job that must not fail.
func (j job) succeed(t *testing.T) outcome {
	t.Helper()
	o := j.run(t)
	if o.problem != nil {
		t.Fatalf("the job failed: %v\n%s", o.problem, o.log)
	}
	return o
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %d lines:\n%.2000s\nwant %d:\n%.2000s", len(got), strings.Join(got, "\n"), len(want), strings.Join(want, "\n"))
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
