package display

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// stepsInLine is how many steps the plan's one line names. Of more, it names the first and the last stage, and counts
// the others as `sheaf status` lists them.
const stepsInLine = 3

// Plan writes a job's plan in one line. An empty output is stdout.
func (p *Printer) Plan(spec *model.Spec, output string) {
	var tasks []string
	for _, stage := range spec.Stages {
		if stage.Kind.MapsOrReduces() {
			tasks = append(tasks, Count(int64(stage.Tasks), stage.Name+" task"))
		}
	}
	if len(spec.Steps) > stepsInLine {
		tasks = []string{tasks[0], "(" + Count(int64(spec.CodeStages()-2), "more stage") + ")", tasks[len(tasks)-1]}
	}
	p.Linef("%s: %s, %s -> %s -> %s", spec.DisplayName(), Count(spec.InputFiles, "file"), size(spec.InputBytes),
		strings.Join(tasks, " -> "), p.relative(cmp.Or(output, "stdout")))
}

// DryRun writes the plan, the sizes that it was made with, and the files that would be shipped.
func (p *Printer) DryRun(spec *model.Spec, splitSize int64, shipped []*model.Shipped) {
	p.Plan(spec, spec.Output)
	for i, name := range spec.StepNames {
		var stages []string
		for _, stage := range spec.Stages {
			if int(stage.Step) == i && spec.StepOf(stage) != "" {
				stages = append(stages, Count(int64(stage.Tasks), stage.Name+" task"))
			}
		}
		if published := spec.Steps[i].Output.GetName(); published != "" {
			stages = append(stages, published+"/")
		}
		p.Linef("  step %-6d %s: %s", i+1, name, strings.Join(stages, " -> "))
	}
	p.Linef("  split size  %s", size(splitSize))
	p.Linef("  memory      %s a task", size(spec.Memory))
	for i, stage := range spec.Stages {
		if needs := spec.NeedsOf(int32(i)); needs != nil {
			p.Linef("  needs       %s for each %s task", needs.Rounded(), stage.Name)
		}
	}
	for _, file := range shipped {
		if file.Launches != "" {
			p.Linef("  runs        %s where it is, at %s", file.Name, file.Launches)
			continue
		}
		p.Linef("  ships       %s (%s)", file.Name, size(file.Size))
	}
}

// Sample says that a job is to run on only some of its input. files and bytes measure the whole input.
func (p *Printer) Sample(spec *model.Spec, files, bytes int64, output string) {
	line := fmt.Sprintf("This is only a sample: about %s of %s, from %d of %s.",
		size(spec.InputBytes), size(bytes), spec.InputFiles, Count(files, "file"))
	if output != "" {
		line += fmt.Sprintf(" Nothing is written to %s.", output)
	}
	p.Linef("%s", line)
}

// PlanWarnings writes the planner's warnings.
func (p *Printer) PlanWarnings(warnings []string) {
	for _, warning := range warnings {
		p.Linef("Warning: %s", p.relative(warning))
	}
}

// NotShipped warns of the hidden files that the job's code reads, since those are not shipped.
func (p *Printer) NotShipped(hidden []string) {
	for _, name := range hidden {
		p.Linef("Warning: the job's code names %s, which is hidden, so tasks will not have it. To ship it, add --file %s.",
			name, p.Argument(name))
	}
}
