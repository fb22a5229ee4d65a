package schema

import (
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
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
	Reads      []readTable      `json:"reads,omitempty"`
	Writes     *writtenTable    `json:"writes,omitempty"`
	Warnings   []string         `json:"warnings"`
	Revision   *Revision        `json:"revision,omitempty"`
	Reuse      *Reuse           `json:"reuse,omitempty"`
}

type planStageEntry struct {
	Name  string `json:"name"`
	Tasks int32  `json:"tasks"`
	// Reused counts the tasks that are known not to run.
	Reused int64      `json:"reused,omitempty"`
	Needs  *resources `json:"needs,omitempty"`
}

type shippedEntry struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

type readTable struct {
	Input  string `json:"input"`
	Format string `json:"format"`
	// Complete is false if the rows may have columns that are not listed.
	Complete bool         `json:"complete"`
	Columns  []readColumn `json:"columns"`
}

type readColumn struct {
	columnEntry
	Used bool `json:"used"`
}

type writtenTable struct {
	Format   string        `json:"format"`
	Complete bool          `json:"complete"`
	Columns  []columnEntry `json:"columns"`
}

type columnEntry struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
}

func NewPlan(p *plan.Planned) Plan {
	j := Plan{
		Name: p.Spec.DisplayName(), Output: p.Spec.Output, InputFiles: p.Spec.InputFiles, InputBytes: p.Spec.InputBytes,
		SplitSize: p.SplitSize, Memory: p.Spec.Memory, Shipped: []shippedEntry{}, Warnings: append([]string{}, p.Warnings...),
	}
	for i, stage := range p.Spec.Stages {
		j.Stages = append(j.Stages, planStageEntry{stage.Name, stage.Tasks, 0, newResources(p.Spec.NeedsOf(int32(i)))})
	}
	for _, file := range p.Shipped {
		j.Shipped = append(j.Shipped, shippedEntry{file.Name, file.Size})
	}
	if p.Columns != nil {
		j.addTables(p.Columns)
	}
	return j
}

func (j *Plan) addTables(tables *plan.Columns) {
	for _, read := range tables.Read {
		table := readTable{Input: read.Input, Format: read.Format, Complete: read.Known > format.NoColumns, Columns: []readColumn{}}
		for _, column := range display.ColumnsOf(read.Schema, read.Used) {
			table.Columns = append(table.Columns, readColumn{columnEntry{column.Name, column.Type}, column.Used})
		}
		j.Reads = append(j.Reads, table)
	}
	if tables.Written == nil {
		return
	}
	j.Writes = &writtenTable{Format: tables.WrittenFormat, Complete: tables.WrittenKnown > format.NoColumns, Columns: []columnEntry{}}
	for _, column := range display.ColumnsOf(tables.Written, nil) {
		j.Writes.Columns = append(j.Writes.Columns, columnEntry{column.Name, column.Type})
	}
}

// Revision says what a run would keep of the stopped job that has its output.
type Revision struct {
	Job     string   `json:"job"`
	Changed []string `json:"changed"`
	// Kept is the number of finished tasks that are kept, by stage.
	Kept map[string]int64 `json:"kept"`
}

// Reuse compares the job with the last run on its output.
type Reuse struct {
	NothingToDo  bool     `json:"nothing_to_do"`
	Changed      []string `json:"changed"`
	FilesReused  int64    `json:"files_reused"`
	FilesNew     int64    `json:"files_new"`
	FilesChanged int64    `json:"files_changed"`
	FilesRemoved int64    `json:"files_removed"`
	// FilesAgain are as they were, and are read again all the same.
	FilesAgain int64 `json:"files_again"`
	// OutputsDamaged counts the files of the output that were changed or removed.
	OutputsDamaged int64 `json:"outputs_damaged"`
}

// AddReuse adds what a run would reuse. The report may be nil.
func (j *Plan) AddReuse(r *reuse.Report, done bool) {
	if r == nil || r.First {
		return
	}
	changed, f := append([]string{}, r.Changed...), r.Files
	j.Reuse = &Reuse{
		NothingToDo: done, Changed: changed, OutputsDamaged: r.Damaged,
		FilesReused: f.Reused, FilesNew: f.New, FilesChanged: f.Changed, FilesRemoved: f.Removed, FilesAgain: f.Neighbours + f.Again,
	}
	if r.Revision != nil {
		j.Revision = &Revision{Job: r.Revision.From.Id, Changed: changed, Kept: map[string]int64{}}
	}
	for i, stage := range r.Stages {
		j.Stages[i].Reused = stage.Reused
		if r.Revision != nil && (r.Revision.Keeps(i) || stage.Reused > 0) {
			j.Revision.Kept[stage.Name] = stage.Reused
		}
	}
}
