package display

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// stepsInLine is how many steps the plan's one line names. Of more, it names the first and the last stage.
const stepsInLine = 3

// Plan writes a job's plan in one line. An empty output is stdout.
func (p *Printer) Plan(spec *model.Spec, output string) {
	var tasks []string
	for _, stage := range spec.Stages {
		if stage.Kind.MapsOrReduces() {
			tasks = append(tasks, count(int64(stage.Tasks), stage.Name+" task"))
		}
	}
	if len(spec.Steps) > stepsInLine {
		tasks = []string{tasks[0], fmt.Sprintf("(%d steps in all)", len(spec.Steps)), tasks[len(tasks)-1]}
	}
	if output == "" {
		output = "stdout"
	}
	p.Linef("%s: %s, %s -> %s -> %s", spec.Name, count(spec.InputFiles, "file"), size(spec.InputBytes),
		strings.Join(tasks, " -> "), p.relative(output))
}

// DryRun writes the plan, the sizes that it was made with, and the files that would be shipped.
func (p *Printer) DryRun(spec *model.Spec, splitSize int64, shipped []*model.Shipped) {
	p.Plan(spec, spec.Output)
	for i, name := range spec.StepNames {
		var stages []string
		for _, stage := range spec.Stages {
			if int(stage.Step) == i && spec.StepOf(stage) != "" {
				stages = append(stages, count(int64(stage.Tasks), stage.Name+" task"))
			}
		}
		p.Linef("  step %-6d %s: %s", i+1, name, strings.Join(stages, " -> "))
	}
	p.Linef("  split size  %s", size(splitSize))
	p.Linef("  memory      %s a task", size(spec.Memory))
	for _, file := range shipped {
		if file.Launches != "" {
			p.Linef("  runs        %s where it is, at %s", file.Name, file.Launches)
			continue
		}
		p.Linef("  ships       %s (%s)", file.Name, size(file.Size))
	}
}

// Resumed says which of a job's tasks need not run again.
func (p *Printer) Resumed(status *model.Status) {
	var kept []string
	for _, stage := range status.Stages {
		if stage.Done > 0 {
			kept = append(kept, doneOf(stage, " of ")+" "+english.PluralWord(int(stage.Tasks), stage.Name+" task", ""))
		}
	}
	if len(kept) == 0 {
		p.Linef("Resuming job %s: no task had finished.", status.Id)
		return
	}
	p.Linef("Resuming job %s: keeping %s.", status.Id, english.WordSeries(kept, "and"))
}

// Sample says that a job is to run on only some of its input. files and bytes measure the whole input.
func (p *Printer) Sample(spec *model.Spec, files, bytes int64, output string) {
	line := fmt.Sprintf("This is only a sample: about %s of %s, from %d of %s.",
		size(spec.InputBytes), size(bytes), spec.InputFiles, count(files, "file"))
	if output != "" {
		line += fmt.Sprintf(" Nothing is written to %s.", output)
	}
	p.Linef("%s", line)
}
