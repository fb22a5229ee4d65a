package workerstate

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Deleted takes the result of an Effects.Delete. If it failed, the next reply that lists the files starts it again.
func (s *State) Deleted(claims []*model.Claim, ok bool) {
	for _, c := range claims {
		_, listed := s.unneeded[c.Attempt]
		if listed && ok {
			s.unneeded[c.Attempt] = true
		} else {
			delete(s.unneeded, c.Attempt)
		}
	}
}

// admitUnneeded takes a reply's list of files to delete, and returns those that are new.
func (s *State) admitUnneeded(claims []*model.Claim) (fresh []*model.Claim) {
	listed := make(map[string]bool, len(claims))
	for _, c := range claims {
		done, known := s.unneeded[c.Attempt]
		listed[c.Attempt] = done
		if !known {
			fresh = append(fresh, c)
		}
	}
	s.unneeded = listed
	return fresh
}

func (s *State) deleted() (attempts []string) {
	for attempt, done := range s.unneeded {
		if done {
			attempts = append(attempts, attempt)
		}
	}
	slices.Sort(attempts)
	return attempts
}
