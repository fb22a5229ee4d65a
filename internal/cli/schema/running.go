package schema

import (
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client/logs"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// LiveStatus is what `sheaf status` prints.
type LiveStatus struct {
	Status
	LongestRunning []runningEntry `json:"longest_running"`
}

type runningEntry struct {
	Task       string    `json:"task"`
	Attempt    string    `json:"attempt"`
	State      string    `json:"state"`
	Worker     string    `json:"worker"`
	Backup     bool      `json:"backup"`
	StartedAt  time.Time `json:"started_at"`
	Seconds    float64   `json:"seconds"`
	Input      string    `json:"input,omitempty"`
	Key        *string   `json:"key,omitempty"`
	Status     string    `json:"status,omitempty"`
	BytesIn    int64     `json:"bytes_in"`
	BytesTotal int64     `json:"bytes_total"`
	BytesOut   int64     `json:"bytes_out"`

	CodeSeconds    float64 `json:"code_seconds"`
	SortSeconds    float64 `json:"sort_seconds"`
	ShuffleSeconds float64 `json:"shuffle_seconds"`
	StorageSeconds float64 `json:"storage_seconds"`
	PeakMemory     int64   `json:"peak_memory"`
}

// RunningAttempt is an entry of `sheaf logs`. The fields that it shares with Attempt mean the same.
type RunningAttempt struct {
	runningEntry
	Stderr string `json:"stderr"`
	// StderrUnknown says that its worker has not answered.
	StderrUnknown bool `json:"stderr_unknown,omitempty"`
}

// LogEvent is a line of `sheaf logs -f`. Event is "line", "skipped" or "ended".
type LogEvent struct {
	Event        string  `json:"event"`
	Task         string  `json:"task"`
	Attempt      string  `json:"attempt"`
	Worker       string  `json:"worker"`
	Line         *string `json:"line,omitempty"`
	SkippedBytes int64   `json:"skipped_bytes,omitempty"`
	State        string  `json:"state,omitempty"`
	Error        string  `json:"error,omitempty"`
}

func NewLiveStatus(reply *model.WatchResponse, now time.Time) LiveStatus {
	s := LiveStatus{NewStatus(reply.Status), []runningEntry{}}
	for _, r := range reply.Running {
		s.LongestRunning = append(s.LongestRunning, newRunningEntry(reply.Status, r, now))
	}
	return s
}

func newRunningEntry(s *model.Status, r *model.Running, now time.Time) runningEntry {
	p, stats := r.Progress, r.Progress.GetStats()
	return runningEntry{
		Task: display.TaskName(s, r.Claim), Attempt: r.Claim.Attempt, State: "running", Worker: r.WorkerName, Backup: r.Claim.Copy > 0,
		StartedAt: display.StartedAt(r).UTC(), Seconds: display.Age(r, now).Seconds(),
		Input: p.GetInput(), Key: unquoted(p.GetKey()), Status: p.GetStatus(),
		BytesIn: p.GetBytesIn(), BytesTotal: p.GetBytesTotal(), BytesOut: p.GetBytesOut(),
		CodeSeconds: seconds(stats.GetCodeTime()), SortSeconds: seconds(stats.GetSortTime()),
		ShuffleSeconds: seconds(stats.GetShuffleTime()), StorageSeconds: seconds(stats.GetStorageTime()),
		PeakMemory: stats.GetPeakMemory(),
	}
}

func NewRunningAttempt(s *model.Status, r *model.Running, now time.Time) RunningAttempt {
	stderr := r.Progress.GetStderr()
	return RunningAttempt{newRunningEntry(s, r, now), stderr.GetText(), stderr == nil}
}

func NewLogEvent(s *model.Status, e logs.Event) LogEvent {
	entry := LogEvent{Task: display.TaskName(s, e.Claim), Attempt: e.Claim.Attempt, Worker: e.Worker}
	switch {
	case e.Ended != nil:
		ended := NewAttempt(s, e.Ended)
		entry.Event, entry.State, entry.Error = "ended", ended.State, ended.Error
	case e.Skipped > 0:
		entry.Event, entry.SkippedBytes = "skipped", e.Skipped
	default:
		entry.Event, entry.Line = "line", &e.Line
	}
	return entry
}
