// Package model holds the records that Sheaf stores and sends, and the limits on them. Every other package speaks in
// its types, so it imports none of them.
//
// The files that end in .pb.go are generated from proto/ by scripts/generate.
package model

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
)

// Format versions. Raise one only with a migration, or with code that reads both.
const (
	// StoreFormat covers the keys and records in etcd.
	StoreFormat = 1
	// SpecFormat covers a job's plan, shuffle files and directory.
	SpecFormat = 2
	// ChildProtocol covers the socket between a worker and its child.
	ChildProtocol = 3
)

// MaxSlots keeps a worker's whole state small enough to send several times a second.
const MaxSlots = 4096

// Limits on what one job may ask of the coordinators.
const (
	MaxSpecBytes   = 256 << 10
	MaxTasks       = 2_000_000
	MaxReducers    = 100_000
	MaxCounters    = 256
	MaxCounterName = 128
	// MaxStderr bounds the tail of stderr that is kept for one attempt.
	MaxStderr = 4 << 10
	// MaxMessage bounds each text of a Problem, and a status message.
	MaxMessage = 2 << 10
)

// Retention is how long an ended job's records and files are kept.
const Retention = 7 * 24 * time.Hour

// AttemptName names the serial'th attempt of the leader with this fence.
func AttemptName(fence, serial int64) string { return fmt.Sprintf("%d-%d", fence, serial) }

// CompareAttempts orders attempts by when they were claimed. The empty name comes first.
func CompareAttempts(a, b string) int {
	fenceA, serialA, _ := strings.Cut(a, "-")
	fenceB, serialB, _ := strings.Cut(b, "-")
	return cmp.Or(compareDecimals(fenceA, fenceB), compareDecimals(serialA, serialB))
}

func compareDecimals(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// TaskName is how users name a task, such as "map/0".
func (s *Spec) TaskName(stage, task int32) string {
	return fmt.Sprintf("%s/%d", s.Stages[stage].Name, task)
}

// OnWorkers reports whether the files of a stage stay on the workers that wrote them.
func (s *Spec) OnWorkers(stage *Stage) bool {
	return s.Shuffle == Shuffle_SHUFFLE_WORKERS && !stage.WritesParts && stage.Kind.RunsCode()
}

// Label is the state as users read it, such as "running".
func (s State) Label() string { return strings.ToLower(strings.TrimPrefix(s.String(), "STATE_")) }

// Describe names a piece of a file for users.
func (p *Piece) Describe(file *File) string {
	if p.Offset == 0 && p.Length >= file.Size {
		return file.Path
	}
	return fmt.Sprintf("%s, bytes %d-%d", file.Path, p.Offset, p.Offset+p.Length)
}

// Identity returns a copy without what cannot change the result.
func (s *Spec) Identity() *Spec {
	essence := proto.CloneOf(s)
	essence.Output, essence.Policy, essence.Known = "", nil, ""
	essence.Inputs = nil
	return essence
}

// SameJob reports whether two specs are the same job on the same input.
func (s *Spec) SameJob(other *Spec) bool { return proto.Equal(s.Identity(), other.Identity()) }

// Migrated returns a copy of a spec in the present format. No task of an older format may be kept with it.
func (s *Spec) Migrated() *Spec {
	migrated := proto.CloneOf(s)
	migrated.Format = SpecFormat
	return migrated
}
