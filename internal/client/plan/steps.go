package plan

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxDefaultName is how many characters are kept of a name that may be a whole script.
const maxDefaultName = 48

// maxStepBytes leaves the spec room for its stages.
const maxStepBytes = model.MaxSpecBytes * 3 / 4

func tooManySteps(n int) error {
	return fmt.Errorf("the job has %d steps, and the limit is %d", n, MaxSteps)
}

// A design is a job whose inputs have been inspected.
type design interface {
	// name is what to call the job if the user does not.
	name() string
	// build may be called again, with a new Builder.
	build(*graph.Builder) (*graph.Graph, error)
	nameStages([]*model.Stage)
}

// addSteps gives the spec its steps, and says how its parts are written.
func (p *Planned) addSteps(job design, inputs []*input) error {
	spec := p.Spec
	build := func() (*graph.Graph, error) {
		return job.build(&graph.Builder{InputBytes: p.plannedBytes(), Incremental: spec.Incremental})
	}
	g, err := build()
	if err == nil && sizeOf(g) > maxStepBytes {
		// A step that learns the columns keeps them in a file, which has no such limit.
		for _, in := range inputs {
			in.ForgetColumns()
		}
		g, err = build()
	}
	if err != nil {
		return err
	}
	if len(g.Steps) > MaxSteps {
		return tooManySteps(len(g.Steps))
	}
	p.graph, p.Warnings = g, append(p.Warnings, g.Warnings...)
	spec.Name = model.Shorten(job.name(), maxDefaultName)
	for _, step := range g.Steps {
		spec.Steps = append(spec.Steps, step.Step)
		if len(g.Steps) > 1 {
			spec.StepNames = append(spec.StepNames, model.Shorten(step.Name, maxDefaultName))
		}
	}
	spec.Writing = g.Writing
	p.Columns = columnsOf(g, inputs)
	return nil
}

// A chainDesign is a job that flags or a pipeline file describe.
type chainDesign struct {
	chain   *chain.Chain
	request Request
	first   *input
}

func (d chainDesign) name() string            { return d.chain.Name() }
func (chainDesign) nameStages([]*model.Stage) {}

func (d chainDesign) build(b *graph.Builder) (*graph.Graph, error) {
	r := d.request
	to := r.outputFormat(d.first)
	outputs, err := d.chain.Build(b, d.first.Input, graph.Output{Format: to, Writing: r.Writing})
	if err != nil {
		return nil, err
	}
	if r.Excerpt > 0 {
		// A sample prints one stream, which is the last step's result.
		outputs = []graph.Output{{Result: outputs[len(outputs)-1].Result, Format: to, Writing: r.Writing}}
	}
	return b.Write(outputs...)
}

func sizeOf(g *graph.Graph) int {
	size := proto.Size(g.Writing)
	for _, step := range g.Steps {
		size += proto.Size(step.Step)
	}
	return size
}

// outputFormat is the format that the result has if it is rows.
func (r Request) outputFormat(first *input) format.TableInfo {
	if name := r.Writing.GetFormat(); name != "" {
		return format.TableNamed(name).Info()
	}
	switch {
	case !first.Rows:
		return format.TableNamed("tsv").Info()
	case first.table == nil || first.table.Info().Binary && r.ToStdout:
		return format.TableNamed("csv").Info()
	}
	return first.table.Info()
}
