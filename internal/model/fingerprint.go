package model

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"
)

// A Fingerprint covers all that can alter a task's result: its stage's code and settings, its id, and its input.
type Fingerprint [16]byte

// A TaskIdentity is what decides whether an earlier result is a task's own. Clients and workers work it out alike.
type TaskIdentity struct {
	// ID is Task.id.
	ID          int64
	Fingerprint Fingerprint
	// Stamp covers the inodes and change times of the input files. A copy or a chmod alters those though the contents are
	// the same, so they are no part of the fingerprint. If they differ, only Result.InputDigest can tell.
	Stamp uint64
}

// MaxTaskID bounds the ids of tasks, so that a shell can do sums with one, and all have the same number of digits or fewer.
const MaxTaskID = 1e18

// Identify returns a task's identity. plan is needed only if the task reads a split. resultOf gives the result of a task
// that it reads; if that is nil, so is the identity.
func (s *Spec) Identify(at TaskID, plan *Plan, resultOf func(TaskID) *Result) *TaskIdentity {
	stage := s.Stages[at.Stage]
	id := &TaskIdentity{ID: int64(at.Task)}
	var covered words
	var source TaskSource
	if stage.Kind != Stage_KIND_REDUCE {
		source = s.SourceOf(at.Stage, at.Task)
	}
	if source.Index < len(stage.Fingerprints) {
		covered.addBytes(stage.Fingerprints[source.Index])
	}
	// stable is what a map reads, by a name that does not change when other files come or go.
	var stable words
	stable.add(uint64(source.Index))
	if s.TaskReadsInput(at.Stage, at.Task) {
		split := s.SplitOf(at, plan)
		id.Stamp = covered.addSplit(plan, split)
		stable.add(uint64(split.GetId()))
	}
	for _, input := range s.InputsOf(at.Stage, at.Task) {
		covered.add(uint64(input.Role), uint64(input.Partition))
		for task := input.From; task < input.To; task++ {
			result := resultOf(TaskID{Stage: input.Stage, Task: task})
			if result == nil {
				return nil
			}
			// A map that wrote no file has no effect on a reducer.
			if result.Size > 0 {
				covered.add(result.Digest)
			}
			if stage.Kind != Stage_KIND_REDUCE && input.Role == Data {
				// The code may learn whose file it reads, and where the writer has cut that.
				pieces := s.Stages[input.Stage].StepOutput
				covered.add(uint64(result.TaskId), uint64(pieces.GetPieces()), uint64(pieces.GetPieceSize()))
				stable.add(uint64(result.TaskId), uint64(input.Partition))
			}
		}
	}
	if s.hidesPlace(stage, source) {
		id.ID = int64(xxh3.Hash(stable) % MaxTaskID)
	}
	covered.add(uint64(id.ID))
	id.Fingerprint = xxh3.Hash128(covered).Bytes()
	return id
}

// hidesPlace reports whether the tasks that read a source have ids other than their places, which shift whenever a file is added.
// A map that numbers its rows in input order cannot do without its place.
func (s *Spec) hidesPlace(stage *Stage, source TaskSource) bool {
	return s.Incremental && stage.Kind == Stage_KIND_MAP && !s.Steps[stage.Step].Grouping.NumbersRowsOf(source.Index)
}

// SplitOf returns what a task reads of the plan, or nil if the plan does not have that.
func (s *Spec) SplitOf(at TaskID, plan *Plan) *Split {
	if s.Stages[at.Stage].Kind == Stage_KIND_SAMPLE {
		return plan.Sample
	}
	if index := s.SourceOf(at.Stage, at.Task).Split(); index >= 0 && int(index) < len(plan.Splits) {
		return plan.Splits[index]
	}
	return nil
}

// Mark records that a run of the task has given this result.
func (id *TaskIdentity) Mark(result *Result) {
	result.TaskId, result.Fingerprint, result.InputStamp = id.ID, slices.Clone(id.Fingerprint[:]), id.Stamp
	result.Origin = nil
}

// words is the text of a hash, in which no two sequences of values look alike.
type words []byte

func (w *words) add(values ...uint64) {
	for _, value := range values {
		*w = binary.LittleEndian.AppendUint64(*w, value)
	}
}

func (w *words) addBytes(data []byte) {
	w.add(uint64(len(data)))
	*w = append(*w, data...)
}

// addSplit adds each piece with all that the plan says of its file, so that a new field counts. It returns the split's stamp.
func (w *words) addSplit(plan *Plan, split *Split) uint64 {
	var stamps words
	w.add(uint64(len(split.GetPieces())))
	for _, piece := range split.GetPieces() {
		file := plan.Files[piece.File]
		stamps.add(file.Inode, uint64(file.ChangedAt))
		w.addMessage(file.Bare())
		w.addMessage(&Piece{Offset: piece.Offset, Length: piece.Length, Sampled: piece.Sampled})
	}
	return xxh3.Hash(stamps)
}

func (w *words) addMessage(message proto.Message) {
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(message) // These have no field that can be invalid.
	w.addBytes(data)
}
