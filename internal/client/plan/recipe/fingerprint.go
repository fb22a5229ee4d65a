// Package recipe says what each stage of a job is made from: its code and settings, under the names that users know,
// such as "--mapper", "rules.py" and "$TZ". Their hash is the stage's fingerprint (fingerprint.go), and the difference
// between two jobs' is what Sheaf tells the user has changed (recipe.go). It does no I/O.
package recipe

import (
	"bytes"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Fingerprint sets Stage.Fingerprints.
func Fingerprint(spec *model.Spec) {
	for index := range spec.CodeStages() {
		spec.Stages[index].Fingerprints = fingerprintsOf(spec, index)
	}
}

func fingerprintsOf(spec *model.Spec, index int) (fingerprints [][]byte) {
	common := ofStage(spec, index).sum(nil)
	for _, source := range ofSources(spec, index) {
		fingerprints = append(fingerprints, source.sum(common))
	}
	return fingerprints
}

// Same reports whether the stage in some place has the same code and settings in two specs.
func Same(was, now *model.Spec, index int) bool {
	return slices.EqualFunc(fingerprintsOf(was, index), fingerprintsOf(now, index), bytes.Equal)
}

// ofStage returns all that can alter the result of one of a stage's tasks, other than its input and how that is read.
func ofStage(spec *model.Spec, index int) ingredients {
	key := stageKey(spec, index)
	all := ingredients{}
	step := key.Steps[0]
	// Each half of a step runs only its own commands, but may ask whether the other has any.
	if key.Stages[0].Kind == model.Stage_KIND_REDUCE {
		all.add(derived, fmt.Append(nil, step.Mapper != "", step.Combiner != ""))
		step.Mapper, step.Combiner, step.InputMappers = "", "", nil
	}
	all.addKey(key)
	return all
}

// stageKey returns a spec of one stage and its step. It starts from the whole spec and takes out what is known not to
// matter, so a field that is added to the spec counts until someone says here that it does not.
func stageKey(spec *model.Spec, index int) *model.Spec {
	key := cloneWithout(spec, "steps", "stages", "step_names", "inputs", "policy")
	stage := cloneWithout(spec.Stages[index], "fingerprints")
	step := cloneWithout(spec.Steps[stage.Step], "sources") // ofSources has them.
	key.Stages, key.Steps = []*model.Stage{stage}, []*model.Step{step}

	// No task's result depends on these, or on the policy: prints_result, which decides whether bad records are listed, is
	// the same for every job on one output. The platform follows from the binary.
	key.Name, key.Output, key.Known, key.Platform = "", "", "", ""
	// A task's own input is added to its fingerprint by Spec.Identify.
	key.Plan, key.InputFiles, key.InputBytes = "", 0, 0
	// Places shift when a file or a step is added. The stage's name stays, since $SHEAF_RUN shows it.
	stage.Step, stage.Tasks, stage.Reads = 0, 0, nil
	step.ColumnsFrom = min(step.ColumnsFrom, 1)
	if step.Lookup != nil {
		step.Lookup.Step = 0
	}
	// Their texts are for messages, and may have line numbers. Whatever seeks one has its name and its index.
	step.RequiredColumns = nil

	if !stage.WritesParts && !step.Partitions() {
		key.Writing, step.Output = nil, nil
	} else if step.Output.GetName() != "" {
		key.Writing = nil
	} else {
		step.Output = &model.Output{PartitionBy: step.Output.GetPartitionBy()}
	}
	if stage.Kind != model.Stage_KIND_REDUCE && step.Reducer != "" {
		step.OutputColumns, step.WritesRows = nil, false // They say what becomes of the reducer's lines.
	}
	if python := step.Python; python != nil && stage.Code != "" {
		// Code has all of the files, the environment and the graph that the stage can reach.
		stage.Bundle, python.Env, python.Digest = "", nil, ""
		python.Map, python.Reduce = emptied(python.Map), emptied(python.Reduce)
	}
	return key
}

// emptied says only whether there is a stage.
func emptied(stage *model.PythonStage) *model.PythonStage {
	if stage == nil {
		return nil
	}
	return &model.PythonStage{}
}

// addKey adds a stageKey. A map depends on a reducer only if that changes how its keys are partitioned.
func (all ingredients) addKey(key *model.Spec) {
	stage, step := key.Stages[0], key.Steps[0]
	all.add(derived, fmt.Append(nil, step.PartitionsByFirstWord()))
	if stage.Kind != model.Stage_KIND_REDUCE {
		step.Reducer = ""
	}
	key.Stages, key.Steps = nil, nil
	all.addMessage(key)
	all.addMessage(stage)
	all.addMessage(step)
}

// ofSources returns how a stage reads each of its sources. A reduce, which reads only its map, has one empty entry.
func ofSources(spec *model.Spec, index int) (each []ingredients) {
	stage := spec.Stages[index]
	common := ingredients{}
	if from := spec.Steps[stage.Step].ColumnsFrom; from > 0 {
		common.addWriter(spec.Steps[from-1])
	}
	if stage.Kind == model.Stage_KIND_REDUCE {
		return []ingredients{common}
	}
	if lookup := spec.Steps[stage.Step].Lookup; lookup != nil {
		common.addWriter(spec.Steps[lookup.Step-1])
	}
	for place, source := range spec.SourcesOf(stage) {
		all := ingredients{}
		all.add(derived, common.sum(nil))
		all.add(whatIsRead, fmt.Append(nil, place)) // It tells the sides of a join apart.
		key := proto.CloneOf(source)
		key.Step, key.FirstSplit, key.Splits = min(key.Step, 1), 0, 0
		if key.Rows != nil && !spec.Incremental {
			key.Rows.NeedsUtf8 = false // A fix of --format keeps the map: it only fails sooner than the part's writer would.
		}
		all.addMessage(key)

		// A task leaves it to an earlier step to count the records of the source, and to list those that cannot be read.
		all.add(derived, fmt.Append(nil, spec.EarlierReadersOf(stage, source)))
		if source.Step > 0 {
			all.addWriter(spec.Steps[source.Step-1])
			all.add(derived, []byte(spec.Stages[spec.EndOf(stage, source.Step)].Name)) // The code sees it as the file's name.
		}
		each = append(each, all)
	}
	return each
}

// addWriter adds what it takes to decode the rows of an earlier step, since its files do not name their usual columns.
func (all ingredients) addWriter(step *model.Step) {
	all.add(inputColumns, encode(&model.Step{UsualColumns: step.UsualColumns, Results: step.Results, WritesRows: step.WritesRows}))
}

// layoutOf returns a stage's ingredients without the code and settings whose change a user may accept with
// --keep-finished. What is left decides what each task reads, and how its file is partitioned, ordered and stored.
func layoutOf(spec *model.Spec, index int) ingredients {
	key := stageKey(spec, index)
	stage, step := key.Stages[0], key.Steps[0]
	key.Memory, key.MaxRecord, key.Reading = 0, 0, nil
	stage.Bundle, stage.Code, stage.Outside, stage.Variables = "", "", "", nil
	step.Mapper, step.Combiner = "", ""
	step.Params, step.Env, step.OkExits = nil, nil, nil
	clear(step.InputMappers)
	if step.Binary != "" {
		step.Binary = "any"
	}
	if python := spec.Steps[spec.Stages[index].Step].Python; python != nil {
		step.Python = &model.PythonStep{Map: python.Map, Reduce: python.Reduce}
	}
	if stage.Kind == model.Stage_KIND_REDUCE {
		step.Reducer = ""
	}
	all := ingredients{}
	all.addKey(key)
	all.addAll(ofSources(spec, index)...)
	return all
}

// Fits reports whether the files that the stage in some place makes under two specs could be used together.
func Fits(was, now *model.Spec, index int) bool {
	return bytes.Equal(layoutOf(was, index).sum(nil), layoutOf(now, index).sum(nil))
}

// Misfits names the settings to blame if they could not, as far as any is.
func Misfits(was, now *model.Spec, index int) []string {
	return changesOf(layoutOf(was, index).describe(was, index), layoutOf(now, index).describe(now, index)).named
}
