package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
)

func firstSegment(dir string) string {
	return filepath.Join(datadir.ToWALDir(dir), "0000000000000000-0000000000000000.wal")
}

func hasData(dir string) bool { return wal.Exist(datadir.ToWALDir(dir)) && !hasUnusedWAL(dir) }

// hasUnusedWAL reports whether the write-ahead log is undamaged but holds no Raft state, so that its member has
// neither voted nor acknowledged anything. A member that is killed during its first start leaves such a log, and etcd
// would restart from it as a cluster of no members.
func hasUnusedWAL(dir string) bool {
	file, err := os.Open(firstSegment(dir))
	if err != nil {
		return false
	}
	defer file.Close()
	records := wal.NewDecoder(fileutil.NewFileReader(file))
	hasHeader := false
	for record := new(walpb.Record); ; {
		if err := records.Decode(record); err != nil {
			return hasHeader && errors.Is(err, io.EOF)
		}
		switch record.GetType() {
		case wal.StateType:
			return false
		case wal.SnapshotType:
			hasHeader = true
		}
	}
}

// moveUnusedWALAside lets a member with an unused log start afresh. Its database moves too, since it may be ahead of
// the log.
func moveUnusedWALAside(dir string, log hclog.Logger) error {
	if !hasUnusedWAL(dir) {
		return nil
	}
	aside := filepath.Join(dir, fmt.Sprint("false-start-", time.Now().UnixNano()))
	log.Warn("an earlier start stopped before it stored anything; beginning again", "its_files", aside)
	return os.Rename(datadir.ToMemberDir(dir), aside)
}
