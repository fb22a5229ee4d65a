package pipeline

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/yamlfile"
)

func load(t *testing.T, text string) (*File, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.Mkdir("jobs", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("jobs/p.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("jobs/p.yaml")
}

const whole = `version: 1
input: [logs, s3://bucket/more]
output: /out
raw: true
env: {A: 1.10, B: all}
steps:
  - name: join
    mapper: |
      one
      two
    inputs:
      - {input: users.csv, mapper: ./users, header-lines: 1}
    key: [1, 2]
    reducers: 0
  - &again
    program: grep
    param: pattern=a=b
    env: [B=own]
  - *again
  - program: sort
`

func TestFileAsPeopleSaveIt(t *testing.T) {
	greps := &model.Step{Params: map[string]string{"pattern": "flag"}, Env: map[string]string{"A": "flag", "B": "own"}}
	env := map[string]string{"A": "flag", "B": "all"}
	want := &File{Name: "p", Flags: []Flag{
		{"input", "jobs/logs", "jobs/p.yaml: line 2"}, {"input", "s3://bucket/more", "jobs/p.yaml: line 2"},
		{"output", "/out", "jobs/p.yaml: line 3"}, {"raw", "true", "jobs/p.yaml: line 4"},
	}, Steps: []plan.Step{
		{
			Name: "join", Dir: "jobs", Position: "jobs/p.yaml: line 7: step 1", Reducers: new(0),
			Settings: &model.Step{Mapper: "one\ntwo\n", Key: "1,2", Env: env},
			Inputs:   []plan.Input{{}, {Paths: []string{"jobs/users.csv"}, Mapper: "./users", HeaderLines: new(int64(1)), Position: "jobs/p.yaml: line 12"}},
		},
		{Program: "grep", Dir: "jobs", Position: "jobs/p.yaml: line 15: step 2", Settings: greps},
		{Program: "grep", Dir: "jobs", Position: "jobs/p.yaml: line 19: step 3", Settings: greps},
		{Program: "sort", Dir: "jobs", Position: "jobs/p.yaml: line 20: step 4", Settings: &model.Step{Env: env}, Reducers: new(7)},
	}}
	for _, text := range []string{whole, "\ufeff" + strings.ReplaceAll(strings.TrimSpace(whole), "\n", "\r\n")} {
		got, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		if a := got.Steps[0].Settings.Env["A"]; a != "1.10" {
			t.Errorf("A is %q", a)
		}
		flags := &model.Step{Env: map[string]string{"A": "flag"}, Params: map[string]string{"pattern": "flag"}}
		if _, err := got.Override(plan.Step{Settings: flags, Reducers: new(7), Inputs: []plan.Input{{}}}); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAListOfColumnsMayBeWrittenInAnyWay(t *testing.T) {
	want := plan.TableFlags{Columns: "a,b.c", Types: "a=int,b=decimal(12,2)", On: "a=id", Join: []string{"jobs/other.csv"}}
	for _, keys := range []string{
		`columns: "a,b.c", types: "a=int,b=decimal(12,2)", on: a=id, join: other.csv`,
		`columns: [a, b.c], types: [a=int, b=decimal(12,2)], on: [a=id], join: [other.csv]`,
		`columns: [a, b.c], types: {a: int, b: "decimal(12,2)"}, on: {a: id}, join: other.csv`,
	} {
		f, err := load(t, "steps: [{"+keys+"}]")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, f.Steps[0].Table); diff != "" {
			t.Errorf("%s: %s", keys, diff)
		}
	}
}

func TestDirectoryIsNoGlob(t *testing.T) {
	t.Chdir(t.TempDir())
	const text = "input: [in/*.txt, b.txt]\nheader-lines: in/*.txt=1\nsteps:\n  - mapper: '! grep x'\n"
	for _, name := range []string{"v[1]/p.yaml", "v[1]/in/a.txt", "v[1]/b.txt", "v1/in/other.txt"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	f, err := Load("v[1]/p.yaml")
	if err != nil {
		t.Fatal(err)
	}
	f.Steps[0].Inputs = []plan.Input{{Paths: []string{f.Flags[0].Value, f.Flags[1].Value}}}
	planned, err := plan.Make(t.Context(), plan.Request{
		Steps:   f.Steps,
		Headers: []plan.Header{{Glob: strings.TrimSuffix(f.Flags[2].Value, "=1"), Lines: 1}},
	}, plan.Target{})
	if err != nil {
		t.Fatal(err)
	}
	defer planned.Close()
	if spec := planned.Spec; spec.InputFiles != 2 || spec.Steps[0].Mapper != "! grep x" {
		t.Errorf("planned %v", spec)
	}
}

func TestRefusals(t *testing.T) {
	const step = "steps:\n  - mapper: cat\n"
	for _, c := range [][2]string{
		{"# nothing\n", "it is empty"},
		{"- mapper: cat\n", "line 1: a pipeline needs keys"},
		{"input: a\n", `line 1: the key "steps" is missing`},
		{"steps: []\n", `line 1: "steps" needs a list`},
		{"steps:\n  - cat\n", "line 2: a step needs keys"},
		{step + "    reduser: cat\n", `line 3: unknown key "reduser"; a step takes aggregate,`},
		{step + "reducer: cat\n", `line 3: unknown key "reducer"; a pipeline takes`},
		{step + "    mapper: tac\n", `line 3: "mapper" is given twice, first on line 2`},
		{step + "    reducers: many\n", `line 3: "reducers" needs a whole number`},
		{step + "    reducers: 1.5\n", `line 3: "reducers" needs a whole number`},
		{step + "    reducers: -1\n", `line 3: "reducers" needs a whole number`},
		{step + "    top: 0\n", `line 3: "top" needs a whole number above zero`},
		{step + "    total-order: yes\n", `line 3: "total-order" needs true or false`},
		{step + "    reducer: [sort, uniq]\n", `line 3: "reducer" needs one value`},
		{step + "    reducer: 5\n", `line 3: "reducer" needs text`},
		{step + "    reducer: !grep x\n", `line 3: "reducer" starts with !`},
		{step + "    reducer: ! grep x\n", `line 3: "reducer" starts with !`},
		{step + "    reducer: &not ! grep x\n", `line 3: "reducer" starts with !`},
		{step + "    reducer:\r\n      ! grep x", `line 3: "reducer" starts with !`},
		{"\ufeffsteps: [{name: é, mapper: ! grep x}]", `line 1: "mapper" starts with !`},
		{step + "    reducer:\n", `line 3: "reducer" has no value`},
		{step + "    env: secret\n", `line 3: "env" needs NAME=VALUE`},
		{step + "    env:\n      A: 1\n      A: 2\n", `line 5: "A" is given twice`},
		{step + "    inputs:\n      - mapper: cat\n", `line 4: the key "input" is missing`},
		{step + "  - inputs: [{input: a}]\n", "line 3: only the first step has inputs"},
		{step + "    reducer: awk '{print \"a: b\"}'\n", "line 3: mapping values are not allowed"},
		{"news: 1\nversion: 2\n", "line 2: this Sheaf reads version 1"},
		{step + "---\n" + step, "line 3: a second document"},
		{"steps: &s [*s]\n", "line 1: a step needs keys"},
		{"steps:\n" + strings.Repeat("  - {}\n", 301), "line 302: a pipeline may have up to 300 steps"},
		{"steps:\n  - &s {file: [" + strings.Repeat("a,", 20_000) + "]}\n" + strings.Repeat("  - *s\n", 200), "aliases expand"},
		{step + strings.Repeat("#", yamlfile.MaxBytes), "up to 1 MiB"},
	} {
		_, err := load(t, c[0])
		if err == nil || !strings.Contains(err.Error(), c[1]) || !strings.HasPrefix(err.Error(), "jobs/p.yaml: ") {
			t.Errorf("%.70q gave %v, want %s", c[0], err, c[1])
		}
	}
}
