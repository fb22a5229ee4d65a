package model

import (
	"cmp"
	"iter"
	"strconv"

	"google.golang.org/protobuf/proto"
)

// A Table is one kind of stored record.
type Table string

// The tables, with the type of their records.
const (
	Workers  Table = "workers"  // Worker
	Jobs     Table = "jobs"     // Job
	Claims   Table = "claims"   // Claim
	Done     Table = "done"     // Outcome
	Failures Table = "failures" // Outcome
)

// A TaskID is a task within its job.
type TaskID struct{ Stage, Task int32 }

// Compare orders tasks as their keys are ordered.
func (p TaskID) Compare(q TaskID) int {
	return cmp.Or(cmp.Compare(p.Stage, q.Stage), cmp.Compare(p.Task, q.Task))
}

// TaskID is the task that was claimed.
func (c *Claim) TaskID() TaskID { return TaskID{c.Stage, c.Task} }

// A Key names one record.
type Key struct {
	Table Table
	// ID is a worker's or a job's.
	ID string
	TaskID
	// Suffix is a claim's copy, or a failure's attempt.
	Suffix string
}

// ClaimKey names one of the two claims that a task can have: 0, or 1 for a backup attempt.
func ClaimKey(job string, task TaskID, nth int32) Key {
	return Key{Claims, job, task, strconv.Itoa(int(nth))}
}

// A Record is a message in its table. Nobody changes a message once it is in a record.
type Record struct {
	Table Table
	Value proto.Message
	// Lease, unless it is 0, is an etcd lease. etcd deletes the record when that ends.
	Lease int64
}

// Key follows from the record's value.
func (r Record) Key() Key {
	switch v := r.Value.(type) {
	case *Worker:
		return Key{Table: Workers, ID: v.Id}
	case *Job:
		return Key{Table: Jobs, ID: v.Id}
	case *Claim:
		return ClaimKey(v.Job, v.TaskID(), v.Copy)
	}
	claim := r.Value.(*Outcome).Claim
	if r.Table == Done {
		return Key{Table: Done, ID: claim.Job, TaskID: claim.TaskID()}
	}
	return Key{Failures, claim.Job, claim.TaskID(), claim.Attempt}
}

// An Entry is a record, and the etcd revision that last wrote it.
type Entry struct {
	Record
	ModRevision int64
	// Packed, if it exists, is the record of a winner once more. It spares the scheduler the packing.
	Packed PackedOutcome
}

// A KeyRange is a table's records for a job's tasks in the half-open range [From, To).
type KeyRange struct {
	Table    Table
	Job      string
	From, To TaskID
}

// Contains reports whether the range covers the key.
func (s KeyRange) Contains(k Key) bool {
	return k.Table == s.Table && k.ID == s.Job && s.From.Compare(k.TaskID) <= 0 && k.Compare(s.To) < 0
}

// TasksPerRange is how many tasks' records one request should read or delete.
const TasksPerRange = 10_000

// KeyRanges covers the records of all the job's tasks, with about TasksPerRange tasks in each range.
func (j *Job) KeyRanges(table Table) iter.Seq[KeyRange] {
	return func(yield func(KeyRange) bool) {
		from, room := TaskID{}, int32(TasksPerRange)
		for i, stage := range j.Spec.Stages {
			task := int32(0)
			for ; stage.Tasks-task > room; room = TasksPerRange {
				task += room
				to := TaskID{int32(i), task}
				if !yield(KeyRange{table, j.Id, from, to}) {
					return
				}
				from = to
			}
			room -= stage.Tasks - task
		}
		yield(KeyRange{table, j.Id, from, TaskID{Stage: int32(len(j.Spec.Stages))}})
	}
}

// A Compare holds if the key was last written at ModRevision, or is absent and ModRevision is 0.
type Compare struct {
	Key         Key
	ModRevision int64
}

// A Change is one compare-and-swap: if every compare holds, all its writes happen at once.
// The compares of a batch of changes all see the state before it, and no two of its changes write one key.
type Change struct {
	// Verb says what the change means, such as "claim", for logs and transcripts.
	Verb   string
	If     []Compare
	Put    []Record
	Delete []Key
	Clear  []KeyRange
}
