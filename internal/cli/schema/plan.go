package schema

import (
	"github.com/sheaf-mr/sheaf/internal/client/plan"
)

// Plan is the output of `sheaf run --dry-run`.
type Plan struct {
	Name       string           `json:"name"`
	Output     string           `json:"output"`
	InputFiles int64            `json:"input_files"`
	InputBytes int64            `json:"input_bytes"`
	SplitSize  int64            `json:"split_size"`
	Memory     int64            `json:"memory"`
	Stages     []planStageEntry `json:"stages"`
	Shipped    []shippedEntry   `json:"shipped"`
	Revision   *Revision        `json:"revision,omitempty"`
}

type planStageEntry struct {
	Name  string `json:"name"`
	Tasks int32  `json:"tasks"`
}

type shippedEntry struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

func NewPlan(p *plan.Planned) Plan {
	j := Plan{
		Name: p.Spec.Name, Output: p.Spec.Output, InputFiles: p.Spec.InputFiles, InputBytes: p.Spec.InputBytes,
		SplitSize: p.SplitSize, Memory: p.Spec.Memory, Shipped: []shippedEntry{},
	}
	for _, stage := range p.Spec.Stages {
		j.Stages = append(j.Stages, planStageEntry{stage.Name, stage.Tasks})
	}
	for _, file := range p.Shipped {
		j.Shipped = append(j.Shipped, shippedEntry{file.Name, file.Size})
	}
	return j
}

// Revision says what a run would keep of the stopped job that has its output.
type Revision struct {
	Job     string   `json:"job"`
	Changed []string `json:"changed"`
	// Kept is the number of finished tasks that are kept, by stage.
	Kept map[string]int64 `json:"kept"`
}

func NewRevision(r *plan.Diff) *Revision {
	if r == nil {
		return nil
	}
	j := &Revision{Job: r.From.Id, Changed: append([]string{}, r.Changed...), Kept: map[string]int64{}}
	for _, stage := range r.From.Stages[:r.Keep] {
		j.Kept[stage.Name] = stage.Done
	}
	return j
}
