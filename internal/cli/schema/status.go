// Package schema defines what --json prints. These types are a promise to users' scripts: add fields, but never rename or
// remove one. They are separate from the stored records, which may change, and which hold the values of --env.
package schema

import (
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// Status is a job, as `sheaf status` and the commands that follow a job print it.
type Status struct {
	ID              string            `json:"id"`
	State           string            `json:"state"`
	Name            string            `json:"name"`
	Output          string            `json:"output"`
	SubmittedAt     time.Time         `json:"submitted_at"`
	EndedAt         time.Time         `json:"ended_at,omitzero"`
	Seconds         float64           `json:"seconds"`
	PausedSeconds   float64           `json:"paused_seconds"`
	Pauses          []pauseEntry      `json:"pauses"`
	InputFiles      int64             `json:"input_files"`
	InputBytes      int64             `json:"input_bytes"`
	FilesCount      int64             `json:"files_count"`
	FilesBytes      int64             `json:"files_bytes"`
	KeptBytes       int64             `json:"kept_bytes"`
	Stages          []stageEntry      `json:"stages"`
	Results         []resultEntry     `json:"results,omitempty"`
	Counters        map[string]int64  `json:"counters"`
	CountersDropped bool              `json:"counters_dropped"`
	TasksWithStderr int64             `json:"tasks_with_stderr"`
	SkippedCount    int64             `json:"skipped_count"`
	SkippedFiles    []badFileEntry    `json:"skipped_files"`
	RejectedCount   int64             `json:"rejected_count"`
	LeftCount       int64             `json:"left_count"`
	LeftFiles       []string          `json:"left_files"`
	MixedStages     []string          `json:"mixed_stages"`
	Migrated        bool              `json:"migrated"`
	Interrupted     bool              `json:"interrupted"`
	NotAnswering    bool              `json:"not_answering,omitempty"`
	LostOutput      bool              `json:"lost_output,omitempty"`
	Priority        string            `json:"priority"`
	Waiting         string            `json:"waiting,omitempty"`
	UnfitWorkers    map[string]string `json:"unfit_workers,omitempty"`
	Failure         *Attempt          `json:"failure,omitempty"`
}

// A job has these only if its results have names or partitions.
type resultEntry struct {
	Name    string `json:"name"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`
}

type pauseEntry struct {
	State       string    `json:"state"`
	StartedAt   time.Time `json:"started_at"`
	EndedAt     time.Time `json:"ended_at"`
	Changed     []string  `json:"changed"`
	MoreChanged int32     `json:"more_changed,omitempty"`
}

type badFileEntry struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

type stageEntry struct {
	Name       string `json:"name"`
	Step       string `json:"step,omitempty"`
	Tasks      int64  `json:"tasks"`
	Done       int64  `json:"done"`
	Running    int64  `json:"running"`
	Attempts   int64  `json:"attempts"`
	Failed     int64  `json:"failed"`
	Reused     int64  `json:"reused"`
	Kept       int64  `json:"kept"`
	BytesIn    int64  `json:"bytes_in"`
	BytesOut   int64  `json:"bytes_out"`
	RecordsIn  int64  `json:"records_in"`
	RecordsOut int64  `json:"records_out"`
	Spills     int64  `json:"spills"`

	Unread *unreadInput `json:"unread,omitempty"`

	PeakMemory int64      `json:"peak_memory"`
	Needs      *resources `json:"needs,omitempty"`

	timeSplit
	HeldUpBy *straggler `json:"held_up_by,omitempty"`
}

type timeSplit struct {
	CodeSeconds    float64 `json:"code_seconds"`
	SortSeconds    float64 `json:"sort_seconds"`
	ShuffleSeconds float64 `json:"shuffle_seconds"`
	StorageSeconds float64 `json:"storage_seconds"`
}

func newTimeSplit(stats *model.Stats) timeSplit {
	return timeSplit{
		CodeSeconds: seconds(stats.GetCodeTime()), SortSeconds: seconds(stats.GetSortTime()),
		ShuffleSeconds: seconds(stats.GetShuffleTime()), StorageSeconds: seconds(stats.GetStorageTime()),
	}
}

// unreadInput is what a stage's mappers have left in their stdin.
type unreadInput struct {
	Bytes   int64  `json:"bytes"`
	Tasks   int64  `json:"tasks"`
	Example string `json:"example"`
}

func newUnreadInput(stage *model.StageStatus) *unreadInput {
	unread := stage.Unread
	if unread == nil {
		return nil
	}
	return &unreadInput{unread.Bytes, unread.Tasks, fmt.Sprintf("%s/%d", stage.Name, unread.Example)}
}

// resources are a stage's needs, or a worker's offers.
type resources struct {
	Memory int64    `json:"memory"`
	Cores  int32    `json:"cores"`
	GPUs   int32    `json:"gpu"`
	Labels []string `json:"labels"`
}

func newResources(r *model.Resources) *resources {
	if r.IsZero() {
		return nil
	}
	return &resources{r.Memory, r.Cores, r.Gpus, append([]string{}, r.Labels...)}
}

type straggler struct {
	Task         string  `json:"task"`
	Seconds      float64 `json:"seconds"`
	UsualSeconds float64 `json:"usual_seconds"`
	Worker       string  `json:"worker"`
	Key          *string `json:"key,omitempty"`
	File         string  `json:"file,omitempty"`
	Bytes        int64   `json:"bytes,omitempty"`
	Input        string  `json:"input,omitempty"`
	timeSplit
}

// Attempt is an entry of `sheaf logs`.
type Attempt struct {
	Task      string    `json:"task"`
	Attempt   string    `json:"attempt"`
	State     string    `json:"state"`
	Worker    string    `json:"worker"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	LostAt    time.Time `json:"lost_at,omitzero"`
	Error     string    `json:"error,omitempty"`
	Command   string    `json:"command,omitempty"`
	Input     string    `json:"input,omitempty"`
	Stderr    string    `json:"stderr"`
}

func NewStatus(s *model.Status) Status {
	j := Status{
		ID: s.Id, State: s.State.Label(), Name: s.Name, Output: s.Output,
		SubmittedAt: timeOf(s.SubmittedAt), EndedAt: timeOf(s.EndedAt), InputFiles: s.InputFiles, InputBytes: s.InputBytes,
		FilesCount: s.Files.GetCount(), FilesBytes: s.Files.GetBytes(), KeptBytes: s.KeptBytes,
		Stages: []stageEntry{}, Counters: map[string]int64{}, CountersDropped: s.CountersDropped,
		TasksWithStderr: s.TasksWithStderr, Migrated: s.Migrated, Interrupted: s.Interrupted, Waiting: s.Waiting,
		NotAnswering: s.NotAnswering, LostOutput: s.LostOutput,
		Priority: model.PriorityName(s.Priority), UnfitWorkers: s.UnfitWorkers,
		MixedStages:  append([]string{}, s.MixedStages...),
		SkippedCount: s.Skipped.GetCount(), SkippedFiles: []badFileEntry{},
		Seconds: s.Took(time.Now()).Seconds(), PausedSeconds: seconds(s.History.GetPaused()), Pauses: []pauseEntry{},
		RejectedCount: s.BadRecords.GetCount(),
		LeftCount:     s.LeftFiles.GetCount(), LeftFiles: append([]string{}, s.LeftFiles.GetNames()...),
	}
	for _, pause := range s.History.GetPauses() {
		j.Pauses = append(j.Pauses, pauseEntry{
			State: pause.Label(), StartedAt: timeOf(pause.StartedAt), EndedAt: timeOf(pause.EndedAt),
			Changed: append([]string{}, pause.Changed...), MoreChanged: pause.MoreChanged,
		})
	}
	for _, file := range s.Skipped.GetFiles() {
		j.SkippedFiles = append(j.SkippedFiles, badFileEntry{file.Path, file.Reason})
	}
	for _, result := range s.Results {
		j.Results = append(j.Results, resultEntry{result.Name, result.Records, result.Bytes})
	}
	maps.Copy(j.Counters, s.Counters)
	for i, stage := range s.Stages {
		stats := stage.Stats
		j.Stages = append(j.Stages, stageEntry{
			Name: stage.Name, Step: stage.Step, Tasks: stage.Tasks, Done: stage.Done, Running: stage.Running, Attempts: stage.Attempts,
			Failed: stage.Failed, Reused: stage.Reused, BytesIn: stats.GetBytesIn(), BytesOut: stats.GetBytesOut(),
			RecordsIn: stats.GetRecordsIn(), RecordsOut: stats.GetRecordsOut(), Spills: stats.GetSpills(), Unread: newUnreadInput(stage),
			Kept: s.History.Stage(i).GetKept(), timeSplit: newTimeSplit(stats),
			HeldUpBy: newStraggler(stage), PeakMemory: stats.GetPeakMemory(), Needs: newResources(stage.Needs),
		})
	}
	if s.Cause != nil {
		j.Failure = new(NewAttempt(s, s.Cause))
	}
	return j
}

func newStraggler(stage *model.StageStatus) *straggler {
	h := stage.SlowestTask
	if h == nil {
		return nil
	}
	return &straggler{
		Task: fmt.Sprintf("%s/%d", stage.Name, h.Task), Seconds: seconds(h.Took), UsualSeconds: seconds(h.Usual),
		Worker: h.WorkerName, Key: unquoted(h.Skew.GetKey()), File: h.Skew.GetFile(), Bytes: h.Skew.GetBytes(),
		Input: h.Input, timeSplit: newTimeSplit(h.Stats),
	}
}

// unquoted undoes task.Quote, and so returns only the start of a long key. It is nil for no key, which is not the empty one.
func unquoted(key string) *string {
	quoted, _ := strconv.QuotedPrefix(key)
	if plain, err := strconv.Unquote(quoted); err == nil {
		return &plain
	}
	return nil
}

func seconds(nanoseconds int64) float64 { return time.Duration(nanoseconds).Seconds() }

func NewAttempt(s *model.Status, o *model.Outcome) Attempt {
	return Attempt{
		Task: display.TaskName(s, o.Claim), Attempt: o.Claim.GetAttempt(), State: string(display.StateOf(o)), Worker: o.WorkerName,
		StartedAt: timeOf(o.StartedAt), EndedAt: timeOf(o.EndedAt), LostAt: timeOf(display.LostAt(o)),
		Error: display.CauseOf(o), Command: o.Problem.GetCommand(), Input: o.Problem.GetInput(), Stderr: o.Stderr,
	}
}

func timeOf(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds).UTC()
}
