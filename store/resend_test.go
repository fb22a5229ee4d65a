package store

import (
	"context"
	"errors"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// timedOut reports an error that a stalled machine may cause in any call.
func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, rpctypes.ErrTimeout) ||
		errors.Is(err, rpctypes.ErrTimeoutDueToLeaderFail)
}

// resend repeats a call that timed out, once all that it may have written has landed.
func resend(t *testing.T, s *Store, call func() error) (err error) {
	t.Helper()
	testkit.Await(t, "the store answers in time", func() bool {
		if timedOut(err) {
			// This follows it through Raft, and makes no revision.
			if _, behind := s.client.Delete(t.Context(), "none"); behind != nil {
				return false
			}
		}
		err = call()
		return !timedOut(err)
	})
	return err
}

func grant(t *testing.T, s *Store) (lease int64) {
	t.Helper()
	testkit.Check(t, resend(t, s, func() (err error) {
		lease, err = s.Grant(t.Context())
		return err
	}))
	return lease
}

func revoke(t *testing.T, term *Term, lease int64) error {
	t.Helper()
	return resend(t, term.store, func() error { return term.Revoke(t.Context(), lease) })
}

// tryApply is for changes that may land twice.
func tryApply(t *testing.T, term *Term, changes ...model.Change) (applied []bool, storeRevision int64, err error) {
	t.Helper()
	err = resend(t, term.store, func() (err error) {
		applied, storeRevision, err = term.Apply(t.Context(), changes)
		return err
	})
	return applied, storeRevision, err
}

// tryLead returns why a term did not begin.
func tryLead(t *testing.T, s *Store) error {
	t.Helper()
	return resend(t, s, func() error {
		return s.Lead(t.Context(), func(context.Context, *Term) error { return errors.New("it leads") })
	})
}

// putRaw writes a key as another coordinator might have, and returns the revision.
func putRaw(t *testing.T, s *Store, key, value string) int64 {
	t.Helper()
	testkit.Check(t, resend(t, s, func() error {
		_, err := s.client.Put(t.Context(), key, value)
		return err
	}))
	return s.etcd.Server.KV().Rev()
}
