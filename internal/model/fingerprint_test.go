package model

import "testing"

// A subject is all that decides the identities of a job's first map and of its reducers.
type subject struct {
	spec   *Spec
	plan   *Plan
	result *Result
}

func newSubject() *subject {
	spec := &Spec{Incremental: true, Steps: []*Step{{Reducers: 2}}}
	spec.Stages = LayOutIncremental(spec.Steps, 1, 1, 1)
	for _, stage := range spec.Stages {
		stage.Fingerprints = [][]byte{[]byte("code")}
	}
	return &subject{spec: spec, result: &Result{Size: 1, Digest: 1}, plan: &Plan{
		Files:  []*File{{Path: "in", Size: 10, ModifiedAt: 1, Inode: 1, ChangedAt: 1}},
		Splits: []*Split{{Id: 1, Pieces: []*Piece{{Length: 5}}}},
	}}
}

func (s *subject) identify(at TaskID) *TaskIdentity {
	return s.spec.Identify(at, s.plan, func(TaskID) *Result { return s.result })
}

func TestWhatAnIdentityCovers(t *testing.T) {
	aMap, aReducer := TaskID{}, TaskID{Stage: 1}
	for name, c := range map[string]struct {
		of                 TaskID
		change             func(*subject)
		fingerprint, stamp bool
	}{
		"code":        {aMap, func(s *subject) { s.spec.Stages[0].Fingerprints[0] = []byte("edit") }, true, false},
		"path":        {aMap, func(s *subject) { s.plan.Files[0].Path = "other" }, true, false},
		"size":        {aMap, func(s *subject) { s.plan.Files[0].Size++ }, true, false},
		"time":        {aMap, func(s *subject) { s.plan.Files[0].ModifiedAt++ }, true, false},
		"etag":        {aMap, func(s *subject) { s.plan.Files[0].Etag = "other" }, true, false},
		"inode":       {aMap, func(s *subject) { s.plan.Files[0].Inode++ }, false, true},
		"change time": {aMap, func(s *subject) { s.plan.Files[0].ChangedAt++ }, false, true},
		"offset":      {aMap, func(s *subject) { s.plan.Splits[0].Pieces[0].Offset++ }, true, false},
		"length":      {aMap, func(s *subject) { s.plan.Splits[0].Pieces[0].Length++ }, true, false},
		"id":          {aMap, func(s *subject) { s.plan.Splits[0].Id++ }, true, false},
		"a file before its own": {aMap, func(s *subject) {
			s.plan.Files = []*File{{Path: "earlier"}, s.plan.Files[0]}
			s.plan.Splits[0].Pieces[0].File++
		}, false, false},
		"a map's digest":    {aReducer, func(s *subject) { s.result.Digest++ }, true, false},
		"a map's code":      {aReducer, func(s *subject) { s.spec.Stages[0].Fingerprints[0] = []byte("edit") }, false, false},
		"a map's input":     {aReducer, func(s *subject) { s.result.InputDigest++ }, false, false},
		"the reducer's own": {aReducer, func(s *subject) { s.spec.Stages[1].Fingerprints[0] = []byte("edit") }, true, false},
	} {
		s := newSubject()
		was := s.identify(c.of)
		c.change(s)
		now := s.identify(c.of)
		if fingerprint, stamp := now.Fingerprint != was.Fingerprint, now.Stamp != was.Stamp; fingerprint != c.fingerprint || stamp != c.stamp {
			t.Errorf("%s: another fingerprint: %t, another stamp: %t", name, fingerprint, stamp)
		}
	}
}

func TestTasksThatReadOtherPartitionsOfOneFileDiffer(t *testing.T) {
	spec := &Spec{Incremental: true, Steps: []*Step{{Reducers: 1}, {}}}
	spec.Stages = LayOutIncremental(spec.Steps, 1, 1, 1)
	spec.Stages[1].StepOutput, spec.Stages[2].Tasks = &StepOutput{Pieces: 2}, 2
	seen := map[any]bool{}
	for task := range int32(2) {
		id := spec.Identify(TaskID{Stage: 2, Task: task}, nil, func(TaskID) *Result { return &Result{Size: 1} })
		if seen[id.ID] || seen[id.Fingerprint] {
			t.Error("two maps have one identity")
		}
		seen[id.ID], seen[id.Fingerprint] = true, true
	}
}

func TestATaskThatReadsOneYetToRunHasNoIdentity(t *testing.T) {
	s := newSubject()
	s.result = nil
	if id := s.identify(TaskID{Stage: 1}); id != nil {
		t.Errorf("it has %v", id)
	}
}
