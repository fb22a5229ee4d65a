package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestADataDirectoryServesOneMember(t *testing.T) {
	t.Parallel()
	dir, self := t.TempDir(), identity{dirFormat, "k1", "c1"}
	refused := func(dir string, who identity, want string) {
		t.Helper()
		if _, err := lockDir(dir, who); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for range 2 {
		release, err := lockDir(dir, self)
		if err != nil {
			t.Fatal(err)
		}
		refused(dir, self, "is in use")
		release()
		refused(dir, identity{dirFormat, "k1", "c2"}, "belongs to c1, not to c2")
		refused(dir, identity{dirFormat, "k2", "c1"}, "of another cluster")
	}
	refused(filepath.Dir(dir), self, "is not a coordinator's")
	for text, want := range map[string]string{`{"format":2}`: "upgrade sheaf", `{"form`: "is damaged"} {
		if err := os.WriteFile(filepath.Join(dir, identityFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		refused(dir, self, want)
	}
}

func TestAStoreThatHistoryFilledFreesItself(t *testing.T) {
	t.Parallel()
	const quota = 8 << 20
	s, err := Open(t.Context(), Config{Dir: t.TempDir(), Quota: quota})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	term, _ := lead(t, s)
	job := &model.Job{Id: "j", Spec: &model.Spec{Name: strings.Repeat("x", 1<<20)}}
	s.keepHistoryUntil.Store(math.MaxInt64) // Or compaction would keep up with a slow disk, and the store never fill.
	for err == nil {
		job.Revision++
		_, _, err = term.Apply(t.Context(), []model.Change{put(model.Jobs, job, 0)})
		s.etcd.Server.Backend().ForceCommit()
	}
	s.keepHistoryUntil.Store(0)
	if !errors.Is(err, ErrFull) {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	_ = s.LeadReadOnly(ctx, func(ctx context.Context, view *Term) error {
		if _, _, err := view.Apply(ctx, nil); !errors.Is(err, ErrFull) {
			t.Errorf("a view's write got %v", err)
		}
		<-ctx.Done() // which room must bring about
		return nil
	})
	for err != nil && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
		err = s.Lead(ctx, func(_ context.Context, term *Term) error {
			if kept := load(t, term)[0].Value.(*model.Job).Revision; kept < job.Revision-1 {
				return fmt.Errorf("job revision %d is kept of %d", kept, job.Revision)
			}
			return nil
		})
	}
	testkit.Check(t, err)
	// The first compaction spares a second's history, so the store may have room again before it has freed all.
	testkit.Await(t, "the file has shrunk", func() bool { return s.etcd.Server.Backend().Size() <= quota/4*3 })
}
