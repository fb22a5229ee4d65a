package workerstate

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Deleted ends the deletion of files. If it failed, the next reply that lists them starts it again.
func (r *State) Deleted(claims []*model.Claim, ok bool) {
	for _, c := range claims {
		_, listed := r.spent[c.Attempt]
		if listed && ok {
			r.spent[c.Attempt] = true
		} else {
			delete(r.spent, c.Attempt)
		}
	}
}

// admitSpent takes a reply's list of files to delete, and returns those that are new.
func (r *State) admitSpent(claims []*model.Claim) (fresh []*model.Claim) {
	listed := make(map[string]bool, len(claims))
	for _, c := range claims {
		done, known := r.spent[c.Attempt]
		listed[c.Attempt] = done
		if !known {
			fresh = append(fresh, c)
		}
	}
	r.spent = listed
	return fresh
}

func (r *State) deleted() (attempts []string) {
	for attempt, done := range r.spent {
		if done {
			attempts = append(attempts, attempt)
		}
	}
	slices.Sort(attempts)
	return attempts
}
