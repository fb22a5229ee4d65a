package store

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// etcd compacts its log after 100 entries, even while it replays them. A member that was told to campaign then would panic.
func TestALoneMemberOpensALongLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := testkit.Must(Open(t.Context(), Config{Dir: dir}))
	var lease int64
	for range 120 {
		lease = grant(t, s)
	}
	for range 20 {
		s.Close()
		s = testkit.Must(Open(t.Context(), Config{Dir: dir}))
	}
	defer s.Close()
	if !slices.Contains(testkit.Must(s.Leases(t.Context())), lease) {
		t.Error("the last lease is gone")
	}
}

func TestAMemberThatWasKilledInItsFirstStartBeginsAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := testkit.Must(wal.Create(nil, datadir.ToWALDir(dir), testkit.Must(proto.Marshal(&etcdserverpb.Metadata{}))))
	testkit.Check(t, log.Close())
	testkit.Check(t, os.Mkdir(datadir.ToSnapDir(dir), 0o700))
	testkit.Check(t, os.WriteFile(datadir.ToBackendFileName(dir), []byte("ahead of the log"), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	s := testkit.Must(Open(ctx, Config{Dir: dir}))
	lead(t, s)
	s.Close()

	testkit.Equal(t, len(testkit.Must(filepath.Glob(filepath.Join(dir, "false-start-*", "snap", "db")))), 1)
	testkit.Equal(t, hasData(dir), true)
	// A log that the disk has wiped is damage to be reported, and no reason to begin again.
	testkit.Check(t, os.WriteFile(firstSegment(dir), make([]byte, 4096), 0o600))
	testkit.Equal(t, hasData(dir), true)
}
