package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestFoundersWaitForAllAndSayForWhom(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	c.start(0, 1)
	c.wantWaiting(0, "before: c2 does not answer on its Raft port")
	c.wantWaiting(1, "before: c2 does not answer on its Raft port")

	c.stop(1)
	c.start(1)
	other := c.member(2)
	other.Members = c.members[1:]
	other.Members = append(other.Members, &model.Member{Name: "c9", Address: c.members[0].Address})
	c.startAs(2, other)
	c.wantWaiting(0, "c2 lists other coordinators")
	c.wantWaiting(2, "c0 answers at the address of c9")

	c.stop(2)
	c.start(2)
	c.put(2, "job")
	c.wantKey(0, "job")
}

// c0 and c1 alone hold the job. With c0's vote, c2 could win an election and overwrite it.
func TestAMemberThatLostItsDataNeverVotes(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]string{"the disk": "", "etcd's files": "member", "the log": "member/wal"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newTestCluster(t, 3)
			c.startAll()
			c.stop(2)
			c.put(0, "job")
			c.stop(0, 1)
			testkit.Check(t, os.RemoveAll(filepath.Join(c.dataDir(0), lose)))

			c.start(0)
			c.wantWaiting(0, "c1 does not answer")
			c.start(2)
			c.wantRefused(0, "c0 has run before")
			c.start(1)
			c.wantKey(2, "job")
		})
	}
}

// c2 gave its nonce, and stopped before it heard of the others'. So it is empty, like c0 once that is wiped.
func TestALostDiskAndALateFounderFoundNothing(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	c.startAll()
	c.stop(2)
	c.put(0, "job")
	c.stop(0, 1)
	late := testkit.Must(readBootstrap(c.dataDir(2)))
	late.Nonce, late.Nonces = late.Nonces["c2"], nil
	testkit.Check(t, late.write(c.dataDir(2)))
	testkit.Check(t, os.RemoveAll(filepath.Join(c.dataDir(2), "member")))
	c.wipe(0)

	c.start(0, 2)
	c.wantWaiting(0, "before: c1 does not answer")
	c.wantWaiting(2, "before: c1 does not answer")
	c.start(1)
	c.wantRefused(0, "c0 has run before")
	c.wantKey(2, "job")
}

func (c *testCluster) backup(i int) (page *model.BackupResponse) {
	c.eventually(func(ctx context.Context) (err error) {
		page, err = c.store(i).Backup(ctx, &model.BackupRequest{})
		return err
	})
	return page
}

func (c *testCluster) restore(page *model.BackupResponse, members ...int) {
	for _, i := range members {
		c.wipe(i)
		testkit.Check(c.t, c.member(i).Restore(Config{Dir: c.dataDir(i)}, page.Header, func(yield func(*model.BackupRecord, error) bool) {
			for _, record := range page.Records {
				yield(record, nil)
			}
		}))
	}
}

func TestAMemberThatIsRestoredTwiceNeverVotes(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	c.startAll()
	backup, later := c.backup(0), c.backup(0)
	c.stop(0, 1, 2)
	c.restore(backup, 0, 1)
	c.restore(later, 2)
	c.start(0, 1, 2)
	c.wantWaiting(0, "c2 and c0 were not restored from the same backup")
	c.stop(2)
	c.restore(backup, 2)
	c.start(2)
	c.wantKey(2, "started")

	c.stop(2)
	c.put(0, "job")
	c.stop(0, 1)
	c.restore(backup, 0)
	c.start(0)
	c.wantWaiting(0, "c1 does not answer")
	c.start(2)
	c.wantRefused(0, "did not begin with that restore")
	c.start(1)
	c.wantKey(2, "job")
}

func TestARestoreThatWasCutShortDoesNotStart(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 1)
	header := &model.BackupHeader{StoreFormat: model.StoreFormat, TakenAt: 1}
	c.restore(&model.BackupResponse{Header: header}, 0)
	cut := errors.New("cut")
	err := c.member(0).Restore(Config{Dir: c.dataDir(0)}, header, func(yield func(*model.BackupRecord, error) bool) { yield(nil, cut) })
	testkit.Equal(t, errors.Is(err, cut), true)
	c.start(0)
	c.wantRefused(0, "was cut short")
}

func TestABackupNamesItsClusterAfterARestart(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 1)
	c.startAll()
	c.stop(0)
	c.start(0)
	testkit.Equal(t, c.backup(0).Header.Cluster, "k")
}

// With its first file and an empty disk, c0 would found a cluster by itself.
func TestFoundersNeverBecomeAMinority(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3)
	alone := c.member(0)
	alone.Members = c.members[:1]
	c.startAs(0, alone)
	c.put(0, "job")
	c.eventually(func(ctx context.Context) error {
		if len(c.store(0).Members()) == 2 { // A try that timed out has added it.
			return nil
		}
		return c.store(0).AddMember(ctx, c.members[1])
	})
	joiner := c.member(1)
	joiner.Joins = true
	c.startAs(1, joiner)
	c.eventually(func(context.Context) error {
		if c.store(0).Members()[1].Joining {
			return errors.New("c1 has no vote")
		}
		return nil
	})
	c.wantKey(1, "job")
	if err := c.store(0).AddMember(t.Context(), c.members[2]); !errors.Is(err, ErrFewFounders) {
		t.Fatal(err)
	}

	c.stop(0)
	reissued := c.member(0)
	reissued.Joins = true
	c.startAs(0, reissued)
	c.put(0, "restarted")
	if err := c.store(0).checkFounders(t.Context()); err != nil {
		t.Fatal(err)
	}
	c.stop(0, 1)
	c.wipe(0)
	c.startAs(0, reissued)
	c.wantWaiting(0, "waiting to join the cluster: none of the others")
}
