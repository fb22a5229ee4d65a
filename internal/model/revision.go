package model

import "slices"

// Keeps reports whether a stage keeps its tasks' records.
func (n *NextRevision) Keeps(stage int) bool {
	return stage < int(n.Keep) || slices.Contains(n.KeepLater, int32(stage))
}

// Alters reports whether a job that has this spec would get another, or lose any records of its tasks.
func (n *NextRevision) Alters(spec *Spec) bool {
	for stage := range spec.CodeStages() {
		if !n.Keeps(stage) {
			return true
		}
	}
	return !spec.SameJob(n.Spec) || spec.Known != n.Spec.Known
}

// HasFingerprints is false for a job that an older version began.
func (s *Spec) HasFingerprints() bool { return len(s.Stages[0].Fingerprints) > 0 }

// HasTasksOf reports whether the records of another stage's tasks would fit this one.
func (s *Stage) HasTasksOf(other *Stage) bool {
	return s.Kind == other.Kind && s.Tasks == other.Tasks && s.WritesParts == other.WritesParts && slices.Equal(s.Reads, other.Reads)
}
