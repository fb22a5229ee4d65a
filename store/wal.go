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

// hasUnusedWAL reports a sound log that holds no state of Raft, so that its member has neither voted nor acknowledged
// anything. One that is killed in its first start leaves that, and etcd would restart it as a cluster of no members.
func hasUnusedWAL(dir string) bool {
	file, err := os.Open(firstSegment(dir))
	if err != nil {
		return false
	}
	defer file.Close()
	records, headed := wal.NewDecoder(fileutil.NewFileReader(file)), false
	for record := new(walpb.Record); ; {
		if err := records.Decode(record); err != nil || record.GetType() == wal.StateType {
			return headed && errors.Is(err, io.EOF)
		}
		headed = headed || record.GetType() == wal.SnapshotType
	}
}

// moveUnusedWALAside lets a member that never began do so. Its database goes with its log, which it may be ahead of.
func moveUnusedWALAside(dir string, log hclog.Logger) error {
	if !hasUnusedWAL(dir) {
		return nil
	}
	aside := filepath.Join(dir, fmt.Sprint("false-start-", time.Now().UnixNano()))
	log.Warn("an earlier start stopped before it stored anything; beginning again", "its_files", aside)
	return os.Rename(datadir.ToMemberDir(dir), aside)
}
