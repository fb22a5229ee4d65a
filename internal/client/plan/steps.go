package plan

import (
	"cmp"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/client/plan/chain"
	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// maxStepBytes leaves the spec room for its stages.
const maxStepBytes = model.MaxSpecBytes * 3 / 4

func tooManySteps(n int) error {
	return fmt.Errorf("the job has %d steps, and the limit is %d", n, MaxSteps)
}

// addSteps gives the spec its steps, and says how its parts are written.
func (p *Planned) addSteps(r Request, c *chain.Chain, inputs []*input) error {
	spec := p.Spec
	to := r.outputFormat(inputs[0])
	g, err := p.build(r, c, inputs[0], to)
	if err == nil && sizeOf(g) > maxStepBytes {
		// A step that learns the columns keeps them in a file, which has no such limit.
		for _, in := range inputs {
			in.ForgetColumns()
		}
		g, err = p.build(r, c, inputs[0], to)
	}
	if err != nil {
		return err
	}
	if len(g.Steps) > MaxSteps {
		return tooManySteps(len(g.Steps))
	}
	p.graph, p.Warnings = g, g.Warnings
	spec.Name = shortName(cmp.Or(r.Name, c.Name()))
	for _, step := range g.Steps {
		spec.Steps = append(spec.Steps, step.Step)
		if len(g.Steps) > 1 {
			spec.StepNames = append(spec.StepNames, shortName(step.Name))
		}
	}
	spec.Writing = g.Writing
	p.Columns = columnsOf(g, inputs)
	return nil
}

func (p *Planned) build(r Request, c *chain.Chain, in *input, to format.TableInfo) (*graph.Graph, error) {
	b := &graph.Builder{InputBytes: p.Spec.InputBytes}
	outputs, err := c.Build(b, in.Input, graph.Output{Format: to, Writing: r.Writing})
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
