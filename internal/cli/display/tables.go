package display

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/terminal"
)

// Jobs writes a line for each job.
func (p *Printer) Jobs(jobs []*model.Status, now time.Time) {
	t := p.table()
	t.row("JOB", "STATE", "STARTED", "TOOK", "NAME", "OUTPUT")
	for _, job := range jobs {
		started := humanize.RelTime(time.Unix(0, job.SubmittedAt), now, "ago", "from now")
		t.row(job.Id, jobState(job), started, took(job, now), job.Name, p.output(job))
	}
	t.flush()
	for _, job := range jobs {
		if job.NotAnswering {
			p.Linef("Job %s is not answering: %s.", job.Id, job.Waiting)
		}
	}
}

// Status writes all that is known of one job.
func (p *Printer) Status(status *model.Status, now time.Time) {
	started := time.Unix(0, status.SubmittedAt)
	state := jobState(status)
	if status.EndedAt != 0 {
		state += " after " + took(status, now)
	}
	t := p.table()
	t.row("job", status.Id)
	t.row("name", status.Name)
	t.row("state", state)
	if status.Priority != model.PriorityNormal {
		t.row("priority", model.PriorityName(status.Priority))
	}
	if status.Waiting != "" && !status.Interrupted {
		t.row("waiting", p.relative(status.Waiting))
	}
	for _, name := range slices.Sorted(maps.Keys(status.UnfitWorkers)) {
		t.row("unfit", name+": "+strings.Join(strings.Fields(status.UnfitWorkers[name]), " "))
	}
	t.row("started", started.Format(time.DateTime)+", "+humanize.RelTime(started, now, "ago", "from now"))
	t.history(status, now)
	t.row("input", Count(status.InputFiles, "file")+", "+size(status.InputBytes))
	t.row("output", p.output(status))
	if status.Incremental {
		t.row("kept", size(status.KeptBytes)+" for the next run")
	}
	t.row()
	t.stages(status.Stages)
	t.flush()
	if slices.ContainsFunc(status.Stages, isMeasured) {
		p.Linef("")
		p.timeTable(status, 0)
	}
	p.stragglers(status)
	if len(status.Counters) > 0 {
		p.Linef("")
		p.Linef("COUNTERS")
	}
	p.counters(status.Counters)
	switch status.State {
	case model.State_STATE_FAILED:
		p.Linef("")
		p.Failure(status, status.Id)
	case model.State_STATE_SUCCEEDED:
		p.Warnings(status, status.Id)
	}
	if status.Interrupted {
		p.Linef("")
		p.Linef("Resume it with the same command, or with `sheaf retry %s`.", status.Id)
	}
}

// stages adds a row for each stage. In a job of several steps it names them, since some may be of the planner's making.
func (t table) stages(stages []*model.StageStatus) {
	heading := []string{"STAGE", "DONE", "RUNNING", "ATTEMPTS", "FAILED", "READ", "WRITTEN"}
	shown := slices.DeleteFunc(slices.Clone(optionalColumns), func(c stageColumn) bool {
		return !slices.ContainsFunc(stages, func(stage *model.StageStatus) bool { return c.cell(stage) != "" })
	})
	for _, c := range shown {
		heading = append(heading, c.heading)
	}
	t.row(heading...)
	for _, stage := range stages {
		cells := []string{
			stage.Name, doneOf(stage, "/"), humanize.Comma(stage.Running), humanize.Comma(stage.Attempts),
			humanize.Comma(stage.Failed), size(stage.Stats.GetBytesIn()), size(stage.Stats.GetBytesOut()),
		}
		for _, c := range shown {
			cells = append(cells, cmp.Or(c.cell(stage), "-"))
		}
		for cells[len(cells)-1] == "-" {
			cells = cells[:len(cells)-1]
		}
		t.row(cells...)
	}
}

type stageColumn struct {
	heading string
	cell    func(*model.StageStatus) string
}

// optionalColumns are shown only if some stage has a value for them.
var optionalColumns = []stageColumn{
	{"REUSED", func(stage *model.StageStatus) string {
		if stage.Reused == 0 {
			return ""
		}
		return humanize.Comma(stage.Reused)
	}},
	{"NEEDS", func(stage *model.StageStatus) string { return stage.Needs.Rounded() }},
	{"STEP", func(stage *model.StageStatus) string { return stage.Step }},
}

func (p *Printer) output(job *model.Status) string {
	return p.relative(OutputName(job, p.SpoolDir))
}

func took(job *model.Status, now time.Time) string {
	if job.Took(now) == 0 {
		return "-"
	}
	return duration(job.Took(now))
}

// jobState is the job's state, and also shows whether a running job is waiting or has lost its process.
func jobState(status *model.Status) string {
	switch {
	case status.Interrupted:
		return "interrupted"
	case status.NotAnswering:
		return "not answering"
	case status.State == model.State_STATE_RUNNING && status.Waiting != "":
		return "running (waiting)"
	}
	return status.State.Label()
}

type table struct{ w *tabwriter.Writer }

func (p *Printer) table() table { return table{tabwriter.NewWriter(p.w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(terminal.Escape(cell), "\t", `\t`)
	}
	_, _ = io.WriteString(t.w, strings.Join(cells, "\t")+"\n")
}

func (t table) flush() { _ = t.w.Flush() }
