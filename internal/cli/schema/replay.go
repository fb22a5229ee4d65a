package schema

import (
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client/replay"
	"github.com/sheaf-mr/sheaf/internal/engine/culprit"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Replay is the output of `sheaf replay`.
type Replay struct {
	Task       string           `json:"task"`
	State      string           `json:"state"`
	Error      string           `json:"error,omitempty"`
	Command    string           `json:"command,omitempty"`
	Input      string           `json:"input,omitempty"`
	Stderr     string           `json:"stderr"`
	RecordsIn  int64            `json:"records_in,omitempty"`
	RecordsOut int64            `json:"records_out,omitempty"`
	Counters   map[string]int64 `json:"counters,omitempty"`
	// FilesDir holds the files that the task would have published besides its part.
	FilesDir string `json:"files_dir,omitempty"`
}

func NewReplay(task string, o *model.Outcome) Replay {
	problem := o.GetProblem()
	result := o.GetResult()
	return Replay{
		Task: task, State: string(display.StateOf(o)), Stderr: o.GetStderr(),
		Error: problem.GetMessage(), Command: problem.GetCommand(), Input: problem.GetInput(),
		RecordsIn: result.GetStats().GetRecordsIn(), RecordsOut: result.GetStats().GetRecordsOut(), Counters: result.GetCounters(),
	}
}

// Finding is the output of `sheaf replay --find`.
type Finding struct {
	Replay
	Result  string `json:"result"`
	Unit    string `json:"unit"`
	Records int64  `json:"records"`
	Runs    int    `json:"runs"`
	recordEntry
	// From is where the shortest stretch that fails starts.
	From *recordEntry `json:"from,omitempty"`
}

type recordEntry struct {
	File      string  `json:"file,omitempty"`
	Line      int64   `json:"line,omitempty"`
	Row       int64   `json:"row,omitempty"`
	Text      *string `json:"text,omitempty"`
	Key       *string `json:"key,omitempty"`
	Truncated bool    `json:"truncated,omitempty"`
}

func NewFinding(task *replay.Task, found *replay.Finding) Finding {
	j := Finding{
		Replay: NewReplay(task.Name, found.Failure), Result: string(found.Verdict), Unit: task.Unit(),
		Records: found.Records, Runs: found.Runs,
	}
	if found.Last != nil {
		j.recordEntry = newRecordEntry(j.Unit, found.Last)
	}
	if found.Verdict == culprit.Several {
		j.From = new(newRecordEntry(j.Unit, found.First))
	}
	return j
}

func newRecordEntry(unit string, s *model.RecordSummary) recordEntry {
	j := recordEntry{File: s.File, Line: s.Line, Row: s.Row, Truncated: s.Length > int64(len(s.Text))}
	switch unit {
	case "line", "row":
		j.Text = new(string(s.Text))
	case "key":
		j.Key = new(string(s.Text))
	}
	return j
}
