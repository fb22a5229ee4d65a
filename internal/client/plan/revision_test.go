package plan

import (
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

type outcome struct {
	*Revision
	Changed []string
}

// revised revises a job in which every task has finished.
func revised(was, now *Planned, keep Keep, mixed ...string) outcome {
	status := &model.Status{MixedStages: mixed}
	for _, stage := range was.Spec.Stages {
		status.Stages = append(status.Stages, &model.StageStatus{Name: stage.Name, Done: int64(stage.Tasks)})
	}
	r := NewRevision(was.Spec, now.Spec, status, keep)
	for stage := range now.Spec.CodeStages() {
		r.Decide(stage, r.MayStay(stage))
	}
	return outcome{r, recipe.Changes(recipe.Stages(was.Spec, was.ReadOr(nil)), recipe.Stages(now.Spec, now.ReadOr(nil)))}
}

func kept(r outcome) string {
	var names []string
	for i, name := range stageNames(r.Spec) {
		if r.Keeps(i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func TestWhatAStageDependsOn(t *testing.T) {
	var target Target
	for _, c := range []struct {
		changed string
		change  func(*Request)
		// What is kept without --keep-finished, and with it.
		kept, accepted string
	}{
		{"", func(r *Request) { r.Policy = &model.Policy{MaxAttempts: 9} }, "map reduce", "map reduce"},
		{"--mapper", func(r *Request) { r.Steps[0].Settings.Mapper += " x" }, "", "map"},
		{"--combiner", func(r *Request) { r.Steps[0].Settings.Combiner += " x" }, "", "map"},
		{"--reducer", func(r *Request) { r.Steps[0].Settings.Reducer += " x" }, "map", "map reduce"},
		{"m.sh", func(*Request) { write(t, "m.sh", "edited") }, "", "map"},
		{"m.sh", func(*Request) { testkit.Check(t, os.Chmod("m.sh", 0o755)) }, "", "map"},
		{"c.sh", func(*Request) { write(t, "c.sh", "edited") }, "", "map"},
		{"r.sh", func(*Request) { write(t, "r.sh", "edited") }, "map", "map reduce"},
		{"table", func(*Request) { write(t, "table", "edited") }, "", "map"},
		{"table", func(r *Request) { r.Files = nil }, "", "map"},
		{"--env A", func(r *Request) { r.Steps[0].Settings.Env["A"] = "secret" }, "", "map"},
		{"--env A, --env B", func(r *Request) { r.Steps[0].Settings.Env = map[string]string{"B": ""} }, "", "map"},
		{"--ok-exit", func(r *Request) { r.Steps[0].Settings.OkExits = []string{"sh=3"} }, "", "map"},
		{"--memory", func(r *Request) { r.Memory = 1 << 30 }, "", "map"},
		{"--max-record", func(r *Request) { r.MaxRecord = 1 << 10 }, "", "map"},
		{"--skip-bad-files", func(r *Request) { r.Reading = &model.Reading{SkipBadFiles: true} }, "", "map"},
		{"--key", func(r *Request) { r.Steps[0].Settings.Key = "2" }, "", ""},
		{"--then-by", func(r *Request) { r.Steps[0].Settings.ThenBy = "2n" }, "", ""},
		{"--reducers", func(r *Request) { r.Steps[0].Reducers = new(3) }, "", ""},
		{"--shuffle", func(*Request) { target.OnCluster = true }, "", ""},
		{"--compress", func(r *Request) { r.Writing = &model.Writing{Compression: "gzip"} }, "map", "map"},
	} {
		enter(t, "m.sh", "c.sh", "r.sh", "table")
		r := with(Request{Files: []string{"table"}}, Step{Settings: &model.Step{
			Mapper: "sh m.sh", Combiner: "sh c.sh", Reducer: "sh r.sh", Env: map[string]string{"A": "1"},
		}})
		was := planned(t, r)
		target = Target{}
		c.change(&r)
		now := testkit.Must(try(t, r, target))
		plain, accepted := revised(was, now, Keep{}), revised(was, now, Keep{Finished: true})
		testkit.Equal(t, []string{strings.Join(plain.Changed, ", "), kept(plain), kept(accepted)}, []string{c.changed, c.kept, c.accepted})
		testkit.Equal(t, plain.MixedStages, nil)
		testkit.Equal(t, strings.Join(accepted.MixedStages, ""), strings.TrimSpace(strings.TrimPrefix(c.accepted, c.kept)))
		if c.kept == c.accepted {
			testkit.Equal(t, strings.Join(accepted.Incompatible, ""), c.changed)
		}
	}
}

func TestRevisingAPipeline(t *testing.T) {
	enter(t)
	pipeline := func(pattern, mapper string, more ...Step) *Planned {
		return planned(t, Request{Steps: append([]Step{
			{Program: "wordcount", Settings: &model.Step{}, Inputs: paths("in")},
			{Program: "grep", Settings: &model.Step{Params: map[string]string{"pattern": pattern}}},
			{Settings: &model.Step{Mapper: mapper, TotalOrder: true}, Reducers: new(2)},
		}, more...)})
	}
	was := pipeline("a", "cat")
	last, middle := revised(was, pipeline("a", "tac"), Keep{}), revised(was, pipeline("b", "cat"), Keep{})
	testkit.Equal(t, append(last.Changed, kept(last)), []string{"--mapper of step 3", "map reduce map2"})
	testkit.Equal(t, append(middle.Changed, kept(middle)), []string{"--param pattern of step 2", "map reduce"})
	testkit.Equal(t, revised(was, pipeline("a", "tac"), Keep{Finished: true}).MixedStages, []string{"sample3", "map3"})
	testkit.Equal(t, revised(was, pipeline("b", "cat"), Keep{Through: "sample3", Finished: true}).MixedStages, []string{"map2", "sample3", "map3"})
	testkit.Equal(t, revised(was, pipeline("b", "cat"), Keep{}, "map", "map2").MixedStages, []string{"map"})

	longer := revised(was, pipeline("a", "cat", Step{Settings: &model.Step{Mapper: "cat"}}), Keep{})
	testkit.Equal(t, append(longer.Changed, kept(longer)), []string{"the steps", "map reduce map2 sample3 map3"})
}

func TestAFixToOneBranchKeepsTheOther(t *testing.T) {
	enter(t)
	branches := func(left, right, compression string) *Planned {
		return planned(t, Request{DryRun: true, Steps: []Step{
			{Name: "words", Program: "wordcount", Settings: &model.Step{}, Inputs: paths("in")},
			{Settings: &model.Step{Mapper: left}, Output: OutputFlags{Name: "left", Compression: compression}},
			{Settings: &model.Step{Mapper: right}, From: "words"},
		}})
	}
	was := branches("cat", "cat", "")
	left, stored := revised(was, branches("tac", "cat", ""), Keep{}), revised(was, branches("cat", "cat", "gzip"), Keep{})
	testkit.Equal(t, append(left.Changed, kept(left)), []string{"--mapper of step 2", "map reduce map3 reduce3"})
	testkit.Equal(t, append(stored.Changed, kept(stored)), []string{"--compress of step 2", "map reduce map2 map3 reduce3"})
	both := revised(was, branches("tac", "tac", ""), Keep{Finished: true})
	testkit.Equal(t, append(both.MixedStages, kept(both)), []string{"map2", "map3", "map reduce map2 map3"})
	refused := revised(was, branches("cat", "cat", "gzip"), Keep{Finished: true})
	testkit.Equal(t, append(refused.Incompatible, refused.NotKept), []string{"--compress of step 2", "reduce2"})
}

func TestMapsAreNotKeptIfAReducerChangesTheirPartitions(t *testing.T) {
	enter(t)
	for _, c := range []struct {
		key      string
		reducers int
		kept     string
	}{{"", 2, ""}, {"1", 2, "map"}, {"", 1, "map"}} {
		without := planned(t, request(Step{Settings: &model.Step{Key: c.key}, Reducers: &c.reducers}))
		withReducer := planned(t, request(Step{Settings: &model.Step{Key: c.key, Reducer: "cat"}, Reducers: &c.reducers}))
		testkit.Equal(t, kept(revised(without, withReducer, Keep{})), c.kept)
		testkit.Equal(t, kept(revised(withReducer, without, Keep{Through: "map"})), c.kept)
	}
}

// Each field that is not listed here counts, whenever it was added.
func TestEveryFieldCounts(t *testing.T) {
	exempt := []string{
		"Spec.name", "Spec.step_names", "Spec.platform", "Spec.output", "Spec.policy", "Spec.known", "Spec.steps", "Spec.stages",
		"Stage.step", "Stage.fingerprints", "Step.required_columns",
		// Spec.Identify covers a task's own input.
		"Spec.plan", "Spec.inputs", "Spec.input_files", "Spec.input_bytes", "Stage.tasks", "Stage.reads",
		// Only a map has these.
		"Step.sources", "Step.input_mappers",
	}
	was := &model.Spec{Steps: []*model.Step{{}}, Stages: []*model.Stage{{Kind: model.Stage_KIND_REDUCE, WritesParts: true}}}
	for _, part := range []func(*model.Spec) proto.Message{
		func(s *model.Spec) proto.Message { return s },
		func(s *model.Spec) proto.Message { return s.Steps[0] },
		func(s *model.Spec) proto.Message { return s.Stages[0] },
	} {
		for i, fields := 0, part(was).ProtoReflect().Descriptor().Fields(); i < fields.Len(); i++ {
			name := strings.TrimPrefix(string(fields.Get(i).FullName()), "sheaf.v1.")
			if slices.Contains(exempt, name) {
				continue
			}
			now := proto.CloneOf(was)
			alter(part(now).ProtoReflect(), fields.Get(i))
			if recipe.Same(was, now, 0) {
				t.Errorf("a stage outlives a change of %s", name)
			}
		}
	}
}

func alter(m protoreflect.Message, field protoreflect.FieldDescriptor) {
	switch {
	case field.FullName() == "sheaf.v1.Step.output": // An empty one means what none does.
		m.Set(field, protoreflect.ValueOf((&model.Output{Name: "x"}).ProtoReflect()))
	case m.Has(field):
		m.Clear(field)
	case field.IsList():
		m.Mutable(field).List().Append(m.NewField(field).List().NewElement())
	case field.IsMap():
		m.Mutable(field).Map().Set(field.MapKey().Default().MapKey(), m.NewField(field).Map().NewValue())
	case field.Message() != nil:
		m.Mutable(field)
	default:
		m.Set(field, protoreflect.ValueOf(map[protoreflect.Kind]any{
			protoreflect.StringKind: "x", protoreflect.BoolKind: true, protoreflect.Int32Kind: int32(1),
			protoreflect.Int64Kind: int64(1), protoreflect.EnumKind: protoreflect.EnumNumber(1),
		}[field.Kind()]))
	}
}
