package model

import "google.golang.org/protobuf/proto"

// Identity returns a copy without what cannot change the result.
func (s *Spec) Identity() *Spec {
	essence := proto.CloneOf(s)
	essence.Output, essence.Policy = "", nil
	return essence
}

// SameJob reports whether two specs are the same job on the same input.
func (s *Spec) SameJob(other *Spec) bool { return proto.Equal(s.Identity(), other.Identity()) }

// Migrated returns a copy of a spec in the present format. No task of an older format may be kept with it.
func (s *Spec) Migrated() *Spec {
	migrated := proto.CloneOf(s)
	if s.Format == 1 {
		migrated.Splits = s.Plan // Its plan has no inodes or change times to leave out.
	}
	migrated.Format = SpecFormat
	return migrated
}
