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

// addSteps gives the spec its steps, and the columns of its parts.
func (p *Planned) addSteps(r Request, c *chain.Chain, inputs []*input) error {
	spec := p.Spec
	to := r.outputFormat(inputs[0])
	g, err := p.build(c, inputs[0], to)
	if err == nil && sizeOf(g) > maxStepBytes {
		// A step that learns the columns keeps them in a file, which has no such limit.
		for _, in := range inputs {
			in.ForgetColumns()
		}
		g, err = p.build(c, inputs[0], to)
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
	if g.Result.Rows() {
		setFormat(spec.Writing, to, g.Columns)
	}
	p.Columns = columnsOf(g, inputs)
	return nil
}

func (p *Planned) build(c *chain.Chain, in *input, to format.TableInfo) (*graph.Graph, error) {
	b := &graph.Builder{InputBytes: p.Spec.InputBytes}
	result, err := c.Build(b, in.Input)
	if err != nil {
		return nil, err
	}
	return b.Write(result, to), nil
}

func sizeOf(g *graph.Graph) int {
	size := proto.Size(g.Columns)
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

// setFormat puts the format's suffix before that of the compression, unless the format compresses within itself.
func setFormat(w *model.Writing, to format.TableInfo, columns *model.Schema) {
	w.Format, w.Columns = to.Name, columns
	if to.Binary {
		w.Suffix = ""
	}
	w.Suffix = to.Suffixes[0] + w.Suffix
}
