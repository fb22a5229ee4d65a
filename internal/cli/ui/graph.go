package ui

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// A node is an input, a step or a result in a job's graph. It has only names and counts from the spec, which also
// holds the values of --env.
type node struct {
	// Kind is "input", "step" or "result".
	Kind, Name string
	// Reads holds the indexes of earlier nodes.
	Reads []int
	// Stages holds the indexes of a step's stages.
	Stages []int `json:",omitempty"`
	// Files and Bytes are for inputs and results, Records is what a step has written, and Format is a result's.
	Files, Bytes, Records int64
	Format                string
}

// A graph lists each input just before its first reader, and each result just after the step that writes it.
type graph struct {
	spec   *model.Spec
	status *model.Status
	nodes  []node
	// stepNodes is keyed by a step's index, and inputNodes by an input's first split.
	stepNodes, inputNodes map[int32]int
}

func viewGraph(spec *model.Spec, status *model.Status) []node {
	g := graph{spec: spec, status: status, nodes: []node{}, stepNodes: map[int32]int{}, inputNodes: map[int32]int{}}
	for step := range spec.GetSteps() {
		g.addStep(int32(step))
	}
	return g.nodes
}

func (g *graph) add(n node) int {
	n.Name = terminal.Escape(n.Name)
	n.Reads = append([]int{}, n.Reads...)
	slices.Sort(n.Reads)
	n.Reads = slices.Compact(n.Reads)
	g.nodes = append(g.nodes, n)
	return len(g.nodes) - 1
}

func (g *graph) addStep(step int32) {
	n := node{Kind: "step", Name: g.nameOf(int(step))}
	for index, stage := range g.spec.Stages[:g.spec.CodeStages()] {
		if stage.Step == step {
			n.Stages = append(n.Stages, index)
			n.Reads = append(n.Reads, g.readBy(stage)...)
		}
	}
	last := n.Stages[len(n.Stages)-1]
	n.Records = g.status.Stages[last].Stats.GetRecordsOut()
	if g.spec.Steps[step].Partitions() { // Its maps count all the rows, and leave only some to the reducers.
		n.Records = g.status.Stages[last-1].Stats.GetRecordsOut()
	}
	g.stepNodes[step] = g.add(n)
	if g.spec.Stages[last].WritesParts {
		g.addResult(last)
	}
}

// nameOf adds a step's number if another has the same name, as two joins do.
func (g *graph) nameOf(step int) string {
	names := g.spec.StepNames
	if step >= len(names) {
		return g.spec.Name
	}
	name := names[step]
	if slices.Contains(names[:step], name) || slices.Contains(names[step+1:], name) {
		return fmt.Sprintf("%s (step %d)", name, step+1)
	}
	return name
}

// readBy returns the nodes that a stage reads, other than its own step.
func (g *graph) readBy(stage *model.Stage) (nodes []int) {
	for _, read := range stage.Reads {
		if step := g.spec.Stages[read].Step; step != stage.Step {
			nodes = append(nodes, g.stepNodes[step])
		}
	}
	if stage.Kind != model.Stage_KIND_MAP {
		return nodes
	}
	for _, source := range g.spec.SourcesOf(stage) {
		if source.Step == 0 {
			nodes = append(nodes, g.input(source.FirstSplit))
		}
	}
	return nodes
}

// input returns the node of an input, and adds it if no step has read it yet.
func (g *graph) input(firstSplit int32) int {
	if index, known := g.inputNodes[firstSplit]; known {
		return index
	}
	// A job that an older version began has one input, and no summary of it.
	n := node{Kind: "input", Name: "input", Files: g.spec.InputFiles, Bytes: g.spec.InputBytes}
	for _, in := range g.spec.Inputs {
		if in.FirstSplit == firstSplit {
			n = node{Kind: "input", Name: in.Name, Files: in.Files, Bytes: in.Bytes}
		}
	}
	g.inputNodes[firstSplit] = g.add(n)
	return g.inputNodes[firstSplit]
}

func (g *graph) addResult(stage int) {
	name := g.spec.OutputOf(int32(stage)).Name
	written := g.status.Stages[stage]
	n := node{
		Kind: "result", Name: path.Join(path.Base(g.spec.Output), name) + "/", Reads: []int{g.stepNodes[g.spec.Stages[stage].Step]},
		Files: written.Done - written.OmittedParts, Bytes: written.Stats.GetBytesOut(), Format: g.status.Format,
	}
	for _, result := range g.status.Results {
		if result.Name == name {
			n.Files = result.Parts
			n.Bytes = result.Bytes
			n.Format = result.Format
		}
	}
	if name == "" { // The files that the job's code leaves go beside the main result.
		n.Files += g.status.Files.GetCount()
		n.Bytes += g.status.Files.GetBytes()
	}
	if g.spec.Policy.GetPrintsResult() {
		n.Name = cmp.Or(name, "stdout")
		n.Files = 0
	}
	g.add(n)
}
